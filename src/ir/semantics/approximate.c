#include "ir/semantics/approximate.h"

#include "ir/semantics/formats.h"

IR_INLINE float horner(const float *terms, int count, float x) {
  float sum = terms[count - 1];
#pragma GCC unroll 8
  for (int i = count - 2; i >= 0; i--) sum = fmaf(sum, x, terms[i]);
  return sum;
}

#define POLYNOMIAL(terms, x) horner(terms, COUNT_OF(terms), x)

// A NaN stays a NaN.
IR_INLINE float clamp(float x, float limit) {
  x = x > limit ? limit : x;
  return x < -limit ? -limit : x;
}

// The power of two is applied in two halves, so that each is a normal number.
IR_INLINE float approximate_ex2(float x) {
  x = clamp(x, IR_EX2_LIMIT);
  float rounded = x + IR_ROUNDER;
  float fraction = x - (rounded - IR_ROUNDER);
  int32_t whole = (int32_t)(ir_f32_bits(rounded) - ir_f32_bits(IR_ROUNDER));
  uint32_t first = whole >> 1;
  uint32_t second = whole - first;
  return POLYNOMIAL(ir_ex2_terms, fraction) * ir_as_f32((first + 127) << 23) *
         ir_as_f32((second + 127) << 23);
}

IR_INLINE float approximate_lg2(float x) {
  bool is_tiny = x < 0x1p-126F;
  uint32_t offset = ir_f32_bits(is_tiny ? x * 0x1p23F : x) - IR_LG2_START;
  int32_t exponent = ((int32_t)offset >> 23) - (is_tiny ? 23 : 0);
  float t = ir_as_f32((offset & 0x7fffff) + IR_LG2_START) - 1;
  float result = fmaf(POLYNOMIAL(ir_lg2_terms, t), t, (float)exponent);
  result = x < INFINITY ? result : x;
  result = x == 0 ? -INFINITY : result;
  return x < 0 ? NAN : result;
}

// Takes whole half turns off the angle, each of which changes the sign. The clamp keeps the result
// in range for angles too large to reduce.
IR_INLINE float approximate_wave(bool is_sine, float x) {
  float rounded = fmaf(x, IR_HALF_TURNS_PER_RADIAN, IR_ROUNDER);
  float turns = rounded - IR_ROUNDER;
  float r = clamp(fmaf(turns, -IR_HALF_TURN_REST, fmaf(turns, -IR_HALF_TURN, x)), IR_HALF_TURN / 2);
  float value =
      is_sine ? clamp(POLYNOMIAL(ir_sin_terms, r * r) * r, 1) : POLYNOMIAL(ir_cos_terms, r * r);
  return ir_as_f32(ir_f32_bits(value) ^ ir_f32_bits(rounded) << 31);
}

IR_INLINE float approximate_tanh(float x) {
  x = clamp(x, IR_TANH_LIMIT);
  float square = x * x;
  return clamp(POLYNOMIAL(ir_tanh_numerator, square) * x / POLYNOMIAL(ir_tanh_denominator, square),
               1);
}

IR_INLINE float approximate(ir_op op, float x) {
  switch (op) {
  case IR_OP_EX2: return approximate_ex2(x);
  case IR_OP_LG2: return approximate_lg2(x);
  case IR_OP_SIN: return approximate_wave(true, x);
  case IR_OP_COS: return approximate_wave(false, x);
  default: return approximate_tanh(x);
  }
}

IR_VECTORISED static void approximate_f32(const ir_step *step) {
  ir_op op = step->form->op;
  bool ftz = ir_has(step->form, IR_W_FTZ);
  IR_MAP(step, ir_flush(&ir_f32, ftz, ir_f32_result(approximate(op, ir_f32_source(ftz, a)))));
}

void ir_do_approximate(const ir_step *step) {
  approximate_f32(step);
}

static uint64_t approximate_half(const ir_form *form, const ir_format *f, bool ftz, uint64_t a) {
  float value = approximate(form->op, (float)ir_decode(f, ir_flush(f, ftz, a)));
  return ir_flush(f, ftz, ir_encode(f, IR_TO_NEAREST, value));
}

void ir_do_half_approximate(const ir_step *step) {
  const ir_form *form = step->form;
  const ir_format *f = ir_format_of(form->types[0]);
  bool ftz = ir_has(form, IR_W_FTZ);
  if (ir_types[form->types[0]].parts == 2)
    IR_MAP(step, approximate_half(form, f, ftz, a) | approximate_half(form, f, ftz, a >> 16) << 16);
  else
    IR_MAP(step, approximate_half(form, f, ftz, a));
}
