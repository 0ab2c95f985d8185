// Device malloc, free, new and delete across launches, heap exhaustion, and a failing assert.
// check: skip (it makes errors on purpose)
#include <cassert>

#include "../common.h"

constexpr int N = 64;

struct Node {
  u32 value;
  Node *next;
};

__device__ Node *lists[N];

__global__ void build() {
  Node *head = nullptr;
  for (u32 i = 0; i <= threadIdx.x % 7; i++) {
    head = new Node{threadIdx.x * 10 + i, head};
    assert(head != nullptr);
  }
  lists[threadIdx.x] = head;
}

__global__ void consume(u32 *out) {
  u32 h = 0;
  for (Node *node = lists[N - 1 - threadIdx.x]; node;) {
    Node *next = node->next;
    h = h * 31 + node->value;
    delete node;
    node = next;
  }
  out[threadIdx.x] = h;
}

__global__ void block_scratch(u32 *out) {
  __shared__ u32 *scratch;
  if (threadIdx.x == 0) scratch = static_cast<u32 *>(malloc(blockDim.x * sizeof(u32)));
  __syncthreads();
  scratch[threadIdx.x] = threadIdx.x * threadIdx.x + blockIdx.x;
  __syncthreads();
  out[blockIdx.x * blockDim.x + threadIdx.x] =
      scratch[blockDim.x - 1 - threadIdx.x] + uintptr_t(scratch) % 16;
  __syncthreads();
  if (threadIdx.x == 0) free(scratch);
}

__global__ void request(size_t bytes) {
  lists[0] = static_cast<Node *>(malloc(bytes));
}

__global__ void require_below(u32 limit) {
  assert(threadIdx.x < limit);
}

int main() {
  size_t heap;
  CHECK(cudaDeviceSetLimit(cudaLimitMallocHeapSize, 16 << 20));
  CHECK(cudaDeviceGetLimit(&heap, cudaLimitMallocHeapSize));
  printf("heap limit: %zu\n", heap);

  Buffer<u32> out(N);
  build<<<1, N>>>();
  consume<<<1, N>>>(out);
  SYNC();
  print_hash("lists across launches", out.host());
  block_scratch<<<2, N / 2>>>(out);
  SYNC();
  print_hash("per-block scratch", out.host());

  Node *result;
  request<<<1, 1>>>(size_t(1) << 30);
  CHECK(cudaMemcpyFromSymbol(&result, lists, sizeof result));
  printf("request above the limit gives null: %d\n", result == nullptr);

  require_below<<<1, 8>>>(8);
  printf("assert that holds: %s\n", cudaGetErrorName(cudaDeviceSynchronize()));
  require_below<<<1, 8>>>(7);
  printf("assert that fails: %s\n", cudaGetErrorName(cudaDeviceSynchronize()));
  printf("next call: %s\n", cudaGetErrorName(cudaMemset(out, 0, out.bytes())));
}
