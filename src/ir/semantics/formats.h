// The floating-point formats, from e4m3 to f64: reading them, and rounding to them in software.
#pragma once

#include <math.h>
#include <string.h>

#include "ir/semantics/meanings.h"

typedef enum ir_rounding { IR_TO_NEAREST, IR_TO_ZERO, IR_DOWNWARD, IR_UPWARD } ir_rounding;

// The modifiers of a floating-point instruction.
typedef struct ir_float_mode {
  ir_rounding rounding;
  bool to_integral; // .rni and the like
  bool ftz, sat, relu, satfinite;
} ir_float_mode;

ir_float_mode ir_float_mode_of(const ir_form *form);

typedef struct ir_format {
  unsigned bits, fraction_bits;
  int bias;
  uint64_t sign;
  uint64_t largest;  // finite
  uint64_t infinity; // for e4m3, which has none, the same as `largest`
  uint64_t nan;      // the one that a GPU makes
} ir_format;

#define IR_F32_NAN 0x7fffffffU
#define IR_F64_NAN 0xfff8000000000000ULL
#define IR_F64_QUIET 0x0008000000000000ULL

static const ir_format ir_e4m3 = {8, 3, 7, 0x80, 0x7e, 0x7e, 0x7f};
static const ir_format ir_e5m2 = {8, 2, 15, 0x80, 0x7b, 0x7c, 0x7f};
static const ir_format ir_f16 = {16, 10, 15, 0x8000, 0x7bff, 0x7c00, 0x7fff};
static const ir_format ir_bf16 = {16, 7, 127, 0x8000, 0x7f7f, 0x7f80, 0x7fff};
static const ir_format ir_f32 = {32, 23, 127, 0x80000000, 0x7f7fffff, 0x7f800000, IR_F32_NAN};
static const ir_format ir_f64 = {
    64, 52, 1023, 1ULL << 63, 0x7fefffffffffffff, 0x7ff0000000000000, IR_F64_NAN};

// Of one part of a packed type. tf32 is stored as f32.
const ir_format *ir_format_of(ir_type type);

static inline float ir_as_f32(uint64_t bits) {
  uint32_t word = (uint32_t)bits;
  float value = 0;
  memcpy(&value, &word, sizeof value);
  return value;
}

static inline double ir_as_f64(uint64_t bits) {
  double value = 0;
  memcpy(&value, &bits, sizeof value);
  return value;
}

static inline uint32_t ir_f32_bits(float value) {
  uint32_t bits = 0;
  memcpy(&bits, &value, sizeof bits);
  return bits;
}

static inline uint64_t ir_f64_bits(double value) {
  uint64_t bits = 0;
  memcpy(&bits, &value, sizeof bits);
  return bits;
}

// In all that follows, bits above the format's are ignored.
static inline uint64_t ir_magnitude(const ir_format *f, uint64_t x) {
  return x & (f->sign - 1);
}

static inline bool ir_is_nan(const ir_format *f, uint64_t x) {
  return ir_magnitude(f, x) > f->infinity;
}

// Subnormals become zeros of the same sign where `ftz` is set.
static inline uint64_t ir_flush(const ir_format *f, bool ftz, uint64_t x) {
  return ftz && !(ir_magnitude(f, x) >> f->fraction_bits) ? x & f->sign : x & low_mask(f->bits);
}

// For exponents of normal doubles.
static inline double ir_power_of_two(int exponent) {
  return ir_as_f64((uint64_t)(exponent + 1023) << 52);
}

// Exact, except that only f64 keeps the payload of a NaN.
IR_INLINE double ir_decode(const ir_format *f, uint64_t x) {
  if (f->bits == 64) return ir_as_f64(x);
  if (f->bits == 32) return ir_as_f32(x);
  int64_t magnitude = (int64_t)ir_magnitude(f, x);
  double value = ir_as_f64(magnitude << (52 - f->fraction_bits)) * ir_power_of_two(1023 - f->bias);
  uint64_t not_finite = magnitude > (int64_t)f->largest ? ir_f64.infinity : 0;
  return ir_as_f64(ir_f64_bits(value) | not_finite | (x & f->sign) << (64 - f->bits));
}

// ir_encode to nearest for formats with infinities that are narrower than f64, without branches.
// Adding a number whose last place is the format's leaves the rounded significand in the low bits.
IR_INLINE uint64_t ir_encode_nearest(const ir_format *f, double value) {
  double least = ir_power_of_two(1 - f->bias);
  double overflow = ir_power_of_two(f->bias + 1);
  double magnitude = MIN_OF(fabs(value), overflow);
  uint64_t binade = ir_f64_bits(MAX_OF(magnitude, least)) & ir_f64.infinity;
  uint64_t rounder = binade + ((uint64_t)(52 - f->fraction_bits) << 52);
  uint64_t significand = ir_f64_bits(magnitude + ir_as_f64(rounder)) - rounder;
  uint64_t bits = ((binade - ir_f64_bits(least)) >> (52 - f->fraction_bits)) + significand;
  return isnan(value) ? f->nan : bits | (ir_f64_bits(value) >> (64 - f->bits) & f->sign);
}

// Rounds significand * 2^exponent.
IR_INLINE uint64_t ir_round(const ir_format *f, ir_rounding rounding, bool negative,
                            uint64_t significand, int exponent) {
  uint64_t sign = negative ? f->sign : 0;
  if (!significand) return sign;
  int spare = __builtin_clzll(significand);
  significand <<= spare;
  int biased = exponent - spare + 63 + f->bias;
  bool away = rounding == (negative ? IR_DOWNWARD : IR_UPWARD);
  uint64_t too_large = away || rounding == IR_TO_NEAREST ? f->infinity : f->largest;
  if (biased > 2 * f->bias + 1) return sign | too_large;

  int dropped = 63 - (int)f->fraction_bits + MAX_OF(1 - biased, 0);
  uint64_t kept = dropped < 64 ? significand >> dropped : 0;
  uint64_t rest = dropped <= 64 ? significand << (64 - dropped) : 1;
  kept += rounding == IR_TO_NEAREST ? (rest | (kept & 1)) > 1ULL << 63 : away && rest;
  // The leading one of `kept`, and any carry out of it, add to the exponent.
  uint64_t magnitude = ((uint64_t)MAX_OF(biased - 1, 0) << f->fraction_bits) + kept;
  return sign | (magnitude > f->largest ? too_large : magnitude);
}

IR_INLINE uint64_t ir_encode(const ir_format *f, ir_rounding rounding, double value) {
  uint64_t bits = ir_f64_bits(value);
  bool negative = bits >> 63;
  int exponent = (int)(bits >> 52 & 0x7ff);
  uint64_t fraction = zero_extend(bits, 52);
  if (exponent == 0x7ff) return fraction ? f->nan : (negative ? f->sign : 0) | f->infinity;
  return ir_round(f, rounding, negative, exponent ? fraction | 1ULL << 52 : fraction,
                  MAX_OF(exponent, 1) - 1075);
}

// Under .ftz a result is flushed if it is too small even when rounded to full precision, which is
// the precision of its double.
IR_INLINE uint64_t ir_encode_flushed(const ir_format *f, ir_rounding rounding, bool ftz,
                                     double value) {
  uint64_t x = ir_encode(f, rounding, value);
  uint64_t least = 1ULL << f->fraction_bits;
  if (ftz && ir_magnitude(f, x) == least &&
      ir_magnitude(f, ir_encode(f, rounding, 2 * value)) < 2 * least)
    return x & f->sign;
  return ir_flush(f, ftz, x);
}

// Applies .sat, .relu and .satfinite to a rounded result.
IR_INLINE uint64_t ir_limit(const ir_format *f, ir_float_mode mode, uint64_t x) {
  if (ir_is_nan(f, x)) return mode.sat ? 0 : x;
  if ((mode.sat || mode.relu) && x & f->sign) return 0;
  if (mode.sat) return MIN_OF(x, (uint64_t)f->bias << f->fraction_bits);
  return mode.satfinite && ir_magnitude(f, x) > f->largest ? (x & f->sign) | f->largest : x;
}

// The lesser or greater of two numbers, with -0 below +0. A NaN loses unless both are NaN.
uint64_t ir_float_extreme(const ir_format *f, bool is_max, uint64_t a, uint64_t b);

// An f64 result, with the NaN that a GPU gives: the first of these operands that is one.
static inline uint64_t ir_f64_result(double value, uint64_t first, uint64_t second,
                                     uint64_t third) {
  if (!isnan(value)) return ir_f64_bits(value);
  if (ir_is_nan(&ir_f64, first)) return first | IR_F64_QUIET;
  if (ir_is_nan(&ir_f64, second)) return second | IR_F64_QUIET;
  return ir_is_nan(&ir_f64, third) ? third | IR_F64_QUIET : IR_F64_NAN;
}

static inline float ir_f32_source(bool ftz, uint64_t x) {
  return ir_as_f32(ir_flush(&ir_f32, ftz, x));
}

static inline uint32_t ir_f32_result(float value) {
  return isnan(value) ? IR_F32_NAN : ir_f32_bits(value);
}

// The host's arithmetic rounds this way from one call to the other.
void ir_begin_rounding(ir_rounding rounding);
void ir_end_rounding(ir_rounding rounding);
