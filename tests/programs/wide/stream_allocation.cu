// Stream-ordered allocation: reuse in a loop, hand-over between streams, an explicit pool, capture.
#include "../common.h"

constexpr int N = 512;
constexpr size_t BYTES = N * sizeof(u32);

__global__ void fill(u32 *v, u32 seed) {
  v[threadIdx.x] = Rng(seed * N + threadIdx.x).next();
}
__global__ void fold(u32 *total, const u32 *v) {
  total[threadIdx.x] = total[threadIdx.x] * 3 + v[N - 1 - threadIdx.x];
}

static void use_temporary(cudaStream_t stream, u32 *total, u32 seed) {
  u32 *temporary;
  CHECK(cudaMallocAsync(&temporary, BYTES * seed, stream));
  fill<<<1, N, 0, stream>>>(temporary, seed);
  fold<<<1, N, 0, stream>>>(total, temporary);
  CHECK(cudaFreeAsync(temporary, stream));
}

int main() {
  Buffer<u32> total(N);
  cudaStream_t first, second;
  cudaEvent_t filled;
  CHECK(cudaStreamCreate(&first));
  CHECK(cudaStreamCreate(&second));
  CHECK(cudaEventCreate(&filled));

  for (u32 seed = 1; seed <= 10; seed++) use_temporary(first, total, seed);
  SYNC();
  print_hash("default pool", total.host());

  cudaMemPoolProps properties = {};
  properties.allocType = cudaMemAllocationTypePinned;
  properties.location.type = cudaMemLocationTypeDevice;
  cudaMemPool_t pool;
  uint64_t threshold = 1 << 24, read_back, used;
  CHECK(cudaMemPoolCreate(&pool, &properties));
  CHECK(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &threshold));
  CHECK(cudaMemPoolGetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &read_back));
  printf("release threshold: %llu\n", u64(read_back));

  u32 *passed;
  CHECK(cudaMallocFromPoolAsync(&passed, BYTES, pool, first));
  fill<<<1, N, 0, first>>>(passed, 99);
  CHECK(cudaEventRecord(filled, first));
  CHECK(cudaMemPoolGetAttribute(pool, cudaMemPoolAttrUsedMemCurrent, &used));
  printf("pool usage covers the allocation: %d\n", used >= BYTES);
  CHECK(cudaStreamWaitEvent(second, filled));
  fold<<<1, N, 0, second>>>(total, passed);
  CHECK(cudaFreeAsync(passed, second));
  SYNC();
  print_hash("freed on another stream", total.host());
  CHECK(cudaMemPoolGetAttribute(pool, cudaMemPoolAttrUsedMemCurrent, &used));
  printf("pool usage after the free: %llu\n", u64(used));
  CHECK(cudaMemPoolTrimTo(pool, 0));
  CHECK(cudaMemPoolDestroy(pool));

  cudaGraph_t graph;
  cudaGraphExec_t exec;
  CHECK(cudaStreamBeginCapture(first, cudaStreamCaptureModeGlobal));
  use_temporary(first, total, 20);
  CHECK(cudaStreamEndCapture(first, &graph));
  CHECK(cudaGraphInstantiate(&exec, graph));
  for (int i = 0; i < 2; i++) CHECK(cudaGraphLaunch(exec, first));
  SYNC();
  print_hash("allocation inside a graph", total.host());

  CHECK(cudaGraphExecDestroy(exec));
  CHECK(cudaGraphDestroy(graph));
  CHECK(cudaEventDestroy(filled));
  CHECK(cudaStreamDestroy(first));
  CHECK(cudaStreamDestroy(second));
}
