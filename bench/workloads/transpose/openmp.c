#include "problem.h"

enum { TILE = 32 };

static void transpose_tile(int n, const float *restrict in, float *restrict out) {
  for (int i = 0; i < TILE; i++)
    for (int j = 0; j < TILE; j++) out[i * n + j] = in[j * n + i];
}

void problem_run(const Problem *p) {
  int n = p->n;
#pragma omp parallel for
  for (int top = 0; top < n; top += TILE)
    for (int left = 0; left < n; left += TILE)
      transpose_tile(n, p->in + left * n + top, p->out + top * n + left);
}
