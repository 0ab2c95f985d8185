#ifdef __OPENCL_VERSION__
__kernel void saxpy(int n, float a, __global const float *x, __global float *y) {
  int i = get_global_id(0);
  if (i < n) y[i] = a * x[i] + y[i];
}
#else
#include "opencl.h"
#include "problem.h"

void problem_run(const Problem *p) {
  LAUNCH("saxpy", SHAPE(divide_up(p->n, 256)), SHAPE(256), ARG(p->n), ARG(p->a), ARG(p->x),
         ARG(p->y));
}
#endif
