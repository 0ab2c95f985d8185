// The transpose of a square matrix of floats.
#include "harness.h"

struct Problem {
  int n; // a multiple of 32
  float *in, *out;
};

const Problem *problem_make(void) {
  static Problem p;
  p.n = 4000;
  p.in = bench_floats(p.n * p.n, 0, 1);
  p.out = (float *)bench_zeros(p.n * p.n);
  bench_result(p.out, p.n * p.n, 0, 0);
  bench_work(8.0 * p.n * p.n, 0);
  return &p;
}
