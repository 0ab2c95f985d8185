enum { TILE = 16 };

#ifdef __OPENCL_VERSION__
__kernel void matmul(int n, __global const float *a, __global const float *b, __global float *c) {
  __local float tile_a[TILE][TILE], tile_b[TILE][TILE];
  int tx = get_local_id(0), ty = get_local_id(1);
  int row = get_group_id(1) * TILE + ty, column = get_group_id(0) * TILE + tx;
  float sum = 0;
  for (int start = 0; start < n; start += TILE) {
    tile_a[ty][tx] = a[row * n + start + tx];
    tile_b[ty][tx] = b[(start + ty) * n + column];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int k = 0; k < TILE; k++) sum += tile_a[ty][k] * tile_b[k][tx];
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  c[row * n + column] = sum;
}
#else
#include "opencl.h"
#include "problem.h"

void problem_run(const Problem *p) {
  LAUNCH("matmul", SHAPE(p->n / TILE, p->n / TILE), SHAPE(TILE, TILE), ARG(p->n), ARG(p->a),
         ARG(p->b), ARG(p->c));
}
#endif
