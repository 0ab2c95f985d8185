// The error bounds that the PTX manual gives for approximate instructions, checked against the C
// library's double precision. Results for zeros, infinities and NaNs are exact.
#include "conformance.h"
#include "ir/semantics/formats.h"

static const uint64_t WITHIN_BOUND = 0x600d;

typedef struct estimate {
  long double value, error;
} estimate;

static long double ulps(const ir_format *f, long double value, double count) {
  int exponent = value == 0 || !isfinite(value) ? 0 : ilogbl(value);
  return ldexpl(count, MAX_OF(exponent, 1 - f->bias) - (int)f->fraction_bits);
}

static estimate relative(long double value, double log2_error) {
  return (estimate){value, fabsl(value) * exp2(log2_error)};
}

// Past 100 pi the manual promises nothing.
static estimate wave(double angle, long double value) {
  if (fabs(angle) > 100 * M_PI) return (estimate){0, 1};
  return (estimate){value, exp2(fabs(angle) <= 2 * M_PI ? -20.5 : -14.7)};
}

// A bound in ulps is from the correctly rounded result, which is half an ulp more from the truth.
static estimate estimate_of(const ir_form *form, const ir_format *f, long double a, long double b) {
  bool is_coarse = f->bits == 64 && ir_has(form, IR_W_FTZ); // gives 20 bits from 20 bits
  bool is_f16 = f->fraction_bits == 10;
  switch (form->op) {
  case IR_OP_DIV:
    if (ir_has(form, IR_W_APPROX) && fabsl(b) > 0x1p126) return (estimate){0, 0};
    return (estimate){a / b, ulps(f, a / b, 2.5)};
  case IR_OP_RCP:
    return is_coarse ? relative(1 / a, -18.5) : (estimate){1 / a, ulps(f, 1 / a, 1.5)};
  case IR_OP_SQRT: return relative(sqrtl(a), -23);
  case IR_OP_RSQRT: return relative(1 / sqrtl(a), is_coarse ? -18.5 : f->bits == 64 ? -51 : -22.9);
  case IR_OP_SIN: return wave(a, sinl(a));
  case IR_OP_COS: return wave(a, cosl(a));
  case IR_OP_LG2: return a > 0.5 && a < 2 ? (estimate){log2l(a), 0x1p-22} : relative(log2l(a), -22);
  case IR_OP_EX2:
    if (f->bits == 16) return relative(exp2l(a), is_f16 ? -9.9 : -7);
    return (estimate){exp2l(a), ulps(f, exp2l(a), 2.5)};
  default:
    // For bf16 the manual says 2^-8, which an H100 just exceeds near 0.746.
    if (f->bits == 16) return (estimate){tanhl(a), exp2(is_f16 ? -10.987 : -7.9)};
    return relative(tanhl(a), -11);
  }
}

static bool is_ordinary(double x) {
  return isfinite(x) && x != 0;
}

// At the ends of the range, a result within the bound may still have been flushed or overflowed.
static bool is_within(const ir_format *f, bool ftz, estimate e, double result) {
  if (isnan(result) || isnan(e.value) || !e.error) return false;
  long double least = fabsl(e.value) - e.error;
  long double most = fabsl(e.value) + e.error;
  if (isinf(result))
    return most >= ir_decode(f, f->largest) && !signbit(result) == !signbit(e.value);
  if (ftz && result == 0 && least < ldexpl(1, 1 - f->bias)) return true;
  return fabsl(result - e.value) <= MAX_OF(e.error, ldexpl(1, 1 - f->bias - (int)f->fraction_bits));
}

static uint64_t blur(const ir_form *form, uint64_t a, uint64_t b, uint64_t result) {
  const ir_format *f = ir_format_of(form->types[0]);
  bool ftz = ir_has(form, IR_W_FTZ);
  double x = ir_decode(f, ir_flush(f, ftz, a));
  double y = ir_decode(f, ir_flush(f, ftz, b));
  if (is_ordinary(x) && is_ordinary(y) &&
      is_within(f, ftz, estimate_of(form, f, x, y), ir_decode(f, result)))
    return WITHIN_BOUND;
  return zero_extend(result, f->bits);
}

void blur_results(const test_case *c, const uint8_t *inputs, uint64_t *results, unsigned threads) {
  const ir_form *form = &c->form;
  if (!IR_WHICH(form, IR_W_APPROX, IR_W_FULL)) return;
  for (size_t thread = 0; thread < threads; thread++) {
    uint64_t a = 0;
    uint64_t b = 0;
    memcpy(&a, inputs + c->sources[0] + thread * sizeof a, sizeof a);
    memcpy(&b, inputs + c->sources[c->source_count - 1] + thread * sizeof b, sizeof b);
    uint64_t high = 0;
    if (ir_types[form->types[0]].parts == 2)
      high = blur(form, a >> 16, b >> 16, results[thread] >> 16);
    results[thread] = high << 16 | blur(form, a, b, results[thread]);
  }
}
