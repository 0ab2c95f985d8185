// Each block counts in shared memory, four bytes to a load, and then adds its bins to the result.
#include "problem.h"

constexpr int BLOCKS = 512, THREADS = 256;

__global__ void histogram(int words, const unsigned *in, unsigned *bins) {
  __shared__ unsigned counts[THREADS];
  counts[threadIdx.x] = 0;
  __syncthreads();
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < words; i += blockDim.x * gridDim.x) {
    unsigned word = in[i];
    for (int shift = 0; shift < 32; shift += 8) atomicAdd(&counts[(word >> shift) & 255], 1);
  }
  __syncthreads();
  atomicAdd(&bins[threadIdx.x], counts[threadIdx.x]);
}

void problem_run(const Problem *p) {
  histogram<<<BLOCKS, THREADS>>>(p->n / 4, (unsigned *)p->in, p->bins);
}
