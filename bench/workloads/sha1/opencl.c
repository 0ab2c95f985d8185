#ifdef __OPENCL_VERSION__
#include "sha1.h"

__kernel void hash(int n, __global const uint *seeds, __global uint *digests) {
  int i = get_global_id(0);
  if (i < n) digests[i] = sha1_first_word(seeds[i], i);
}
#else
#include "opencl.h"
#include "problem.h"

void problem_run(const Problem *p) {
  LAUNCH("hash", SHAPE(divide_up(p->n, 256)), SHAPE(256), ARG(p->n), ARG(p->seeds),
         ARG(p->digests));
}
#endif
