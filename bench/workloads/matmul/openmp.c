// Row times matrix, so that the inner loop is contiguous, in blocks that keep a band of b in cache.
#include "problem.h"

#include <string.h>

enum { BLOCK = 32 };

static void add_row(int n, float factor, const float *restrict from, float *restrict to) {
  for (int j = 0; j < n; j++) to[j] += factor * from[j];
}

void problem_run(const Problem *p) {
  int n = p->n;
#pragma omp parallel for
  for (int top = 0; top < n; top += BLOCK) {
    memset(p->c + top * n, 0, sizeof *p->c * BLOCK * n);
    for (int start = 0; start < n; start += BLOCK)
      for (int i = top; i < top + BLOCK; i++)
        for (int k = start; k < start + BLOCK; k++)
          add_row(n, p->a[i * n + k], p->b + k * n, p->c + i * n);
  }
}
