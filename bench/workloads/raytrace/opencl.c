#ifdef __OPENCL_VERSION__
#include "trace.h"

__kernel void render(int width, int height, int count, __global const float *spheres,
                     __global float *pixels) {
  int x = get_global_id(0), y = get_global_id(1);
  if (x < width && y < height) pixels[y * width + x] = trace(spheres, count, x, y, width, height);
}
#else
#include "opencl.h"
#include "problem.h"

void problem_run(const Problem *p) {
  Shape groups = SHAPE(divide_up(p->width, 8), divide_up(p->height, 8));
  LAUNCH("render", groups, SHAPE(8, 8), ARG(p->width), ARG(p->height), ARG(p->count),
         ARG(p->spheres), ARG(p->pixels));
}
#endif
