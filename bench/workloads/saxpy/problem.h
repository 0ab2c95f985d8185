// y = a x + y: pure streaming.
#include "harness.h"

struct Problem {
  int n;
  float a, *x, *y;
};

const Problem *problem_make(void) {
  static Problem p;
  p.n = 25000000 * bench_scale();
  p.a = 1.5F;
  p.x = bench_floats(p.n, -1, 1);
  p.y = bench_floats(p.n, -1, 1);
  bench_result(p.y, p.n, 1e-6, 0);
  bench_work(12.0 * p.n, 2.0 * p.n);
  return &p;
}
