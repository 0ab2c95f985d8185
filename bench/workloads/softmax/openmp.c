#include "problem.h"

#include <math.h>

static void softmax(int columns, const float *restrict in, float *restrict out) {
  float top = -INFINITY, sum = 0;
#pragma omp simd reduction(max : top)
  for (int i = 0; i < columns; i++) top = in[i] > top ? in[i] : top;
#pragma omp simd reduction(+ : sum)
  for (int i = 0; i < columns; i++) sum += out[i] = expf(in[i] - top);
  float scale = 1 / sum;
  for (int i = 0; i < columns; i++) out[i] *= scale;
}

void problem_run(const Problem *p) {
#pragma omp parallel for
  for (int row = 0; row < p->rows; row++)
    softmax(p->columns, p->in + row * p->columns, p->out + row * p->columns);
}
