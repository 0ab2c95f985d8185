// Through a padded tile of shared memory, so that reads and writes are both coalesced.
#include "problem.h"

constexpr int TILE = 32, ROWS = 8;

__global__ void transpose(int n, const float *in, float *out) {
  __shared__ float tile[TILE][TILE + 1];
  int tx = threadIdx.x, ty = threadIdx.y, left = blockIdx.x * TILE, top = blockIdx.y * TILE;
  for (int j = 0; j < TILE; j += ROWS) tile[ty + j][tx] = in[(top + ty + j) * n + left + tx];
  __syncthreads();
  for (int j = 0; j < TILE; j += ROWS) out[(left + ty + j) * n + top + tx] = tile[tx][ty + j];
}

void problem_run(const Problem *p) {
  transpose<<<dim3(p->n / TILE, p->n / TILE), dim3(TILE, ROWS)>>>(p->n, p->in, p->out);
}
