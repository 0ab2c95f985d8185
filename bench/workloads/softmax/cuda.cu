// One block for each row, with shuffles to find the row's maximum and sum.
#include "problem.h"

constexpr int THREADS = 256;

template <class Combine> __device__ float block_reduce(float value, Combine combine) {
  __shared__ float warps[THREADS / 32];
  for (int offset = 16; offset > 0; offset /= 2)
    value = combine(value, __shfl_xor_sync(~0u, value, offset));
  if (threadIdx.x % 32 == 0) warps[threadIdx.x / 32] = value;
  __syncthreads();
  value = warps[0];
  for (int i = 1; i < THREADS / 32; i++) value = combine(value, warps[i]);
  return value;
}

__global__ void softmax(int columns, const float *in, float *out) {
  in += blockIdx.x * columns;
  out += blockIdx.x * columns;
  float top = -INFINITY, sum = 0;
  for (int i = threadIdx.x; i < columns; i += THREADS) top = fmaxf(top, in[i]);
  top = block_reduce(top, [](float a, float b) { return fmaxf(a, b); });
  for (int i = threadIdx.x; i < columns; i += THREADS) sum += out[i] = expf(in[i] - top);
  float scale = 1 / block_reduce(sum, [](float a, float b) { return a + b; });
  for (int i = threadIdx.x; i < columns; i += THREADS) out[i] *= scale;
}

void problem_run(const Problem *p) {
  softmax<<<p->rows, THREADS>>>(p->columns, p->in, p->out);
}
