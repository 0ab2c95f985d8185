enum { TILE = 16 };

#ifdef __OPENCL_VERSION__
__kernel void diffuse(int width, int height, __global const float *in, __global float *out) {
  __local float tile[TILE + 2][TILE + 2];
  int x = get_group_id(0) * TILE + get_local_id(0), y = get_group_id(1) * TILE + get_local_id(1);
  int tx = get_local_id(0) + 1, ty = get_local_id(1) + 1, i = y * width + x;
  if (x < width && y < height) {
    tile[ty][tx] = in[i];
    if (tx == 1 && x > 0) tile[ty][0] = in[i - 1];
    if (tx == TILE && x < width - 1) tile[ty][TILE + 1] = in[i + 1];
    if (ty == 1 && y > 0) tile[0][tx] = in[i - width];
    if (ty == TILE && y < height - 1) tile[TILE + 1][tx] = in[i + width];
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  if (x > 0 && y > 0 && x < width - 1 && y < height - 1)
    out[i] = 0.6F * tile[ty][tx] +
             0.1F * (tile[ty][tx - 1] + tile[ty][tx + 1] + tile[ty - 1][tx] + tile[ty + 1][tx]);
}
#else
#include "opencl.h"
#include "../stencil2d/problem.h"

void problem_run(const Problem *p) {
  Shape groups = SHAPE(divide_up(p->width, TILE), divide_up(p->height, TILE));
  LAUNCH("diffuse", groups, SHAPE(TILE, TILE), ARG(p->width), ARG(p->height), ARG(p->in),
         ARG(p->out));
}
#endif
