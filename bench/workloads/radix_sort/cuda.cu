// Four bits a pass: count each tile's digits, scan the counts, and scatter. In the scatter each
// thread counts the digits of its own run of keys, and a scan of those counts ranks them.
#include "../scan/block_scan.cuh"
#include "problem.h"

constexpr int DIGITS = 16, RUN = 16, TILE = THREADS * RUN;

__global__ void count_digits(const unsigned *in, int shift, unsigned *counts) {
  __shared__ unsigned bins[DIGITS];
  int t = threadIdx.x;
  if (t < DIGITS) bins[t] = 0;
  __syncthreads();
  for (int i = t; i < TILE; i += THREADS)
    atomicAdd(&bins[(in[blockIdx.x * TILE + i] >> shift) % DIGITS], 1);
  __syncthreads();
  if (t < DIGITS) counts[t * gridDim.x + blockIdx.x] = bins[t];
}

__global__ void scatter(const unsigned *in, int shift, const unsigned *starts, unsigned *out) {
  __shared__ unsigned ranks[DIGITS * THREADS], sorted[TILE], offsets[DIGITS];
  int t = threadIdx.x;
  unsigned keys[RUN];
  for (int digit = 0; digit < DIGITS; digit++) ranks[digit * THREADS + t] = 0;
  for (int i = 0; i < RUN; i++) {
    keys[i] = in[blockIdx.x * TILE + t * RUN + i];
    ranks[(keys[i] >> shift) % DIGITS * THREADS + t]++;
  }
  __syncthreads();

  unsigned sum = 0, total;
  for (int i = 0; i < DIGITS; i++) sum += ranks[t * DIGITS + i];
  sum = block_scan(sum, &total);
  for (int i = 0; i < DIGITS; i++) {
    unsigned count = ranks[t * DIGITS + i];
    ranks[t * DIGITS + i] = sum;
    sum += count;
  }
  __syncthreads();
  if (t < DIGITS) offsets[t] = starts[t * gridDim.x + blockIdx.x] - ranks[t * THREADS];
  __syncthreads();

  for (int i = 0; i < RUN; i++)
    sorted[ranks[(keys[i] >> shift) % DIGITS * THREADS + t]++] = keys[i];
  __syncthreads();
  for (int i = t; i < TILE; i += THREADS)
    out[offsets[(sorted[i] >> shift) % DIGITS] + i] = sorted[i];
}

void problem_run(const Problem *p) {
  int tiles = p->n / TILE;
  unsigned *from = p->in;
  for (int shift = 0; shift < 32; shift += 4) {
    unsigned *to = from == p->spare ? p->out : p->spare;
    count_digits<<<tiles, THREADS>>>(from, shift, p->counts);
    scan_in_place<<<1, THREADS>>>(DIGITS * tiles, p->counts);
    scatter<<<tiles, THREADS>>>(from, shift, p->counts, to);
    from = to;
  }
}
