// The exclusive prefix sums of an array of integers.
#include "harness.h"

struct Problem {
  int n; // a multiple of 1024
  uint32_t *in, *out, *totals;
};

const Problem *problem_make(void) {
  static Problem p;
  p.n = 1 << 24;
  p.in = bench_random_words(p.n);
  p.out = (uint32_t *)bench_zeros(p.n);
  p.totals = (uint32_t *)bench_zeros(p.n / 1024);
  bench_result(p.out, p.n, 0, 0);
  bench_work(8.0 * p.n, p.n);
  return &p;
}
