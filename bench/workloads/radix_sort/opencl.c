enum { THREADS = 256, DIGITS = 16, RUN = 16, TILE = THREADS * RUN };

#ifdef __OPENCL_VERSION__
#include "../scan/block_scan.cl"

__kernel void count_digits(__global const uint *in, int shift, __global uint *counts) {
  __local uint bins[DIGITS];
  int t = get_local_id(0);
  if (t < DIGITS) bins[t] = 0;
  barrier(CLK_LOCAL_MEM_FENCE);
  for (int i = t; i < TILE; i += THREADS)
    atomic_add(&bins[(in[get_group_id(0) * TILE + i] >> shift) % DIGITS], 1);
  barrier(CLK_LOCAL_MEM_FENCE);
  if (t < DIGITS) counts[t * get_num_groups(0) + get_group_id(0)] = bins[t];
}

__kernel void scatter(__global const uint *in, int shift, __global const uint *starts,
                      __global uint *out) {
  __local uint ranks[DIGITS * THREADS], sorted[TILE], offsets[DIGITS], sums[THREADS];
  int t = get_local_id(0);
  uint keys[RUN];
  for (int digit = 0; digit < DIGITS; digit++) ranks[digit * THREADS + t] = 0;
  for (int i = 0; i < RUN; i++) {
    keys[i] = in[get_group_id(0) * TILE + t * RUN + i];
    ranks[(keys[i] >> shift) % DIGITS * THREADS + t]++;
  }
  barrier(CLK_LOCAL_MEM_FENCE);

  uint sum = 0, total;
  for (int i = 0; i < DIGITS; i++) sum += ranks[t * DIGITS + i];
  sum = block_scan(sum, &total, sums);
  for (int i = 0; i < DIGITS; i++) {
    uint count = ranks[t * DIGITS + i];
    ranks[t * DIGITS + i] = sum;
    sum += count;
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  if (t < DIGITS) offsets[t] = starts[t * get_num_groups(0) + get_group_id(0)] - ranks[t * THREADS];
  barrier(CLK_LOCAL_MEM_FENCE);

  for (int i = 0; i < RUN; i++)
    sorted[ranks[(keys[i] >> shift) % DIGITS * THREADS + t]++] = keys[i];
  barrier(CLK_LOCAL_MEM_FENCE);
  for (int i = t; i < TILE; i += THREADS)
    out[offsets[(sorted[i] >> shift) % DIGITS] + i] = sorted[i];
}
#else
#include "opencl.h"
#include "problem.h"

void problem_run(const Problem *p) {
  int tiles = p->n / TILE;
  uint32_t *from = p->in;
  for (int shift = 0; shift < 32; shift += 4) {
    uint32_t *to = from == p->spare ? p->out : p->spare;
    LAUNCH("count_digits", SHAPE(tiles), SHAPE(THREADS), ARG(from), ARG(shift), ARG(p->counts));
    LAUNCH("scan_in_place", SHAPE(1), SHAPE(THREADS), ARG(DIGITS * tiles), ARG(p->counts));
    LAUNCH("scatter", SHAPE(tiles), SHAPE(THREADS), ARG(from), ARG(shift), ARG(p->counts), ARG(to));
    from = to;
  }
}
#endif
