// One thread for each row.
#include "problem.h"

__global__ void spmv(int rows, const unsigned *starts, const unsigned *columns, const float *values,
                     const float *x, float *y) {
  int row = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= rows) return;
  float sum = 0;
  for (unsigned i = starts[row]; i < starts[row + 1]; i++) sum += values[i] * x[columns[i]];
  y[row] = sum;
}

void problem_run(const Problem *p) {
  spmv<<<divide_up(p->rows, 256), 256>>>(p->rows, p->starts, p->columns, p->values, p->x, p->y);
}
