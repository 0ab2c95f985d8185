// The runtime as kernels call it: events, copies, fills, allocation, errors, queries, long chains
// of tail launches; and the corners of printf.
// flags: -rdc=true -lcudadevrt
#include "../common.h"

constexpr int N = 256;

__global__ void step(u32 *v, u32 k) {
  v[threadIdx.x] = v[threadIdx.x] * k + threadIdx.x;
}

__global__ void combine(u32 *to, const u32 *from) {
  to[threadIdx.x] += 3 * from[N - 1 - threadIdx.x];
}

__global__ void two_streams(u32 *a, u32 *b) {
  cudaStream_t first, second;
  cudaEvent_t ready;
  cudaStreamCreateWithFlags(&first, cudaStreamNonBlocking);
  cudaStreamCreateWithFlags(&second, cudaStreamNonBlocking);
  cudaEventCreateWithFlags(&ready, cudaEventDisableTiming);
  for (u32 k = 3; k < 40; k += 2) step<<<1, N, 0, first>>>(a, k);
  cudaEventRecord(ready, first);
  step<<<1, N, 0, second>>>(b, 5);
  cudaStreamWaitEvent(second, ready, 0);
  combine<<<1, N, 0, second>>>(b, a);
  cudaEventDestroy(ready);
  cudaStreamDestroy(first);
  cudaStreamDestroy(second);
}

__global__ void release(u32 *v) {
  printf("cudaFree: %d\n", cudaFree(v));
}

__global__ void transfers(u32 *a, u32 *b) {
  u32 *temporary;
  printf("cudaMalloc: %d\n", cudaMalloc(&temporary, N * sizeof(u32)));
  cudaMemsetAsync(temporary, 0, N * sizeof(u32));
  step<<<1, N>>>(temporary, 3);
  cudaMemcpyAsync(a, temporary, N * sizeof(u32), cudaMemcpyDeviceToDevice);
  cudaMemset2DAsync(a, 64, 0, 10, 5);
  cudaMemcpy2DAsync(b, 32, a, 64, 20, 7, cudaMemcpyDeviceToDevice);
  cudaMemset3DAsync(cudaPitchedPtr{b + 64, 16, 16, 4}, 0, cudaExtent{5, 3, 2});
  cudaMemcpy3DParms box = {};
  box.srcPtr = {a, 32, 32, 4};
  box.srcPos = {4, 1, 1};
  box.dstPtr = {b + 128, 16, 16, 8};
  box.dstPos = {0, 2, 0};
  box.extent = {12, 3, 2};
  box.kind = cudaMemcpyDeviceToDevice;
  cudaMemcpy3DAsync(&box);
  release<<<1, 1, 0, cudaStreamTailLaunch>>>(temporary);
}

__global__ void count_down(u32 *v, int left) {
  *v = *v * 31 + left;
  if (left) count_down<<<1, 1, 0, cudaStreamTailLaunch>>>(v, left - 1);
}

__global__ void __launch_bounds__(128) with_shared(u32 *v) {
  __shared__ u32 cells[1000];
  cells[threadIdx.x] = *v;
  __syncthreads();
  *v = cells[*v];
}

__global__ void errors_and_queries(u32 *v) {
  step<<<1, 2000>>>(v, 1);
  printf("too many threads: %d", cudaPeekAtLastError());
  printf(", again %d", cudaGetLastError());
  printf(", then %d\n", cudaGetLastError());
  step<<<0, 1>>>(v, 1);
  cudaError_t error = cudaGetLastError();
  printf("no blocks: %s: %s\n", cudaGetErrorName(error), cudaGetErrorString(error));
  void *huge;
  printf("too much memory: %d\n", cudaMalloc(&huge, size_t(1) << 32));

  int device = -1, count = 0, warp = 0, processors = 0, blocks = 0;
  size_t heap = 0;
  cudaFuncAttributes attributes;
  cudaGetDevice(&device);
  cudaGetDeviceCount(&count);
  cudaDeviceGetAttribute(&warp, cudaDevAttrWarpSize, device);
  cudaDeviceGetAttribute(&processors, cudaDevAttrMultiProcessorCount, device);
  cudaDeviceGetLimit(&heap, cudaLimitMallocHeapSize);
  cudaFuncGetAttributes(&attributes, (const void *)with_shared);
  cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, (const void *)with_shared, 128, 20000);
  printf("device %d of %d, warp %d, processors %d, heap %llu\n", device, count, warp, processors,
         u64(heap));
  printf("shared %d, threads %d, blocks %d\n", int(attributes.sharedSizeBytes),
         attributes.maxThreadsPerBlock, blocks);
}

__global__ void print_corners(const char *none) {
  printf("pointers: %p %p [%12p]\n", (void *)0x1234, none, (void *)0xabc);
  printf("no string: %s\n", none);
  printf("short and long: %hd %hx %ld %#llo %#.0f %+.0e\n", 70000, -1, -5L, 8ULL, 2.0, 25.0);
  printf("returns: %d %d\n", printf("none\n"), printf("100%% of %d\n", 1));
}

int main() {
  Buffer<u32> a(random_ints<u32>(N, 0, 999, 1)), b(random_ints<u32>(N, 0, 999, 2)), chain(1);
  two_streams<<<1, 1>>>(a, b);
  SYNC();
  print_hash("after an event", b.host());
  transfers<<<1, 1>>>(a, b);
  SYNC();
  print_hash("copies and fills", a.host());
  print_hash("rows and boxes", b.host());
  count_down<<<1, 1>>>(chain, 1000);
  SYNC();
  printf("chain of tail launches: %08x\n", chain.host()[0]);
  errors_and_queries<<<1, 1>>>(a);
  SYNC();
  print_corners<<<1, 1>>>(nullptr);
  SYNC();
}
