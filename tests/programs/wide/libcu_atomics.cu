// libcu++ atomics: scopes and orders, atomic_ref, narrow types, release/acquire hand-off, a
// semaphore.
#include <cuda/atomic>
#include <cuda/semaphore>

#include "../common.h"

template <class T> using DeviceRef = cuda::atomic_ref<T, cuda::thread_scope_device>;

struct Totals {
  u64 product;
  double real;
  int lowest, highest, blocks, guarded, message, ready, received;
  unsigned short narrow[2];
};

__device__ cuda::atomic<int, cuda::thread_scope_system> visits{5};
__device__ cuda::binary_semaphore<cuda::thread_scope_device> door{1};

__global__ void accumulate(Totals *t) {
  __shared__ int in_block;
  int id = blockIdx.x * blockDim.x + threadIdx.x;
  if (threadIdx.x == 0) in_block = 0;
  __syncthreads();
  cuda::atomic_ref<int, cuda::thread_scope_block>(in_block).fetch_add(id,
                                                                      cuda::memory_order_relaxed);
  visits++;
  DeviceRef<int>(t->lowest).fetch_min(50 - id * 37 % 101);
  DeviceRef<int>(t->highest).fetch_max(id * 37 % 101, cuda::memory_order_acq_rel);
  DeviceRef<double>(t->real).fetch_add(id * 0.5);
  DeviceRef<unsigned short>(t->narrow[id % 2]).fetch_add(id * 11);

  DeviceRef<u64> product(t->product);
  u64 seen = product.load(cuda::memory_order_relaxed);
  while (!product.compare_exchange_weak(seen, seen * (2 * id + 1))) {
  }
  __syncthreads();
  if (threadIdx.x == 0) {
    DeviceRef<int>(t->blocks).fetch_xor(in_block);
    door.acquire();
    t->guarded += blockIdx.x + 1;
    door.release();
  }
}

__global__ void hand_off(Totals *t) {
  DeviceRef<int> ready(t->ready);
  if (threadIdx.x == 40) {
    t->message = 1000 + visits.load();
    ready.store(1, cuda::memory_order_release);
    ready.notify_all();
  } else if (threadIdx.x == 0) {
    ready.wait(0, cuda::memory_order_acquire);
    t->received = t->message;
  }
}

int main() {
  Buffer<Totals> totals(std::vector<Totals>{Totals{1}});
  accumulate<<<4, 48>>>(totals);
  hand_off<<<1, 64>>>(totals);
  SYNC();
  Totals t = totals.host()[0];
  printf("min/max: %d %d\n", t.lowest, t.highest);
  printf("double add: %.1f\n", t.real);
  printf("16-bit add: %u %u\n", t.narrow[0], t.narrow[1]);
  printf("compare-exchange product: %016llx\n", t.product);
  printf("block scope: %d\n", t.blocks);
  printf("semaphore: %d\n", t.guarded);
  printf("release/acquire: %d\n", t.received);
}
