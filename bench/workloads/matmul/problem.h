// The product of two square matrices of floats.
#include "harness.h"

struct Problem {
  int n; // a multiple of 128
  float *a, *b, *c;
};

const Problem *problem_make(void) {
  static Problem p;
  p.n = 1024;
  p.a = bench_floats(p.n * p.n, -1, 1);
  p.b = bench_floats(p.n * p.n, -1, 1);
  p.c = (float *)bench_zeros(p.n * p.n);
  bench_result(p.c, p.n * p.n, 1e-4, 0);
  bench_work(12.0 * p.n * p.n, 2.0 * p.n * p.n * p.n);
  return &p;
}
