#ifdef __OPENCL_VERSION__
#include "escape.h"

__kernel void mandelbrot(int width, int height, int limit, __global uint *counts) {
  int x = get_global_id(0), y = get_global_id(1);
  if (x < width && y < height) counts[y * width + x] = escape_time(x, y, width, height, limit);
}
#else
#include "opencl.h"
#include "problem.h"

void problem_run(const Problem *p) {
  Shape groups = SHAPE(divide_up(p->width, 16), divide_up(p->height, 16));
  LAUNCH("mandelbrot", groups, SHAPE(16, 16), ARG(p->width), ARG(p->height), ARG(p->limit),
         ARG(p->counts));
}
#endif
