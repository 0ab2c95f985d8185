#include "ir/fragment.h"

#include "base/bits.h"
#include "ir/execute.h"

typedef struct shape {
  uint16_t m, n, k;
} shape;

#define SHAPE(m, n, k) [IR_W_M##m##N##n##K##k] = {m, n, k}
static const shape shapes[IR_WORD_COUNT] = {
    SHAPE(8, 8, 4),    SHAPE(8, 8, 16),  SHAPE(8, 8, 32),   SHAPE(8, 8, 128), SHAPE(16, 8, 4),
    SHAPE(16, 8, 8),   SHAPE(16, 8, 16), SHAPE(16, 8, 32),  SHAPE(16, 8, 64), SHAPE(16, 8, 128),
    SHAPE(16, 8, 256), SHAPE(16, 16, 8), SHAPE(16, 16, 16), SHAPE(8, 32, 16), SHAPE(32, 8, 16),
};

static shape shape_of(const ir_form *form) {
  unsigned i = 0;
  while (i < IR_MAX_WORDS - 1 && !shapes[form->words[i]].m) i++;
  return shapes[form->words[i]];
}

// A product names the types of D, A, B and C, or only those of D and C where A and B are f16.
static ir_type element_of(const ir_form *form, ir_matrix matrix) {
  if (!form->types[1] || matrix == IR_MATRIX_D) return form->types[0];
  if (form->types[2]) return form->types[1 + matrix];
  return matrix == IR_MATRIX_C ? form->types[1] : IR_F16;
}

ir_fragment ir_fragment_of(const ir_form *form, ir_matrix matrix) {
  shape s = shape_of(form);
  ir_fragment f = {.element = element_of(form, matrix), .rows = s.m, .columns = s.n};
  if (matrix == IR_MATRIX_A) f.columns = ir_is_sparse(form) ? s.k / 2 : s.k;
  if (matrix == IR_MATRIX_B) f.rows = s.k;
  f.registers = f.rows * f.columns * MIN_OF(ir_types[f.element].bits, 32U) / (32 * IR_WARP_SIZE);

  // Two layouts remain from Volta: wmma repeats f16 factors to fill eight registers, and mma of
  // shape m8n8k4 makes four products at once.
  if (form->op != IR_OP_MMA) {
    if (f.element == IR_F16 && matrix <= IR_MATRIX_B) f.registers = 8;
  } else if (s.m == 8 && form->types[1] == IR_F16) {
    f.registers = 4 * f.rows * f.columns * ir_types[f.element].bits / (32 * IR_WARP_SIZE);
  }
  return f;
}
