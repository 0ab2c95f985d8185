// add, sub, mul and fma on f16 and bf16, alone or in pairs. Each is a fused multiply-add in double
// precision, rounded once more to the narrow format.
#include "ir/semantics/formats.h"

// With .oob, a factor that is this NaN makes the result zero.
enum { OUT_OF_BOUNDS_NAN = 0x7ff7 };

typedef struct half_mode {
  ir_op op;
  ir_float_mode limits;
  bool oob;
} half_mode;

// An inexact sum gets an odd last bit, so that the second rounding cannot take it for a tie.
static inline double sum_rounded_to_odd(double x, double y) {
  double sum = x + y;
  double from_y = sum - x;
  double error = (x - (sum - from_y)) + (y - from_y);
  uint64_t bits = ir_f64_bits(sum);
  if (!isfinite(sum) || error == 0 || bits & 1) return sum;
  return ir_as_f64((error > 0) == (sum > 0) ? bits + 1 : bits - 1);
}

IR_INLINE double source(const ir_format *f, const half_mode *mode, uint64_t x) {
  return ir_decode(f, ir_flush(f, mode->limits.ftz, x));
}

IR_INLINE uint64_t compute(const ir_format *f, const half_mode *mode, uint64_t a, uint64_t b,
                           uint64_t c) {
  if (mode->oob &&
      (ir_magnitude(f, a) == OUT_OF_BOUNDS_NAN || ir_magnitude(f, b) == OUT_OF_BOUNDS_NAN))
    return 0;
  double x = source(f, mode, a);
  double y = source(f, mode, b);
  double value = 0;
  switch (mode->op) {
  case IR_OP_ADD: value = x + y; break;
  case IR_OP_SUB: value = x - y; break;
  case IR_OP_MUL: value = x * y; break;
  default: value = sum_rounded_to_odd(x * y, source(f, mode, c)); break;
  }
  return ir_limit(f, mode->limits, ir_encode_flushed(f, IR_TO_NEAREST, mode->limits.ftz, value));
}

static uint64_t compute_f16(const half_mode *mode, uint64_t a, uint64_t b, uint64_t c) {
  return compute(&ir_f16, mode, a, b, c);
}

static uint64_t compute_bf16(const half_mode *mode, uint64_t a, uint64_t b, uint64_t c) {
  return compute(&ir_bf16, mode, a, b, c);
}

void ir_do_half_sum(const ir_step *step) {
  const ir_form *form = step->form;
  half_mode mode = {form->op, ir_float_mode_of(form), ir_has(form, IR_W_OOB)};
  bool is_f16 = form->types[0] == IR_F16 || form->types[0] == IR_F16X2;
  __auto_type part = is_f16 ? compute_f16 : compute_bf16;
  if (ir_types[form->types[0]].parts == 2)
    IR_MAP(step, part(&mode, a, b, c) | part(&mode, a >> 16, b >> 16, c >> 16) << 16);
  else
    IR_MAP(step, part(&mode, a, b, c));
}
