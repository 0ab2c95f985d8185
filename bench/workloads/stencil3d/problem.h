// One step of heat diffusion in a cube: a seven-point stencil that leaves the faces alone.
#include "harness.h"

struct Problem {
  int n; // a multiple of 32
  float *in, *out;
};

const Problem *problem_make(void) {
  static Problem p;
  p.n = 288;
  int count = p.n * p.n * p.n;
  p.in = bench_floats(count, 0, 1);
  p.out = (float *)bench_zeros(count);
  bench_result(p.out, count, 1e-6, 0);
  bench_work(8.0 * count, 8.0 * count);
  return &p;
}
