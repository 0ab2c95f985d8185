#include "problem.h"

void problem_run(const Problem *p) {
  const float a = p->a, *restrict x = p->x;
  float *restrict y = p->y;
#pragma omp parallel for simd
  for (int i = 0; i < p->n; i++) y[i] = a * x[i] + y[i];
}
