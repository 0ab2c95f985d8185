enum { THREADS = 256 };

#ifdef __OPENCL_VERSION__
#include "block_scan.cl"

__kernel void scan_tiles(__global const uint4 *in, __global uint4 *out, __global uint *totals) {
  __local uint sums[THREADS];
  int i = get_global_id(0);
  uint4 v = in[i];
  uint total, before = block_scan(v.x + v.y + v.z + v.w, &total, sums);
  out[i] = before + (uint4)(0, v.x, v.x + v.y, v.x + v.y + v.z);
  if (get_local_id(0) == 0) totals[get_group_id(0)] = total;
}

__kernel void add_totals(__global uint4 *out, __global const uint *totals) {
  out[get_global_id(0)] += totals[get_group_id(0)];
}
#else
#include "opencl.h"
#include "problem.h"

void problem_run(const Problem *p) {
  int tiles = p->n / (4 * THREADS);
  LAUNCH("scan_tiles", SHAPE(tiles), SHAPE(THREADS), ARG(p->in), ARG(p->out), ARG(p->totals));
  LAUNCH("scan_in_place", SHAPE(1), SHAPE(THREADS), ARG(tiles), ARG(p->totals));
  LAUNCH("add_totals", SHAPE(tiles), SHAPE(THREADS), ARG(p->out), ARG(p->totals));
}
#endif
