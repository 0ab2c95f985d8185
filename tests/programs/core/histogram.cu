// Histograms with global atomics, per-block shared atomics, and packed 16-bit counters.
#include "../common.h"

__global__ void in_global(const unsigned char *data, int n, u32 *bins) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) atomicAdd(&bins[data[i]], 1);
}

__global__ void in_shared(const unsigned char *data, int n, u32 *bins) {
  __shared__ u32 local[256];
  for (int b = threadIdx.x; b < 256; b += blockDim.x) local[b] = 0;
  __syncthreads();
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x)
    atomicAdd(&local[data[i]], 1);
  __syncthreads();
  for (int b = threadIdx.x; b < 256; b += blockDim.x)
    if (local[b]) atomicAdd(&bins[b], local[b]);
}

__global__ void packed(const uchar4 *data, int quads, u32 *bins) {
  __shared__ u32 pairs[128];
  int t = threadIdx.x;
  pairs[t] = 0;
  __syncthreads();
  for (int i = blockIdx.x * 128 + t; i < quads; i += gridDim.x * 128) {
    uchar4 q = data[i];
    unsigned char values[] = {q.x, q.y, q.z, q.w};
    for (unsigned char v : values) atomicAdd(&pairs[v / 2], 1u << (v % 2 * 16));
  }
  __syncthreads();
  atomicAdd(&bins[2 * t], pairs[t] & 0xffff);
  atomicAdd(&bins[2 * t + 1], pairs[t] >> 16);
}

int main() {
  const int n = 200000;
  auto bytes = random_ints<unsigned char>(n, 0, 255, 1);
  for (int i = 0; i < n; i += 3) bytes[i] = 42; // one heavily contended bin
  std::vector<u32> expected(256);
  for (unsigned char v : bytes) expected[v]++;

  Buffer<unsigned char> data(bytes);
  Buffer<u32> a(256), b(256), c(256);
  in_global<<<(n + 255) / 256, 256>>>(data, n, a);
  in_shared<<<30, 200>>>(data, n, b);
  packed<<<16, 128>>>((const uchar4 *)data.ptr, n / 4, c);
  SYNC();
  print_hash("host", expected);
  print_hash("global atomics", a.host());
  print_hash("shared atomics", b.host());
  print_hash("packed counters", c.host());
  printf("hot bin: %u\n", b.host()[42]);
}
