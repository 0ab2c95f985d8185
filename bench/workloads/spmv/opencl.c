#ifdef __OPENCL_VERSION__
__kernel void spmv(int rows, __global const uint *starts, __global const uint *columns,
                   __global const float *values, __global const float *x, __global float *y) {
  int row = get_global_id(0);
  if (row >= rows) return;
  float sum = 0;
  for (uint i = starts[row]; i < starts[row + 1]; i++) sum += values[i] * x[columns[i]];
  y[row] = sum;
}
#else
#include "opencl.h"
#include "problem.h"

void problem_run(const Problem *p) {
  LAUNCH("spmv", SHAPE(divide_up(p->rows, 256)), SHAPE(256), ARG(p->rows), ARG(p->starts),
         ARG(p->columns), ARG(p->values), ARG(p->x), ARG(p->y));
}
#endif
