// One thread for each element, with tiles of both factors in shared memory.
#include "problem.h"

constexpr int TILE = 16;

__global__ void matmul(int n, const float *a, const float *b, float *c) {
  __shared__ float tile_a[TILE][TILE], tile_b[TILE][TILE];
  int tx = threadIdx.x, ty = threadIdx.y;
  int row = blockIdx.y * TILE + ty, column = blockIdx.x * TILE + tx;
  float sum = 0;
  for (int start = 0; start < n; start += TILE) {
    tile_a[ty][tx] = a[row * n + start + tx];
    tile_b[ty][tx] = b[(start + ty) * n + column];
    __syncthreads();
    for (int k = 0; k < TILE; k++) sum += tile_a[ty][k] * tile_b[k][tx];
    __syncthreads();
  }
  c[row * n + column] = sum;
}

void problem_run(const Problem *p) {
  matmul<<<dim3(p->n / TILE, p->n / TILE), dim3(TILE, TILE)>>>(p->n, p->a, p->b, p->c);
}
