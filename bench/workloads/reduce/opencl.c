// OpenCL 1.2 has no shuffles, so the tree is in local memory.
enum { THREADS = 256 };

#ifdef __OPENCL_VERSION__
__kernel void reduce(int n, __global const float *in, __global float *out) {
  __local float sums[THREADS];
  int t = get_local_id(0);
  float sum = 0;
  for (int i = get_global_id(0); i < n; i += get_global_size(0)) sum += in[i];
  sums[t] = sum;
  for (int offset = THREADS / 2; offset > 0; offset /= 2) {
    barrier(CLK_LOCAL_MEM_FENCE);
    if (t < offset) sums[t] += sums[t + offset];
  }
  if (t == 0) out[get_group_id(0)] = sums[0];
}
#else
#include "opencl.h"
#include "problem.h"

void problem_run(const Problem *p) {
  LAUNCH("reduce", SHAPE(PARTS), SHAPE(THREADS), ARG(p->n), ARG(p->in), ARG(p->parts));
  LAUNCH("reduce", SHAPE(1), SHAPE(THREADS), ARG(PARTS), ARG(p->parts), ARG(p->sum));
}
#endif
