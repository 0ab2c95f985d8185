// The sum of an array of floats.
#include "harness.h"

enum { PARTS = 1024 };

struct Problem {
  int n;
  float *in, *parts, *sum;
};

const Problem *problem_make(void) {
  static Problem p;
  p.n = 40000000;
  p.in = bench_floats(p.n, 0, 1);
  p.parts = (float *)bench_zeros(PARTS);
  p.sum = (float *)bench_zeros(1);
  bench_result(p.sum, 1, 1e-4, 0);
  bench_work(4.0 * p.n, p.n);
  return &p;
}
