// Each thread keeps an 8 by 8 patch of the product in registers; global memory moves as float4.
#include "../matmul/problem.h"

constexpr int TILE = 128, DEPTH = 8, PATCH = 8, THREADS = 256;

__global__ void __launch_bounds__(THREADS) matmul(int n, const float *a, const float *b, float *c) {
  __shared__ __align__(16) float tile_a[DEPTH][TILE], tile_b[DEPTH][TILE];
  int t = threadIdx.x;
  int top = t / (TILE / PATCH) * PATCH, left = t % (TILE / PATCH) * PATCH;
  int a_row = t / (DEPTH / 4), a_column = t % (DEPTH / 4) * 4;
  int b_row = t / (TILE / 4), b_column = t % (TILE / 4) * 4;
  a += blockIdx.y * TILE * n;
  b += blockIdx.x * TILE;
  c += blockIdx.y * TILE * n + blockIdx.x * TILE;

  float sum[PATCH][PATCH] = {{0}};
  for (int start = 0; start < n; start += DEPTH) {
    float4 four = *(const float4 *)&a[a_row * n + start + a_column];
    tile_a[a_column][a_row] = four.x;
    tile_a[a_column + 1][a_row] = four.y;
    tile_a[a_column + 2][a_row] = four.z;
    tile_a[a_column + 3][a_row] = four.w;
    *(float4 *)&tile_b[b_row][b_column] = *(const float4 *)&b[(start + b_row) * n + b_column];
    __syncthreads();
#pragma unroll
    for (int k = 0; k < DEPTH; k++)
#pragma unroll
      for (int i = 0; i < PATCH; i++)
#pragma unroll
        for (int j = 0; j < PATCH; j++) sum[i][j] += tile_a[k][top + i] * tile_b[k][left + j];
    __syncthreads();
  }
#pragma unroll
  for (int i = 0; i < PATCH; i++)
#pragma unroll
    for (int j = 0; j < PATCH; j += 4)
      *(float4 *)&c[(top + i) * n + left + j] =
          make_float4(sum[i][j], sum[i][j + 1], sum[i][j + 2], sum[i][j + 3]);
}

void problem_run(const Problem *p) {
  matmul<<<dim3(p->n / TILE, p->n / TILE), THREADS>>>(p->n, p->a, p->b, p->c);
}
