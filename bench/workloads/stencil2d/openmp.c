#include "problem.h"

static void diffuse_row(int width, const float *restrict in, float *restrict out) {
  for (int x = 1; x < width - 1; x++)
    out[x] = 0.6F * in[x] + 0.1F * (in[x - 1] + in[x + 1] + in[x - width] + in[x + width]);
}

void problem_run(const Problem *p) {
#pragma omp parallel for
  for (int y = 1; y < p->height - 1; y++)
    diffuse_row(p->width, p->in + y * p->width, p->out + y * p->width);
}
