#include "problem.h"

enum { CHUNK = 4096 };

static float add_up(int n, const float *in) {
  float sum = 0;
#pragma omp simd reduction(+ : sum)
  for (int i = 0; i < n; i++) sum += in[i];
  return sum;
}

void problem_run(const Problem *p) {
  float sum = 0;
#pragma omp parallel for reduction(+ : sum)
  for (int start = 0; start < p->n; start += CHUNK)
    sum += add_up(p->n - start < CHUNK ? p->n - start : CHUNK, p->in + start);
  *p->sum = sum;
}
