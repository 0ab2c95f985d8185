// The softmax of each row of a matrix.
#include "harness.h"

struct Problem {
  int rows, columns;
  float *in, *out;
};

const Problem *problem_make(void) {
  static Problem p;
  p.rows = 8192;
  p.columns = 2048;
  int count = p.rows * p.columns;
  p.in = bench_floats(count, -8, 8);
  p.out = (float *)bench_zeros(count);
  bench_result(p.out, count, 1e-7, 0);
  bench_work(8.0 * count, 5.0 * count);
  return &p;
}
