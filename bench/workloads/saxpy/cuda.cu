#include "problem.h"

__global__ void saxpy(int n, float a, const float *x, float *y) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] = a * x[i] + y[i];
}

void problem_run(const Problem *p) {
  saxpy<<<divide_up(p->n, 256), 256>>>(p->n, p->a, p->x, p->y);
}
