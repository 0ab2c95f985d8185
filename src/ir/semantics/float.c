// Arithmetic on f32 and f64, which is the host's apart from NaNs, .ftz and .sat; and the operations
// on signs and order that are the same for every format.
#include <float.h>

#include "ir/semantics/formats.h"

typedef enum operation { ADD, SUB, MUL, FMA, DIV, RCP, SQRT, RSQRT } operation;

IR_INLINE float compute_f32(operation op, float a, float b, float c) {
  switch (op) {
  case ADD: return a + b;
  case SUB: return a - b;
  case MUL: return a * b;
  case FMA: return fmaf(a, b, c);
  case DIV: return a / b;
  case RCP: return 1 / a;
  case SQRT: return sqrtf(a);
  default: return 1 / sqrtf(a);
  }
}

IR_INLINE uint64_t compute_f64(operation op, uint64_t a, uint64_t b, uint64_t c) {
  double x = ir_as_f64(a);
  double y = ir_as_f64(b);
  switch (op) {
  case ADD: return ir_f64_result(x + y, b, a, 0);
  case SUB: return ir_f64_result(x - y, b, a, 0);
  case MUL: return ir_f64_result(x * y, b, a, 0);
  case FMA: return ir_f64_result(fma(x, y, ir_as_f64(c)), b, c, a);
  case DIV: return ir_f64_result(x / y, a, b, 0);
  case RCP: return ir_f64_result(1 / x, a, 0, 0);
  case SQRT: return ir_f64_result(sqrt(x), a, 0, 0);
  default: return ir_f64_result(1 / sqrt(x), a, 0, 0);
  }
}

// Whether a result that was rounded up to the least normal number is below it at full precision.
IR_INLINE bool is_tiny(operation op, float value, float a, float b, float c) {
  if (fabsf(value) != FLT_MIN || op == ADD || op == SUB) return false;
  return fabsf(op == RCP ? 2 / a : compute_f32(op, 2 * a, b, 2 * c)) < 2 * FLT_MIN;
}

IR_INLINE uint64_t modified_f32(operation op, ir_float_mode mode, float a, float b, float c) {
  float value = compute_f32(op, a, b, c);
  if (mode.ftz && is_tiny(op, value, a, b, c)) value *= 0;
  return ir_limit(&ir_f32, mode, ir_flush(&ir_f32, mode.ftz, ir_f32_result(value)));
}

IR_INLINE void compute(const ir_step *step, operation op) {
  ir_float_mode mode = ir_float_mode_of(step->form);
  ir_begin_rounding(mode.rounding);
  if (step->form->types[0] == IR_F64)
    IR_MAP(step, compute_f64(op, a, b, c));
  else if (mode.ftz || mode.sat)
    IR_MAP(step, modified_f32(op, mode, ir_f32_source(mode.ftz, a), ir_f32_source(mode.ftz, b),
                              ir_f32_source(mode.ftz, c)));
  else
    IR_MAP(step, ir_f32_result(compute_f32(op, ir_as_f32(a), ir_as_f32(b), ir_as_f32(c))));
  ir_end_rounding(mode.rounding);
}

void ir_do_float_add(const ir_step *step) {
  compute(step, ADD);
}

void ir_do_float_sub(const ir_step *step) {
  compute(step, SUB);
}

void ir_do_float_mul(const ir_step *step) {
  compute(step, MUL);
}

IR_VECTORISED static void compute_fma(const ir_step *step) {
  compute(step, FMA);
}

void ir_do_float_fma(const ir_step *step) {
  compute_fma(step);
}

void ir_do_float_div(const ir_step *step) {
  compute(step, DIV);
}

void ir_do_float_rcp(const ir_step *step) {
  compute(step, RCP);
}

void ir_do_float_sqrt(const ir_step *step) {
  compute(step, SQRT);
}

void ir_do_float_rsqrt(const ir_step *step) {
  compute(step, RSQRT);
}

// div.approx multiplies by a reciprocal, which is zero for divisors above 2^126.
static uint64_t fast_quotient(bool ftz, float a, float b) {
  float value = a / (fabsf(b) > 0x1p126F ? copysignf(INFINITY, b) : b);
  return ir_flush(&ir_f32, ftz, ir_f32_result(value));
}

void ir_do_fast_div(const ir_step *step) {
  bool ftz = ir_has(step->form, IR_W_FTZ);
  IR_MAP(step, fast_quotient(ftz, ir_f32_source(ftz, a), ir_f32_source(ftz, b)));
}

static uint64_t coarse_root(bool is_square_root, uint64_t a) {
  const uint64_t high_word = 0xffffffff00000000;
  double x = ir_as_f64(ir_flush(&ir_f64, true, a & high_word));
  double value = 1 / (is_square_root ? sqrt(x) : x);
  if (isnan(value)) return 0x7fffffff00000000;
  return ir_flush(&ir_f64, true, ir_f64_bits(value) & high_word);
}

// rcp.approx.ftz.f64 and rsqrt.approx.ftz.f64 see only the high word, and give only a high word.
void ir_do_coarse_root(const ir_step *step) {
  bool is_square_root = step->form->op == IR_OP_RSQRT;
  IR_MAP(step, coarse_root(is_square_root, a));
}

static uint64_t with_sign(const ir_format *f, bool is_abs, bool ftz, uint64_t a) {
  if (ir_is_nan(f, a)) return f->bits == 64 ? a | IR_F64_QUIET : f->nan;
  a = ir_flush(f, ftz, a);
  return is_abs ? ir_magnitude(f, a) : a ^ f->sign;
}

// abs and neg.
void ir_do_float_sign(const ir_step *step) {
  const ir_format *f = ir_format_of(step->form->types[0]);
  bool is_abs = step->form->op == IR_OP_ABS;
  bool ftz = ir_has(step->form, IR_W_FTZ);
  if (ir_types[step->form->types[0]].parts == 2)
    IR_MAP(step, with_sign(f, is_abs, ftz, a) | with_sign(f, is_abs, ftz, a >> 16) << 16);
  else
    IR_MAP(step, with_sign(f, is_abs, ftz, a));
}

void ir_do_copysign(const ir_step *step) {
  const ir_format *f = ir_format_of(step->form->types[0]);
  IR_MAP(step, (a & f->sign) | ir_magnitude(f, b));
}

typedef struct extreme_mode {
  const ir_format *format;
  bool is_max, ftz, keeps_nan, xorsign;
} extreme_mode;

static uint64_t extreme(const extreme_mode *mode, uint64_t a, uint64_t b) {
  const ir_format *f = mode->format;
  if (mode->keeps_nan && (ir_is_nan(f, a) || ir_is_nan(f, b))) return f->nan;
  a = ir_flush(f, mode->ftz, a);
  b = ir_flush(f, mode->ftz, b);
  if (!mode->xorsign) return ir_float_extreme(f, mode->is_max, a, b);
  uint64_t chosen = ir_float_extreme(f, mode->is_max, ir_magnitude(f, a), ir_magnitude(f, b));
  return ir_is_nan(f, chosen) ? chosen : chosen | ((a ^ b) & f->sign);
}

// min and max.
void ir_do_float_extreme(const ir_step *step) {
  const ir_form *form = step->form;
  extreme_mode mode = {ir_format_of(form->types[0]), form->op == IR_OP_MAX, ir_has(form, IR_W_FTZ),
                       ir_has(form, IR_W_PROPAGATE_NAN), ir_has(form, IR_W_XORSIGN)};
  if (ir_types[form->types[0]].parts == 2)
    IR_MAP(step, extreme(&mode, a, b) | extreme(&mode, a >> 16, b >> 16) << 16);
  else
    IR_MAP(step, extreme(&mode, a, b));
}

// Zero counts as normal.
static bool passes_test(const ir_format *f, ir_word test, uint64_t magnitude) {
  bool is_subnormal = magnitude && !(magnitude >> f->fraction_bits);
  switch (test) {
  case IR_W_FINITE: return magnitude < f->infinity;
  case IR_W_INFINITE: return magnitude == f->infinity;
  case IR_W_NUMBER: return magnitude <= f->infinity;
  case IR_W_NOTANUMBER: return magnitude > f->infinity;
  case IR_W_NORMAL: return magnitude < f->infinity && !is_subnormal;
  default: return is_subnormal;
  }
}

void ir_do_testp(const ir_step *step) {
  const ir_format *f = ir_format_of(step->form->types[0]);
  IR_MAP(step, passes_test(f, step->form->words[0], ir_magnitude(f, a)));
}
