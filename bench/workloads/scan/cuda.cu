// Scans each tile (four elements a thread, shuffles across threads), scans the tiles' totals, and
// adds those back.
#include "block_scan.cuh"
#include "problem.h"

__global__ void scan_tiles(const uint4 *in, uint4 *out, unsigned *totals) {
  int i = blockIdx.x * THREADS + threadIdx.x;
  uint4 v = in[i];
  unsigned total, before = block_scan(v.x + v.y + v.z + v.w, &total);
  out[i] = make_uint4(before, before + v.x, before + v.x + v.y, before + v.x + v.y + v.z);
  if (threadIdx.x == 0) totals[blockIdx.x] = total;
}

__global__ void add_totals(uint4 *out, const unsigned *totals) {
  int i = blockIdx.x * THREADS + threadIdx.x;
  unsigned before = totals[blockIdx.x];
  uint4 v = out[i];
  out[i] = make_uint4(v.x + before, v.y + before, v.z + before, v.w + before);
}

void problem_run(const Problem *p) {
  int tiles = p->n / (4 * THREADS);
  scan_tiles<<<tiles, THREADS>>>((uint4 *)p->in, (uint4 *)p->out, p->totals);
  scan_in_place<<<1, THREADS>>>(tiles, p->totals);
  add_totals<<<tiles, THREADS>>>((uint4 *)p->out, p->totals);
}
