// Prefix sums within a block, for the scan and the radix sort.
constexpr int THREADS = 256;

__device__ unsigned warp_inclusive_scan(unsigned value) {
  for (int offset = 1; offset < 32; offset *= 2) {
    unsigned below = __shfl_up_sync(~0u, value, offset);
    if (threadIdx.x % 32 >= offset) value += below;
  }
  return value;
}

// The sum of the values of the threads before this one; `total` gets that of all threads.
__device__ unsigned block_scan(unsigned value, unsigned *total) {
  __shared__ unsigned warps[32];
  int lane = threadIdx.x % 32, warp = threadIdx.x / 32;
  unsigned sum = warp_inclusive_scan(value);
  if (lane == 31) warps[warp] = sum;
  __syncthreads();
  if (warp == 0) warps[lane] = warp_inclusive_scan(lane < THREADS / 32 ? warps[lane] : 0);
  __syncthreads();
  *total = warps[THREADS / 32 - 1];
  return sum - value + (warp > 0 ? warps[warp - 1] : 0);
}

// One block scans a short array, whose length is a multiple of THREADS.
__global__ void scan_in_place(int n, unsigned *data) {
  unsigned carry = 0, total;
  for (int start = 0; start < n; start += THREADS) {
    data[start + threadIdx.x] = carry + block_scan(data[start + threadIdx.x], &total);
    carry += total;
    __syncthreads();
  }
}
