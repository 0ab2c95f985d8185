// Sorts 32-bit keys, least significant digit first.
#include "harness.h"

struct Problem {
  int n; // a multiple of 2^16
  uint32_t *in, *spare, *out, *counts;
};

const Problem *problem_make(void) {
  static Problem p;
  p.n = 1 << 22;
  p.in = bench_random_words(p.n);
  p.spare = (uint32_t *)bench_zeros(p.n);
  p.out = (uint32_t *)bench_zeros(p.n);
  p.counts = (uint32_t *)bench_zeros(p.n / 256);
  bench_result(p.out, p.n, 0, 0);
  bench_work(4 * 8.0 * p.n, 0); // four passes of eight bits
  return &p;
}
