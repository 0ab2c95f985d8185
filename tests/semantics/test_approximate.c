// The polynomials, over far more arguments than the conformance test has, against the C library and
// the PTX manual's bounds.
#include "bench.h"
#include "ir/semantics/formats.h"

enum { STRIDE = 1021 }; // between the bit patterns that are tried; a prime

typedef struct function {
  const char *mnemonic;
  double (*truth)(double);
  double (*bound)(double x, double y);
} function;

// Two ulps from the correctly rounded result.
static double ex2_bound(double x, double y) {
  (void)x;
  float rounded = (float)y;
  return fabs(rounded - y) + ldexp(2, MAX_OF(rounded ? ilogbf(rounded) : -126, -126) - 23);
}

static double lg2_bound(double x, double y) {
  return x > 0.5 && x < 2 ? 0x1p-22 : fabs(y) * 0x1p-22;
}

static double wave_bound(double x, double y) {
  if (fabs(x) > 100 * M_PI) return 1 + fabs(y);
  return exp2(fabs(x) <= 2 * M_PI ? -20.5 : -14.7);
}

static double tanh_bound(double x, double y) {
  (void)x;
  return fabs(y) * 0x1p-11;
}

static void check(const function *f, float x, float result) {
  double y = f->truth(x);
  bool is_right = isfinite((float)y) ? fabs(result - y) <= f->bound(x, y)
                                     : ir_f32_bits(result) == ir_f32_result((float)y);
  if (!is_right) fail_msg("%s of %a is %a, not %a", f->mnemonic, x, result, y);
}

static void errors_are_within_the_bounds(void **state) {
  (void)state;
  static const function functions[] = {
      {"ex2.approx.f32", exp2, ex2_bound},   {"lg2.approx.f32", log2, lg2_bound},
      {"sin.approx.f32", sin, wave_bound},   {"cos.approx.f32", cos, wave_bound},
      {"tanh.approx.f32", tanh, tanh_bound},
  };
  for (const function *f = functions; f < functions + COUNT_OF(functions); f++) {
    bench b;
    bench_start(&b, f->mnemonic, 1, 1);
    for (uint64_t bits = 0; bits <= UINT32_MAX;) {
      for (unsigned lane = 0; lane < IR_WARP_SIZE; lane++, bits += STRIDE) b.src[0][lane] = bits;
      bench_run(&b);
      for (unsigned lane = 0; lane < IR_WARP_SIZE; lane++)
        check(f, ir_as_f32(b.src[0][lane]), ir_as_f32(b.dst[0][lane]));
    }
  }
}

static uint32_t result_of(const char *mnemonic, float x) {
  bench b;
  bench_start(&b, mnemonic, 1, 1);
  b.src[0][0] = ir_f32_bits(x);
  bench_run(&b);
  return (uint32_t)b.dst[0][0];
}

static void results_that_programs_rely_on_are_exact(void **state) {
  (void)state;
  for (int n = -149; n <= 127; n++) {
    assert_int_equal(result_of("ex2.approx.f32", (float)n), ir_f32_bits(ldexpf(1, n)));
    assert_int_equal(result_of("lg2.approx.f32", ldexpf(1, n)), ir_f32_bits((float)n));
  }
  assert_int_equal(result_of("ex2.approx.f32", -INFINITY), 0);
  assert_int_equal(result_of("sin.approx.f32", -0.0F), ir_f32_bits(-0.0F));
  assert_int_equal(result_of("cos.approx.f32", 0), ir_f32_bits(1));
  assert_int_equal(result_of("tanh.approx.f32", -10), ir_f32_bits(-1));
  assert_int_equal(result_of("tanh.approx.f32", 0x1p-140F), ir_f32_bits(0x1p-140F));
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(errors_are_within_the_bounds),
      cmocka_unit_test(results_that_programs_rely_on_are_exact),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
