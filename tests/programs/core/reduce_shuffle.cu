// Tree reduction in shared memory, shuffle reduction, and each shuffle mode with narrow widths.
#include "../common.h"

__global__ void tree_sum(const int *in, int n, int *partial) {
  __shared__ int cell[256];
  int t = threadIdx.x, total = 0;
  for (int i = blockIdx.x * 256 + t; i < n; i += gridDim.x * 256) total += in[i];
  cell[t] = total;
  __syncthreads();
  for (int step = 128; step > 0; step /= 2) {
    if (t < step) cell[t] += cell[t + step];
    __syncthreads();
  }
  if (t == 0) partial[blockIdx.x] = cell[0];
}

template <class T> __device__ T warp_sum(T v) {
  for (int step = 16; step > 0; step /= 2) v += __shfl_down_sync(FULL_MASK, v, step);
  return v;
}

template <class T> __global__ void shuffle_sum(const float *in, int n, T *result) {
  __shared__ T per_warp[32];
  T total = 0;
  for (int i = threadIdx.x; i < n; i += blockDim.x) total += in[i];
  total = warp_sum(total);
  if (threadIdx.x % 32 == 0) per_warp[threadIdx.x / 32] = total;
  __syncthreads();
  if (threadIdx.x >= 32) return;
  total = warp_sum(threadIdx.x < blockDim.x / 32 ? per_warp[threadIdx.x] : T(0));
  if (threadIdx.x == 0) *result = total;
}

__global__ void shuffle_modes(u64 *out) {
  int lane = threadIdx.x, v = lane * lane + 3;
  out[0 * 32 + lane] = __shfl_sync(FULL_MASK, v, lane * 7 + 40);
  out[1 * 32 + lane] = __shfl_sync(FULL_MASK, v, 11, 8);
  out[2 * 32 + lane] = __shfl_up_sync(FULL_MASK, v, 3, 16);
  out[3 * 32 + lane] = __shfl_down_sync(FULL_MASK, v, 2, 4);
  out[4 * 32 + lane] = __shfl_xor_sync(FULL_MASK, v, 21);
  out[5 * 32 + lane] = __shfl_xor_sync(FULL_MASK, v, 9, 8);
  out[6 * 32 + lane] = __shfl_xor_sync(FULL_MASK, u64(v) << 33 | lane, 5);
}

int main() {
  const int n = 50021;
  Buffer<int> ints(random_ints<int>(n, -1000, 1000, 1)), partial(24), total(1);
  Buffer<float> floats(random_floats(n, 2)), float_sum(1);
  Buffer<double> double_sum(1);
  Buffer<u64> modes(7 * 32);
  tree_sum<<<24, 256>>>(ints, n, partial);
  tree_sum<<<1, 256>>>(partial, 24, total);
  shuffle_sum<<<1, 1024>>>(floats, n, float_sum.ptr);
  shuffle_sum<<<1, 160>>>(floats, n, double_sum.ptr);
  shuffle_modes<<<1, 32>>>(modes);
  SYNC();
  print_hash("tree partial sums", partial.host());
  printf("tree total: %d\n", total.host()[0]);
  print_approx("shuffle sum float", float_sum.host()[0]);
  print_approx("shuffle sum double", double_sum.host()[0]);
  print_rows({"idx wrapping", "idx width 8", "up width 16", "down width 4", "xor", "xor width 8",
              "xor 64-bit"},
             modes.host());
}
