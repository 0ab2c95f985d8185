// The gravitational pull on each body from all the others. A body is x, y, z and mass.
#include "harness.h"

struct Problem {
  int n; // a multiple of 256
  float softening, *bodies, *pulls;
};

const Problem *problem_make(void) {
  static Problem p;
  p.n = 8192;
  p.softening = 0.01F;
  p.bodies = bench_floats(4 * p.n, 0, 10);
  p.pulls = (float *)bench_zeros(4 * p.n);
  bench_result(p.pulls, 4 * p.n, 1e-2, 0);
  bench_work(32.0 * p.n, 20.0 * p.n * p.n);
  return &p;
}
