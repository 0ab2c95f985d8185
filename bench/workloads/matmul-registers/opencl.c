enum { TILE = 128, DEPTH = 8, PATCH = 8, THREADS = 256 };

#ifdef __OPENCL_VERSION__
__kernel void matmul(int n, __global const float *a, __global const float *b, __global float *c) {
  __local __attribute__((aligned(16))) float tile_a[DEPTH][TILE], tile_b[DEPTH][TILE];
  int t = get_local_id(0);
  int top = t / (TILE / PATCH) * PATCH, left = t % (TILE / PATCH) * PATCH;
  int a_row = t / (DEPTH / 4), a_column = t % (DEPTH / 4) * 4;
  int b_row = t / (TILE / 4), b_column = t % (TILE / 4) * 4;
  a += get_group_id(1) * TILE * n;
  b += get_group_id(0) * TILE;
  c += get_group_id(1) * TILE * n + get_group_id(0) * TILE;

  float sum[PATCH][PATCH] = {{0}};
  for (int start = 0; start < n; start += DEPTH) {
    float4 four = *(__global const float4 *)&a[a_row * n + start + a_column];
    tile_a[a_column][a_row] = four.x;
    tile_a[a_column + 1][a_row] = four.y;
    tile_a[a_column + 2][a_row] = four.z;
    tile_a[a_column + 3][a_row] = four.w;
    *(__local float4 *)&tile_b[b_row][b_column] =
        *(__global const float4 *)&b[(start + b_row) * n + b_column];
    barrier(CLK_LOCAL_MEM_FENCE);
#pragma unroll
    for (int k = 0; k < DEPTH; k++)
#pragma unroll
      for (int i = 0; i < PATCH; i++)
#pragma unroll
        for (int j = 0; j < PATCH; j++) sum[i][j] += tile_a[k][top + i] * tile_b[k][left + j];
    barrier(CLK_LOCAL_MEM_FENCE);
  }
#pragma unroll
  for (int i = 0; i < PATCH; i++)
#pragma unroll
    for (int j = 0; j < PATCH; j += 4)
      *(__global float4 *)&c[(top + i) * n + left + j] =
          (float4)(sum[i][j], sum[i][j + 1], sum[i][j + 2], sum[i][j + 3]);
}
#else
#include "opencl.h"
#include "../matmul/problem.h"

void problem_run(const Problem *p) {
  LAUNCH("matmul", SHAPE(p->n / TILE, p->n / TILE), SHAPE(THREADS), ARG(p->n), ARG(p->a), ARG(p->b),
         ARG(p->c));
}
#endif
