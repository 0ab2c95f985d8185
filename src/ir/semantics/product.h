// The arithmetic of the tensor cores, on whole tiles.
#pragma once

#include "ir/semantics/tile.h"

enum { IR_SPARSE_LINES = 16 };

// Element j of line i of `d` is that of `c` plus the dot product of line i of `left` and line j of
// `right`.
typedef struct ir_product {
  const ir_form *form;
  const ir_tile *left, *right, *c;
  ir_tile *d;
  // For a sparse `left`, the elements of each line that are stored; otherwise NULL. The rest are
  // zero, and stay zero when multiplied by an infinity or a NaN.
  const uint64_t *present;
} ir_product;

void ir_multiply_integers(const ir_product *p);
// Factors of f16, bf16, tf32 or eight bits.
void ir_multiply_floats(const ir_product *p);
// The whole instruction.
void ir_multiply_doubles(const ir_step *step);
