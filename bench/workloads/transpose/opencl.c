enum { TILE = 32, ROWS = 8 };

#ifdef __OPENCL_VERSION__
__kernel void transpose(int n, __global const float *in, __global float *out) {
  __local float tile[TILE][TILE + 1];
  int tx = get_local_id(0), ty = get_local_id(1), left = get_group_id(0) * TILE,
      top = get_group_id(1) * TILE;
  for (int j = 0; j < TILE; j += ROWS) tile[ty + j][tx] = in[(top + ty + j) * n + left + tx];
  barrier(CLK_LOCAL_MEM_FENCE);
  for (int j = 0; j < TILE; j += ROWS) out[(left + ty + j) * n + top + tx] = tile[tx][ty + j];
}
#else
#include "opencl.h"
#include "problem.h"

void problem_run(const Problem *p) {
  LAUNCH("transpose", SHAPE(p->n / TILE, p->n / TILE), SHAPE(TILE, ROWS), ARG(p->n), ARG(p->in),
         ARG(p->out));
}
#endif
