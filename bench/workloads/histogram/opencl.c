enum { BLOCKS = 512, THREADS = 256 };

#ifdef __OPENCL_VERSION__
__kernel void histogram(int words, __global const uint *in, __global uint *bins) {
  __local uint counts[THREADS];
  counts[get_local_id(0)] = 0;
  barrier(CLK_LOCAL_MEM_FENCE);
  for (int i = get_global_id(0); i < words; i += get_global_size(0)) {
    uint word = in[i];
    for (int shift = 0; shift < 32; shift += 8) atomic_add(&counts[(word >> shift) & 255], 1);
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  atomic_add(&bins[get_local_id(0)], counts[get_local_id(0)]);
}
#else
#include "opencl.h"
#include "problem.h"

void problem_run(const Problem *p) {
  LAUNCH("histogram", SHAPE(BLOCKS), SHAPE(THREADS), ARG(p->n / 4), ARG(p->in), ARG(p->bins));
}
#endif
