#include "ir/semantics/formats.h"

#include <fenv.h>

ir_float_mode ir_float_mode_of(const ir_form *form) {
  enum { ROUNDING = 3, INTEGRAL = 4, FTZ = 8, SAT = 16, RELU = 32, SATFINITE = 64 };
  static const uint8_t flags_of[IR_WORD_COUNT] = {
      [IR_W_RZ] = IR_TO_ZERO,
      [IR_W_RM] = IR_DOWNWARD,
      [IR_W_RP] = IR_UPWARD,
      [IR_W_RNI] = INTEGRAL | IR_TO_NEAREST,
      [IR_W_RZI] = INTEGRAL | IR_TO_ZERO,
      [IR_W_RMI] = INTEGRAL | IR_DOWNWARD,
      [IR_W_RPI] = INTEGRAL | IR_UPWARD,
      [IR_W_FTZ] = FTZ,
      [IR_W_SAT] = SAT,
      [IR_W_RELU] = RELU,
      [IR_W_SATFINITE] = SATFINITE,
  };
  unsigned flags = 0;
  for (unsigned i = 0; i < IR_MAX_WORDS && form->words[i]; i++) flags |= flags_of[form->words[i]];
  return (ir_float_mode){flags & ROUNDING, flags & INTEGRAL, flags & FTZ,
                         flags & SAT,      flags & RELU,     flags & SATFINITE};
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

// The C library also sets the x87 unit, which nothing here uses and which costs several times more.
static void set_rounding(int mode) {
#ifdef __x86_64__
  enum { SSE_SHIFT = 3 }; // from the bits that <fenv.h> names to those of MXCSR
  __builtin_ia32_ldmxcsr((__builtin_ia32_stmxcsr() & ~(FE_TOWARDZERO << SSE_SHIFT)) |
                         mode << SSE_SHIFT);
#else
  fesetround(mode);
#endif
}

void ir_begin_rounding(ir_rounding rounding) {
  static const int modes[] = {
      [IR_TO_ZERO] = FE_TOWARDZERO, [IR_DOWNWARD] = FE_DOWNWARD, [IR_UPWARD] = FE_UPWARD};
  if (rounding != IR_TO_NEAREST) set_rounding(modes[rounding]);
}

void ir_end_rounding(ir_rounding rounding) {
  if (rounding != IR_TO_NEAREST) set_rounding(FE_TONEAREST);
}
