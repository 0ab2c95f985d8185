#ifdef __OPENCL_VERSION__
#include "price.h"

__kernel void price(int n, __global const float *spot, __global const float *strike,
                    __global const float *years, __global float *prices) {
  int i = get_global_id(0);
  if (i < n) price_option(spot[i], strike[i], years[i], &prices[i], &prices[n + i]);
}
#else
#include "opencl.h"
#include "problem.h"

void problem_run(const Problem *p) {
  LAUNCH("price", SHAPE(divide_up(p->n, 128)), SHAPE(128), ARG(p->n), ARG(p->spot), ARG(p->strike),
         ARG(p->years), ARG(p->prices));
}
#endif
