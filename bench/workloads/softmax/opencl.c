// OpenCL 1.2 has no shuffles, so the trees are in local memory.
enum { THREADS = 256 };

#ifdef __OPENCL_VERSION__
float block_reduce(float value, bool maximum, __local float *tree) {
  int t = get_local_id(0);
  tree[t] = value;
  barrier(CLK_LOCAL_MEM_FENCE);
  for (int offset = THREADS / 2; offset > 0; offset /= 2) {
    if (t < offset)
      tree[t] = maximum ? fmax(tree[t], tree[t + offset]) : tree[t] + tree[t + offset];
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  return tree[0];
}

__kernel void softmax(int columns, __global const float *in, __global float *out) {
  __local float tops[THREADS], sums[THREADS];
  in += get_group_id(0) * columns;
  out += get_group_id(0) * columns;
  float top = -INFINITY, sum = 0;
  for (int i = get_local_id(0); i < columns; i += THREADS) top = fmax(top, in[i]);
  top = block_reduce(top, true, tops);
  for (int i = get_local_id(0); i < columns; i += THREADS) sum += out[i] = exp(in[i] - top);
  float scale = 1 / block_reduce(sum, false, sums);
  for (int i = get_local_id(0); i < columns; i += THREADS) out[i] *= scale;
}
#else
#include "opencl.h"
#include "problem.h"

void problem_run(const Problem *p) {
  LAUNCH("softmax", SHAPE(p->rows), SHAPE(THREADS), ARG(p->columns), ARG(p->in), ARG(p->out));
}
#endif
