// Comparisons, as the set of outcomes for which each is true.
#pragma once

#include "ir/form.h"

typedef enum ir_outcome {
  IR_LESS = 1,
  IR_EQUAL = 2,
  IR_GREATER = 4,
  IR_UNORDERED = 8,
} ir_outcome;

// For the form's word such as `le` or `neu`.
unsigned ir_true_outcomes(const ir_form *form);

#define IR_OUTCOME(a, b)                                                                           \
  (((a) < (b)) * IR_LESS | ((a) == (b)) * IR_EQUAL | ((a) > (b)) * IR_GREATER)
