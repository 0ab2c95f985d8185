// add, sub, mul and fma on f16 and bf16, alone or in pairs. Each is a fused multiply-add in double
// precision, rounded once more to the narrow format.
#include "ir/semantics/formats.h"

// With .oob, a factor that is this NaN makes the result zero.
enum { OUT_OF_BOUNDS_NAN = 0x7ff7 };

// An inexact sum gets an odd last bit, so that the second rounding cannot take it for a tie.
IR_INLINE double sum_rounded_to_odd(double x, double y) {
  double sum = x + y;
  double from_y = sum - x;
  double error = (x - (sum - from_y)) + (y - from_y); // NaN where the sum is not finite
  uint64_t bits = ir_f64_bits(sum);
  uint64_t overshot = (bits ^ ir_f64_bits(error)) >> 63;
  return fabs(error) > 0 ? ir_as_f64((bits - overshot) | 1) : sum;
}

IR_INLINE double operate(ir_op op, double x, double y, double z) {
  switch (op) {
  case IR_OP_ADD: return x + y;
  case IR_OP_SUB: return x - y;
  case IR_OP_MUL: return x * y;
  default: return sum_rounded_to_odd(x * y, z);
  }
}

IR_INLINE uint64_t compute_plain(const ir_format *f, ir_op op, uint64_t a, uint64_t b, uint64_t c) {
  return ir_encode_nearest(f, operate(op, ir_decode(f, a), ir_decode(f, b), ir_decode(f, c)));
}

IR_INLINE void map_plain(const ir_step *step, const ir_format *f, ir_op op) {
  if (ir_types[step->form->types[0]].parts == 2)
    IR_MAP(step, compute_plain(f, op, a, b, c) | compute_plain(f, op, a >> 16, b >> 16, c >> 16)
                                                     << 16);
  else
    IR_MAP(step, compute_plain(f, op, a, b, c));
}

// The usual forms, which have no modifier but .rn, in loops without branches.
IR_VECTORISED static void compute_all_plain(const ir_step *step, ir_format f) {
  f.bits = 16; // as it was, but now the compiler knows
  switch (step->form->op) {
  case IR_OP_ADD: map_plain(step, &f, IR_OP_ADD); break;
  case IR_OP_SUB: map_plain(step, &f, IR_OP_SUB); break;
  case IR_OP_MUL: map_plain(step, &f, IR_OP_MUL); break;
  default: map_plain(step, &f, IR_OP_FMA); break;
  }
}

static uint64_t compute(const ir_form *form, const ir_format *f, ir_float_mode mode, uint64_t a,
                        uint64_t b, uint64_t c) {
  bool is_outside =
      ir_magnitude(f, a) == OUT_OF_BOUNDS_NAN || ir_magnitude(f, b) == OUT_OF_BOUNDS_NAN;
  if (is_outside && ir_has(form, IR_W_OOB)) return 0;
  double value =
      operate(form->op, ir_decode(f, ir_flush(f, mode.ftz, a)),
              ir_decode(f, ir_flush(f, mode.ftz, b)), ir_decode(f, ir_flush(f, mode.ftz, c)));
  return ir_limit(f, mode, ir_encode_flushed(f, IR_TO_NEAREST, mode.ftz, value));
}

void ir_do_half_sum(const ir_step *step) {
  const ir_form *form = step->form;
  const ir_format *f = ir_format_of(form->types[0]);
  ir_float_mode mode = ir_float_mode_of(form);
  if (!mode.ftz && !mode.sat && !mode.relu && !ir_has(form, IR_W_OOB))
    compute_all_plain(step, *f);
  else if (ir_types[form->types[0]].parts == 2)
    IR_MAP(step, compute(form, f, mode, a, b, c) | compute(form, f, mode, a >> 16, b >> 16, c >> 16)
                                                       << 16);
  else
    IR_MAP(step, compute(form, f, mode, a, b, c));
}
