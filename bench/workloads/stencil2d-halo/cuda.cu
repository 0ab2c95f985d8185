// Each block first copies its tile and a halo of one cell to shared memory.
#include "../stencil2d/problem.h"

constexpr int TILE = 16;

__global__ void diffuse(int width, int height, const float *in, float *out) {
  __shared__ float tile[TILE + 2][TILE + 2];
  int x = blockIdx.x * TILE + threadIdx.x, y = blockIdx.y * TILE + threadIdx.y;
  int tx = threadIdx.x + 1, ty = threadIdx.y + 1, i = y * width + x;
  if (x < width && y < height) {
    tile[ty][tx] = in[i];
    if (tx == 1 && x > 0) tile[ty][0] = in[i - 1];
    if (tx == TILE && x < width - 1) tile[ty][TILE + 1] = in[i + 1];
    if (ty == 1 && y > 0) tile[0][tx] = in[i - width];
    if (ty == TILE && y < height - 1) tile[TILE + 1][tx] = in[i + width];
  }
  __syncthreads();
  if (x > 0 && y > 0 && x < width - 1 && y < height - 1)
    out[i] = 0.6F * tile[ty][tx] +
             0.1F * (tile[ty][tx - 1] + tile[ty][tx + 1] + tile[ty - 1][tx] + tile[ty + 1][tx]);
}

void problem_run(const Problem *p) {
  dim3 grid(divide_up(p->width, TILE), divide_up(p->height, TILE));
  diffuse<<<grid, dim3(TILE, TILE)>>>(p->width, p->height, p->in, p->out);
}
