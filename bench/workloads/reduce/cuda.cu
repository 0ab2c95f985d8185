// A grid-stride loop, then shuffles within each warp and across warps; a second launch adds the
// blocks' sums.
#include "problem.h"

constexpr int THREADS = 256;

__device__ float warp_sum(float value) {
  for (int offset = 16; offset > 0; offset /= 2) value += __shfl_down_sync(~0u, value, offset);
  return value;
}

__global__ void reduce(int n, const float *in, float *out) {
  __shared__ float warps[THREADS / 32];
  float sum = 0;
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += blockDim.x * gridDim.x)
    sum += in[i];
  sum = warp_sum(sum);
  if (threadIdx.x % 32 == 0) warps[threadIdx.x / 32] = sum;
  __syncthreads();
  if (threadIdx.x < 32) {
    sum = warp_sum(threadIdx.x < THREADS / 32 ? warps[threadIdx.x] : 0);
    if (threadIdx.x == 0) out[blockIdx.x] = sum;
  }
}

void problem_run(const Problem *p) {
  reduce<<<PARTS, THREADS>>>(p->n, p->in, p->parts);
  reduce<<<1, THREADS>>>(PARTS, p->parts, p->sum);
}
