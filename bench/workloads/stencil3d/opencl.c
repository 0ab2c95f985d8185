#ifdef __OPENCL_VERSION__
__kernel void diffuse(int n, __global const float *in, __global float *out) {
  int x = get_global_id(0);
  int y = get_global_id(1);
  int z = get_global_id(2);
  if (x < 1 || y < 1 || z < 1 || x >= n - 1 || y >= n - 1 || z >= n - 1) return;
  int plane = n * n, i = z * plane + y * n + x;
  out[i] = 0.4F * in[i] +
           0.1F * (in[i - 1] + in[i + 1] + in[i - n] + in[i + n] + in[i - plane] + in[i + plane]);
}
#else
#include "opencl.h"
#include "problem.h"

void problem_run(const Problem *p) {
  LAUNCH("diffuse", SHAPE(p->n / 32, p->n / 4, p->n / 2), SHAPE(32, 4, 2), ARG(p->n), ARG(p->in),
         ARG(p->out));
}
#endif
