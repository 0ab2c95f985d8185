// cvt and cvt.pack.
#include "ir/semantics/formats.h"

// The nearest value of `to`.
static inline uint64_t saturate(ir_width to, ir_width from, uint64_t x) {
  x = ir_fit(from, x);
  if (x & from.sign) return MAX_OF((int64_t)x, (int64_t)-to.sign);
  return MIN_OF(x, to.mask - to.sign);
}

// Integer to integer.
void ir_do_resize(const ir_step *step) {
  ir_width to = ir_step_width(step);
  ir_width from = ir_width_of(step->form->types[1]);
  if (ir_has(step->form, IR_W_SAT))
    IR_MAP(step, saturate(to, from, a));
  else
    IR_MAP(step, ir_fit(to, ir_fit(from, a)));
}

static uint64_t pack_two(ir_width to, uint64_t high, uint64_t low, uint64_t rest) {
  uint64_t first = (uint64_t)ir_clamp(to, (int32_t)high) & to.mask;
  uint64_t second = (uint64_t)ir_clamp(to, (int32_t)low) & to.mask;
  return (uint32_t)((rest << to.bits | first) << to.bits | second);
}

void ir_do_pack(const ir_step *step) {
  ir_width to = ir_step_width(step);
  IR_MAP(step, pack_two(to, a, b, c));
}

typedef struct conversion {
  ir_format to, from;
  ir_float_mode mode;
  bool flushes_source, flushes_result;
} conversion;

// .ftz applies only to f32, and not to one that becomes f16.
static conversion conversion_of(const ir_form *form) {
  ir_float_mode mode = ir_float_mode_of(form);
  ir_type to = form->types[0];
  ir_type from = form->types[1];
  return (conversion){*ir_format_of(to), *ir_format_of(from), mode,
                      mode.ftz && from == IR_F32 && to != IR_F16, mode.ftz && to == IR_F32};
}

static inline double round_to_integral(ir_rounding rounding, double x) {
  switch (rounding) {
  case IR_TO_ZERO: return trunc(x);
  case IR_DOWNWARD: return floor(x);
  case IR_UPWARD: return ceil(x);
  default: return nearbyint(x);
  }
}

// A NaN becomes zero, or only a top bit where either type has 64 bits.
static uint64_t to_integer(const conversion *how, ir_width to, uint64_t a) {
  if (ir_is_nan(&how->from, a))
    return how->from.bits == 64 || to.bits == 64 ? ir_fit(to, 1ULL << (to.bits - 1)) : 0;
  double x = ir_decode(&how->from, ir_flush(&how->from, how->flushes_source, a));
  x = round_to_integral(how->mode.rounding, x);
  if (x >= ir_power_of_two((int)to.bits - !!to.sign)) return to.mask - to.sign;
  if (x <= -(double)to.sign) return -to.sign;
  return x < 0 ? (uint64_t)(int64_t)x : (uint64_t)x;
}

void ir_do_to_integer(const ir_step *step) {
  conversion how = conversion_of(step->form);
  ir_width to = ir_step_width(step);
  IR_MAP(step, to_integer(&how, to, a));
}

static uint64_t from_integer(const conversion *how, ir_width from, uint64_t a) {
  bool negative = a & from.sign;
  uint64_t magnitude = negative ? -ir_fit(from, a) : ir_fit(from, a);
  return ir_limit(&how->to, how->mode,
                  ir_round(&how->to, how->mode.rounding, negative, magnitude, 0));
}

void ir_do_from_integer(const ir_step *step) {
  conversion how = conversion_of(step->form);
  ir_width from = ir_width_of(step->form->types[1]);
  bool host_agrees =
      how.mode.rounding == IR_TO_NEAREST && !how.mode.sat && step->form->types[1] != IR_U64;
  if (host_agrees && how.to.bits == 32)
    IR_MAP(step, ir_f32_bits((float)(int64_t)ir_fit(from, a)));
  else if (host_agrees && how.to.bits == 64)
    IR_MAP(step, ir_f64_bits((double)(int64_t)ir_fit(from, a)));
  else
    IR_MAP(step, from_integer(&how, from, a));
}

// Conversions from or to f64 keep the sign of a NaN and the top of its payload.
static uint64_t convert_nan(const conversion *how, uint64_t a) {
  const ir_format *to = &how->to;
  const ir_format *from = &how->from;
  if (to->bits != 64 && from->bits != 64) return to->nan;
  if (how->flushes_source) a = from->nan;
  uint64_t payload = a << (64 - from->fraction_bits) | 1ULL << 63;
  return (a & from->sign ? to->sign : 0) | to->infinity | payload >> (64 - to->fraction_bits);
}

static uint64_t reformat(const conversion *how, uint64_t a) {
  if (ir_is_nan(&how->from, a)) return ir_limit(&how->to, how->mode, convert_nan(how, a));
  double x = ir_decode(&how->from, ir_flush(&how->from, how->flushes_source, a));
  if (how->mode.to_integral) x = round_to_integral(how->mode.rounding, x);
  return ir_limit(&how->to, how->mode,
                  ir_encode_flushed(&how->to, how->mode.rounding, how->flushes_result, x));
}

// Whether the conversion only moves bits, so that a NaN stays as it is.
static bool is_move(const conversion *how) {
  return how->to.bits >= 32 && how->to.bias == how->from.bias && !how->mode.to_integral &&
         !how->mode.ftz && !how->mode.sat;
}

// Between f32 and 16 bits, to nearest and with no other modifier: the conversions that are hot.
static bool is_plain(const ir_form *form, const conversion *how) {
  return how->to.bits + how->from.bits == 32 + 16 &&
         (!form->words[0] || (form->words[0] == IR_W_RN && !form->words[1]));
}

IR_VECTORISED static void reformat_plain(const ir_step *step, ir_format to) {
  if (to.bits == 32)
    IR_MAP(step, ir_f32_result((float)ir_decode(&ir_f16, a)));
  else if (step->form->src_count == 2)
    IR_MAP(step, ir_encode_nearest(&to, ir_as_f32(a)) << 16 | ir_encode_nearest(&to, ir_as_f32(b)));
  else
    IR_MAP(step, ir_encode_nearest(&to, ir_as_f32(a)));
}

// Float to float. Of two sources, the first makes the high half.
void ir_do_reformat(const ir_step *step) {
  conversion how = conversion_of(step->form);
  if (is_move(&how))
    IR_MAP(step, zero_extend(a, how.from.bits) << (how.to.bits - how.from.bits));
  else if (is_plain(step->form, &how))
    reformat_plain(step, how.to);
  else if (step->form->src_count == 2)
    IR_MAP(step, reformat(&how, a) << how.to.bits | reformat(&how, b));
  else if (ir_types[step->form->types[0]].parts == 2)
    IR_MAP(step, reformat(&how, a >> how.from.bits) << how.to.bits | reformat(&how, a));
  else
    IR_MAP(step, reformat(&how, a));
}

enum { TF32_SPARE_BITS = 13 };

static const ir_format tf32 = {19, 10, 127, 0x40000, 0x3fbff, 0x3fc00, 0x3ffff};

static uint64_t to_tf32(ir_float_mode mode, uint64_t a) {
  return ir_limit(&tf32, mode, ir_encode(&tf32, mode.rounding, ir_as_f32(a))) << TF32_SPARE_BITS;
}

// Here .satfinite takes one off whatever is not finite, even a NaN.
static uint64_t to_tf32_ties_away(ir_float_mode mode, uint64_t a) {
  uint32_t half = ir_magnitude(&ir_f32, a) < ir_f32.infinity ? 1U << (TF32_SPARE_BITS - 1) : 0;
  uint32_t x = ((uint32_t)a + half) >> TF32_SPARE_BITS;
  return (x - (mode.satfinite && ir_magnitude(&tf32, x) > tf32.largest)) << TF32_SPARE_BITS;
}

void ir_do_to_tf32(const ir_step *step) {
  ir_float_mode mode = ir_float_mode_of(step->form);
  if (ir_has(step->form, IR_W_RNA))
    IR_MAP(step, to_tf32_ties_away(mode, a));
  else
    IR_MAP(step, to_tf32(mode, a));
}
