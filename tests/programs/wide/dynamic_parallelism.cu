// Kernels launching kernels: recursion, fire-and-forget, tail launch, ordering in a device stream.
// flags: -rdc=true -lcudadevrt
#include "../common.h"

constexpr int N = 512;

__global__ void subdivide(u32 *out, int count, u32 path, int *launches) {
  if (threadIdx.x == 0) atomicAdd(launches, 1);
  if (count <= 32) {
    out[threadIdx.x] = path * 100 + threadIdx.x;
  } else if (threadIdx.x < 2) {
    int half = count / 2;
    subdivide<<<1, 32, 0, cudaStreamFireAndForget>>>(out + threadIdx.x * half, half,
                                                     path * 2 + threadIdx.x, launches);
  }
}

__global__ void step(u32 *v, u32 k) {
  v[threadIdx.x] = v[threadIdx.x] * k + threadIdx.x;
}

__global__ void add_up(const u32 *v, u32 *total) {
  atomicAdd(total, v[blockIdx.x * blockDim.x + threadIdx.x]);
}

// Children see what the block wrote before the launch; the tail launch sees what the children
// wrote.
__global__ void parent(u32 *v, u32 *total, int *errors) {
  v[threadIdx.x] = threadIdx.x ^ 0x55;
  __syncthreads();
  if (threadIdx.x != 0) return;
  cudaStream_t stream;
  *errors += cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking) != cudaSuccess;
  for (u32 k = 3; k <= 7; k += 2) step<<<1, N, 0, stream>>>(v, k);
  *errors += cudaStreamDestroy(stream) != cudaSuccess;
  add_up<<<N / 64, 64, 0, cudaStreamTailLaunch>>>(v, total);
  *errors += cudaGetLastError() != cudaSuccess;
}

// Each thread launches a grid of its own size.
__global__ void fan_out(u32 *v) {
  step<<<1, 1 + threadIdx.x * 8>>>(v + threadIdx.x * 64, 9);
}

int main() {
  Buffer<u32> leaves(N), chain(N), total(1);
  Buffer<int> launches(1), errors(1);
  subdivide<<<1, 32>>>(leaves, N, 1, launches);
  parent<<<1, N>>>(chain, total, errors);
  SYNC();
  print_hash("recursive leaves", leaves.host());
  printf("recursive launches: %d\n", launches.host()[0]);
  print_hash("device stream order", chain.host());
  printf("tail launch total: %u, host total: %u\n", total.host()[0], sum_of<u32>(chain.host()));
  printf("device-side errors: %d\n", errors.host()[0]);
  fan_out<<<1, 8>>>(leaves);
  SYNC();
  print_hash("one child per thread", leaves.host());
}
