#include "problem.h"

static void diffuse_row(int n, const float *restrict in, float *restrict out) {
  int plane = n * n;
  for (int x = 1; x < n - 1; x++)
    out[x] = 0.4F * in[x] +
             0.1F * (in[x - 1] + in[x + 1] + in[x - n] + in[x + n] + in[x - plane] + in[x + plane]);
}

void problem_run(const Problem *p) {
  int n = p->n;
#pragma omp parallel for
  for (int z = 1; z < n - 1; z++)
    for (int y = 1; y < n - 1; y++)
      diffuse_row(n, p->in + (z * n + y) * n, p->out + (z * n + y) * n);
}
