// Dynamic shared memory: carved into types, next to static arrays, and above 48 KB by opt-in.
#include "../common.h"

extern __shared__ __align__(16) unsigned char arena[];

__global__ void carved(u64 *out) {
  __shared__ int fixed[100];
  int n = blockDim.x, t = threadIdx.x;
  u64 *longs = reinterpret_cast<u64 *>(arena);
  short *shorts = reinterpret_cast<short *>(longs + n);
  unsigned char *bytes = reinterpret_cast<unsigned char *>(shorts + n);
  fixed[t] = t * 3 + blockIdx.x;
  longs[t] = u64(t) << 40;
  shorts[t] = short(-t);
  bytes[t] = t * 5;
  __syncthreads();
  out[blockIdx.x * n + t] =
      longs[n - 1 - t] + shorts[(t + 1) % n] * 1000 + bytes[(t + 7) % n] + fixed[(t + 50) % n];
}

__global__ void large(int words, u32 *out) {
  u32 *cell = reinterpret_cast<u32 *>(arena);
  for (int i = threadIdx.x; i < words; i += blockDim.x) cell[i] = i * 2654435761u + blockIdx.x;
  __syncthreads();
  u32 size, h = 0;
  asm("mov.u32 %0, %%dynamic_smem_size;" : "=r"(size));
  for (int i = threadIdx.x; i < words; i += blockDim.x) h = h * 31 + cell[words - 1 - i];
  out[blockIdx.x * blockDim.x + threadIdx.x] = h + size;
}

static void run_large(const char *label, int kilobytes) {
  Buffer<u32> out(3 * 256);
  large<<<3, 256, kilobytes * 1024>>>(kilobytes * 256, out);
  cudaError_t status = cudaGetLastError();
  CHECK(cudaDeviceSynchronize());
  printf("%s, %d KB: %s\n", label, kilobytes, cudaGetErrorName(status));
  if (status == cudaSuccess) print_hash("  contents", out.host());
}

int main() {
  Buffer<u64> out(400);
  carved<<<4, 100, 100 * (sizeof(u64) + sizeof(short) + 1)>>>(out);
  SYNC();
  print_hash("carved", out.host());

  run_large("default limit", 48);
  run_large("default limit", 49);
  CHECK(cudaFuncSetAttribute(large, cudaFuncAttributeMaxDynamicSharedMemorySize, 96 * 1024));
  cudaFuncAttributes attributes;
  CHECK(cudaFuncGetAttributes(&attributes, large));
  printf("limit after opt-in: %d\n", attributes.maxDynamicSharedSizeBytes);
  run_large("opted in", 96);
  run_large("opted in", 97);
}
