#include "problem.h"
#include "trace.h"

__global__ void render(int width, int height, int count, const float *spheres, float *pixels) {
  int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x < width && y < height) pixels[y * width + x] = trace(spheres, count, x, y, width, height);
}

void problem_run(const Problem *p) {
  dim3 grid(divide_up(p->width, 8), divide_up(p->height, 8));
  render<<<grid, dim3(8, 8)>>>(p->width, p->height, p->count, p->spheres, p->pixels);
}
