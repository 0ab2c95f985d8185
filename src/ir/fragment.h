// The shapes of the matrices in D = A * B + C, and how many registers hold a thread's share.
#pragma once

#include "ir/form.h"

typedef enum ir_matrix { IR_MATRIX_A, IR_MATRIX_B, IR_MATRIX_C, IR_MATRIX_D } ir_matrix;

typedef struct ir_fragment {
  ir_type element;
  unsigned rows, columns; // as stored: a sparse A has half of k
  unsigned registers;     // in each thread, of 64 bits for f64 and otherwise of 32
} ir_fragment;

// For the rows mma, wmma.load, wmma.store and wmma.mma.
ir_fragment ir_fragment_of(const ir_form *form, ir_matrix matrix);

static inline bool ir_is_sparse(const ir_form *form) {
  return IR_WHICH(form, IR_W_SP, IR_W_SP_ORDERED) != IR_NO_WORD;
}
