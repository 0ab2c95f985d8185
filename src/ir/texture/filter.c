// Weighted sums of texels, rounded where an H100 rounds.
//
// Normalised integers are summed exactly and give a 16-bit fraction. Floats are first cut to a
// fixed point, 4 bits below the last bit of the largest texel of their slice, and the sum is
// rounded to the texels' own precision with ties away from zero.
#include "ir/texture/sampler.h"

enum { SIGN = INT32_MIN, SPECIAL_EXPONENT = 255, LEAST_HALF_EXPONENT = 127 - 14 };

static bool is_floating(ir_texel_format format, unsigned channel) {
  return format.kind == IR_TEXEL_FLOAT || ir_has_gamma(format, channel);
}

static bool is_single(ir_texel_format format) {
  return format.kind == IR_TEXEL_FLOAT && format.bits == 32;
}

IR_INLINE int32_t exponent_of(uint32_t single) {
  return (int32_t)(single >> 23 & 0xff);
}

// 2 to the power of a biased single-precision exponent.
IR_INLINE double power_of(int32_t exponent) {
  return ir_as_f64((uint64_t)(uint32_t)(exponent - 127 + 1023) << 52);
}

// A texel with no weight becomes -0, which affects neither the scale nor the sign of a sum. An
// infinity or a NaN stays if it lost its weight only by rounding.
IR_INLINE void decode_weighted(ir_texel_format format, unsigned channel, const ir_taps *taps,
                               unsigned tap, uint32_t *values) {
  if (!is_single(format)) ir_decode_channel(format, channel, values);
  IR_EACH_IN_BATCH (i) {
    int32_t is_special = -(exponent_of(values[i]) == SPECIAL_EXPONENT);
    values[i] =
        taps->weights[tap][i] | (taps->counts[tap][i] & is_special) ? values[i] : (uint32_t)SIGN;
  }
}

// sRGB texels take their scale from the largest in their group of eight codes.
IR_INLINE void find_exponents(ir_texel_format format, unsigned channel, const ir_taps *taps,
                              ir_texels *texels, int32_t *exponents) {
  IR_EACH_IN_BATCH (i) exponents[i] = is_single(format) ? 1 : LEAST_HALF_EXPONENT;
  for (unsigned tap = 0; tap < taps->count; tap++) {
    uint32_t *values = texels[tap].channels[channel], *scales = values, ceilings[IR_BATCH];
    if (format.kind == IR_TEXEL_SRGB) {
      IR_EACH_IN_BATCH (i) ceilings[i] = values[i] | 7;
      decode_weighted(format, channel, taps, tap, ceilings);
      scales = ceilings;
    }
    decode_weighted(format, channel, taps, tap, values);
    IR_EACH_IN_BATCH (i) exponents[i] = MAX_OF(exponents[i], exponent_of(scales[i]));
  }
}

// Clearing the bits below the fixed point leaves floats whose weighted sum is exact in a double.
// Infinities and NaNs, having the largest exponent, pass through whole.
IR_INLINE void sum_slice(unsigned channel, const ir_taps *taps, const ir_texels *texels,
                         const int32_t *exponents, int32_t kept_bits, double *sums) {
  IR_EACH_IN_BATCH (i) sums[i] = -0.0;
  for (unsigned tap = 0; tap < taps->count; tap++) {
    const uint32_t *values = texels[tap].channels[channel];
    IR_EACH_IN_BATCH (i) {
      int32_t exponent = exponent_of(values[i]);
      int32_t dropped = MAX_OF(exponents[i] - exponent + 23 - kept_bits, 0);
      uint32_t mask = ~0U << (dropped > 23 || !exponent ? 31 : dropped);
      sums[i] += (double)ir_as_f32(values[i] & mask) * MAX_OF(taps->weights[tap][i], 1);
    }
  }
}

IR_INLINE double floor_to(double x, double unit, double inverse_unit) {
  double scaled = x * inverse_unit, whole = (scaled + 0x1.8p52) - 0x1.8p52;
  return whole == scaled ? x : (whole > scaled ? whole - 1 : whole) * unit;
}

// The accumulator's exponent moves in steps of four, and what is shifted out of it is lost.
IR_INLINE void accumulate(ir_blend *blend, const double *sums, const int32_t *exponents,
                          int32_t kept_bits) {
  IR_EACH_IN_BATCH (i) {
    int32_t largest = MAX_OF(blend->exponent[i], exponents[i]);
    int32_t last_bit = (largest & ~3) - kept_bits;
    double unit = power_of(last_bit), inverse_unit = power_of(2 * 127 - last_bit);
    blend->sum[i] =
        floor_to(blend->sum[i], unit, inverse_unit) + floor_to(sums[i], unit, inverse_unit);
    blend->exponent[i] = largest;
  }
}

IR_INLINE void blend_floats(ir_texel_format format, unsigned channel, const ir_taps *taps,
                            ir_texels *texels, bool is_first, ir_blend *blend) {
  int32_t kept_bits = is_single(format) ? 23 + 4 : format.kind == IR_TEXEL_SRGB ? 7 : 10 + 4;
  int32_t exponents[IR_BATCH];
  double sums[IR_BATCH];
  find_exponents(format, channel, taps, texels, is_first ? blend->exponent : exponents);
  sum_slice(channel, taps, texels, is_first ? blend->exponent : exponents, kept_bits,
            is_first ? blend->sum : sums);
  if (!is_first) accumulate(blend, sums, exponents, MAX_OF(kept_bits, 10 + 4));
}

IR_INLINE void blend_integers(ir_texel_format format, unsigned channel, const ir_taps *taps,
                              ir_texels *texels, bool is_first, ir_blend *blend) {
  if (is_first)
    IR_EACH_IN_BATCH (i) blend->whole[i] = 0;
  for (unsigned tap = 0; tap < taps->count; tap++) {
    uint32_t *values = texels[tap].channels[channel];
    // Ten bits and two are widened to sixteen by repeating them.
    if (format.bits == 10)
      IR_EACH_IN_BATCH (i)
        values[i] = channel == 3 ? values[i] * 0x5555 : values[i] << 6 | values[i] >> 4;
    IR_EACH_IN_BATCH (i) blend->whole[i] += (int32_t)values[i] * taps->weights[tap][i];
  }
}

IR_VECTORISED void ir_blend_taps(ir_texel_format format, unsigned channel, const ir_taps *taps,
                                 ir_texels *texels, bool is_first, ir_blend *blend) {
  if (is_floating(format, channel))
    blend_floats(format, channel, taps, texels, is_first, blend);
  else
    blend_integers(format, channel, taps, texels, is_first, blend);
}

// Sums have far fewer than 50 bits, so this moves nothing but ties across a rounding boundary.
static const double TIES_AWAY = (1 + 0x1p-50) / IR_WHOLE_WEIGHT;

IR_INLINE uint32_t finish_single(double sum) {
  uint32_t bits = ir_f32_bits((float)(sum * TIES_AWAY));
  if ((bits & ~SIGN) > 0x7f800000) return IR_F32_NAN;
  return exponent_of(bits) ? bits : bits & SIGN;
}

// Adding a large number and taking it away again rounds at that number's last bit.
IR_INLINE uint32_t finish_half(double sum) {
  double value = sum * TIES_AWAY;
  uint32_t rough = ir_f32_bits((float)value);
  double large = 1.5 * power_of(MAX_OF(exponent_of(rough), LEAST_HALF_EXPONENT) + 52 - 10);
  uint32_t bits = ir_f32_bits((float)((value + large) - large)) | (rough & SIGN);
  return (rough & ~SIGN) > 0x7f800000 ? 0x7fffe000 : bits;
}

IR_INLINE uint32_t fraction_bits(int32_t numerator, int32_t one) {
  return ir_f32_bits((float)MAX_OF(numerator, -one) / (float)one);
}

// Multiplying by 32767 / (127 * 256) is done with two shifted terms.
IR_INLINE int32_t widen_signed_bytes(int32_t sum) {
  return sum + ((sum + (sum >> 12) * 16 + 64) >> 7);
}

IR_VECTORISED void ir_finish_blend(ir_texel_format format, unsigned channel, const ir_blend *blend,
                                   uint32_t *values) {
  bool is_signed = format.kind == IR_TEXEL_SNORM;
  int32_t one = is_signed ? INT16_MAX : UINT16_MAX, scale = format.bits == 8 ? 257 : 1;
  if (is_single(format))
    IR_EACH_IN_BATCH (i) values[i] = finish_single(blend->sum[i]);
  else if (is_floating(format, channel))
    IR_EACH_IN_BATCH (i) values[i] = finish_half(blend->sum[i]);
  else if (is_signed && format.bits == 8)
    IR_EACH_IN_BATCH (i) values[i] = fraction_bits(widen_signed_bytes(blend->whole[i]), one);
  else
    IR_EACH_IN_BATCH (i) values[i] = fraction_bits((blend->whole[i] * scale + 128) >> 8, one);
}
