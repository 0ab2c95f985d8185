enum { WIDE = 32, HIGH = 8 };

#ifdef __OPENCL_VERSION__
__kernel void diffuse(int n, __global const float *in, __global float *out) {
  __local float tile[HIGH + 2][WIDE + 2];
  int x = get_group_id(0) * WIDE + get_local_id(0), y = get_group_id(1) * HIGH + get_local_id(1);
  int tx = get_local_id(0) + 1, ty = get_local_id(1) + 1, plane = n * n, i = y * n + x;
  bool inside = x > 0 && y > 0 && x < n - 1 && y < n - 1;
  float below = in[i], here = in[i + plane];
  for (int z = 1; z < n - 1; z++) {
    i += plane;
    float above = in[i + plane];
    tile[ty][tx] = here;
    if (tx == 1 && x > 0) tile[ty][0] = in[i - 1];
    if (tx == WIDE && x < n - 1) tile[ty][WIDE + 1] = in[i + 1];
    if (ty == 1 && y > 0) tile[0][tx] = in[i - n];
    if (ty == HIGH && y < n - 1) tile[HIGH + 1][tx] = in[i + n];
    barrier(CLK_LOCAL_MEM_FENCE);
    if (inside)
      out[i] = 0.4F * here + 0.1F * (tile[ty][tx - 1] + tile[ty][tx + 1] + tile[ty - 1][tx] +
                                     tile[ty + 1][tx] + below + above);
    barrier(CLK_LOCAL_MEM_FENCE);
    below = here;
    here = above;
  }
}
#else
#include "opencl.h"
#include "../stencil3d/problem.h"

void problem_run(const Problem *p) {
  LAUNCH("diffuse", SHAPE(p->n / WIDE, p->n / HIGH), SHAPE(WIDE, HIGH), ARG(p->n), ARG(p->in),
         ARG(p->out));
}
#endif
