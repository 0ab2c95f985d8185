#include "escape.h"
#include "problem.h"

__global__ void mandelbrot(int width, int height, int limit, unsigned *counts) {
  int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x < width && y < height) counts[y * width + x] = escape_time(x, y, width, height, limit);
}

void problem_run(const Problem *p) {
  dim3 grid(divide_up(p->width, 16), divide_up(p->height, 16));
  mandelbrot<<<grid, dim3(16, 16)>>>(p->width, p->height, p->limit, p->counts);
}
