#include "problem.h"

void problem_run(const Problem *p) {
  const unsigned char *restrict in = p->in;
  uint32_t *bins = p->bins;
  int n = p->n;
#pragma omp parallel for reduction(+ : bins[ : BINS])
  for (int i = 0; i < n; i++) bins[in[i]]++;
}
