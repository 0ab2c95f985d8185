// The first word of the SHA-1 digest of each of many eight-byte messages: integer arithmetic only.
#include "harness.h"

struct Problem {
  int n;
  uint32_t *seeds, *digests;
};

const Problem *problem_make(void) {
  static Problem p;
  p.n = 2000000;
  p.seeds = bench_random_words(p.n);
  p.digests = (uint32_t *)bench_zeros(p.n);
  bench_result(p.digests, p.n, 0, 0);
  bench_work(8.0 * p.n, 900.0 * p.n);
  return &p;
}
