#include "ir/semantics/formats.h"

#include <fenv.h>

ir_float_mode ir_float_mode_of(const ir_form *form) {
  ir_float_mode mode = {.rounding = IR_TO_NEAREST};
  for (unsigned i = 0; i < IR_MAX_WORDS && form->words[i]; i++) {
    ir_word word = form->words[i];
    if (word == IR_W_RZ || word == IR_W_RZI) mode.rounding = IR_TO_ZERO;
    if (word == IR_W_RM || word == IR_W_RMI) mode.rounding = IR_DOWNWARD;
    if (word == IR_W_RP || word == IR_W_RPI) mode.rounding = IR_UPWARD;
    mode.to_integral |=
        word == IR_W_RNI || word == IR_W_RZI || word == IR_W_RMI || word == IR_W_RPI;
    mode.ftz |= word == IR_W_FTZ;
    mode.sat |= word == IR_W_SAT;
    mode.relu |= word == IR_W_RELU;
    mode.satfinite |= word == IR_W_SATFINITE;
  }
  return mode;
}

const ir_format *ir_format_of(ir_type type) {
  switch (type) {
  case IR_E4M3:
  case IR_E4M3X2: return &ir_e4m3;
  case IR_E5M2:
  case IR_E5M2X2: return &ir_e5m2;
  case IR_F16:
  case IR_F16X2: return &ir_f16;
  case IR_BF16:
  case IR_BF16X2: return &ir_bf16;
  case IR_F64: return &ir_f64;
  default: return &ir_f32;
  }
}

// Maps numbers to integers in the same order.
static int64_t order_of(const ir_format *f, uint64_t x) {
  int64_t magnitude = (int64_t)ir_magnitude(f, x);
  return x & f->sign ? ~magnitude : magnitude;
}

uint64_t ir_float_extreme(const ir_format *f, bool is_max, uint64_t a, uint64_t b) {
  if (ir_is_nan(f, a) && ir_is_nan(f, b)) return f->bits == 64 ? b | IR_F64_QUIET : f->nan;
  if (ir_is_nan(f, a)) return b;
  if (ir_is_nan(f, b)) return a;
  return (order_of(f, a) < order_of(f, b)) == is_max ? b : a;
}

void ir_begin_rounding(ir_rounding rounding) {
  static const int modes[] = {
      [IR_TO_ZERO] = FE_TOWARDZERO, [IR_DOWNWARD] = FE_DOWNWARD, [IR_UPWARD] = FE_UPWARD};
  if (rounding != IR_TO_NEAREST) fesetround(modes[rounding]);
}

void ir_end_rounding(ir_rounding rounding) {
  if (rounding != IR_TO_NEAREST) fesetround(FE_TONEAREST);
}
