#ifdef __OPENCL_VERSION__
__kernel void diffuse(int width, int height, __global const float *in, __global float *out) {
  int x = get_global_id(0), y = get_global_id(1);
  if (x < 1 || y < 1 || x >= width - 1 || y >= height - 1) return;
  int i = y * width + x;
  out[i] = 0.6F * in[i] + 0.1F * (in[i - 1] + in[i + 1] + in[i - width] + in[i + width]);
}
#else
#include "opencl.h"
#include "problem.h"

void problem_run(const Problem *p) {
  Shape groups = SHAPE(divide_up(p->width, 32), divide_up(p->height, 8));
  LAUNCH("diffuse", groups, SHAPE(32, 8), ARG(p->width), ARG(p->height), ARG(p->in), ARG(p->out));
}
#endif
