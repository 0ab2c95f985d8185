// One step of heat diffusion on a plate: a five-point stencil that leaves the border alone.
#include "harness.h"

struct Problem {
  int width, height;
  float *in, *out;
};

const Problem *problem_make(void) {
  static Problem p;
  p.width = 5000;
  p.height = 4000 * bench_scale();
  size_t count = (size_t)p.width * p.height;
  p.in = bench_floats(count, 0, 1);
  p.out = (float *)bench_zeros(count);
  bench_result(p.out, count, 1e-6, 0);
  bench_work(8.0 * count, 6.0 * count);
  return &p;
}
