#ifdef __OPENCL_VERSION__
__kernel void reset(int vertices, __global int *levels, __global int *deepest) {
  int v = get_global_id(0);
  if (v < vertices) levels[v] = v == 0 ? 0 : -1;
  if (v == 0) *deepest = 0;
}

__kernel void expand(int vertices, __global const uint *starts, __global const uint *targets,
                     int level, __global int *levels, __global int *deepest) {
  int v = get_global_id(0);
  if (v >= vertices || levels[v] != level) return;
  bool grew = false;
  for (uint i = starts[v]; i < starts[v + 1]; i++)
    if (levels[targets[i]] < 0) {
      levels[targets[i]] = level + 1;
      grew = true;
    }
  if (grew) *deepest = level + 1;
}
#else
#include "opencl.h"
#include "problem.h"

void problem_run(const Problem *p) {
  Shape groups = SHAPE(divide_up(p->vertices, 256));
  LAUNCH("reset", groups, SHAPE(256), ARG(p->vertices), ARG(p->levels), ARG(p->deepest));
  for (int level = 0, deepest = 0; level == deepest; level++) {
    LAUNCH("expand", groups, SHAPE(256), ARG(p->vertices), ARG(p->starts), ARG(p->targets),
           ARG(level), ARG(p->levels), ARG(p->deepest));
    backend_read(p->deepest, 0, &deepest, sizeof deepest);
  }
}
#endif
