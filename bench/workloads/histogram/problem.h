// How often each value occurs in an array of bytes. Each run adds to the bins.
#include "harness.h"

enum { BINS = 256 };

struct Problem {
  int n;
  unsigned char *in;
  uint32_t *bins;
};

const Problem *problem_make(void) {
  static Problem p;
  p.n = 80000000;
  p.in = (unsigned char *)bench_random_words(p.n / 4);
  p.bins = (uint32_t *)bench_zeros(BINS);
  bench_result(p.bins, BINS, 0, 0);
  bench_work(p.n, p.n);
  return &p;
}
