#include "problem.h"

__global__ void diffuse(int width, int height, const float *in, float *out) {
  int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x < 1 || y < 1 || x >= width - 1 || y >= height - 1) return;
  int i = y * width + x;
  out[i] = 0.6F * in[i] + 0.1F * (in[i - 1] + in[i + 1] + in[i - width] + in[i + width]);
}

void problem_run(const Problem *p) {
  dim3 grid(divide_up(p->width, 32), divide_up(p->height, 8));
  diffuse<<<grid, dim3(32, 8)>>>(p->width, p->height, p->in, p->out);
}
