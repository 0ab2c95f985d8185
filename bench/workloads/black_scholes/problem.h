// The prices of European options: logarithms, exponentials, roots and divisions on each element.
#include "harness.h"

struct Problem {
  int n;
  float *spot, *strike, *years, *prices; // n calls, then n puts
};

const Problem *problem_make(void) {
  static Problem p;
  p.n = 4000000;
  p.spot = bench_floats(p.n, 5, 30);
  p.strike = bench_floats(p.n, 1, 100);
  p.years = bench_floats(p.n, 0.25F, 10);
  p.prices = (float *)bench_zeros(2 * p.n);
  bench_result(p.prices, 2 * p.n, 1e-4, 0);
  bench_work(20.0 * p.n, 60.0 * p.n);
  return &p;
}
