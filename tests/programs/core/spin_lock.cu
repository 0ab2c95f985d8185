// Locks and hand-offs contended within one warp, which need independent thread scheduling.
#include "../common.h"

struct Account {
  int lock, entries, total;
};

__device__ void deposit(Account *account, int amount) {
  while (atomicCAS(&account->lock, 0, 1) != 0) {
  }
  __threadfence();
  volatile Account *held = account;
  held->entries = held->entries + 1;
  held->total = held->total + amount;
  __threadfence();
  atomicExch(&account->lock, 0);
}

__global__ void global_lock(Account *account) {
  for (int round = 0; round < 2; round++) deposit(account, blockIdx.x * 100 + threadIdx.x + round);
}

__global__ void shared_lock(Account *result) {
  __shared__ Account account;
  if (threadIdx.x == 0) account = Account{0, 0, 0};
  __syncthreads();
  deposit(&account, threadIdx.x * threadIdx.x);
  __syncthreads();
  if (threadIdx.x == 0) *result = account;
}

// Lanes take turns in a scrambled order, each spinning until the one before it has finished.
__global__ void relay(int *turn, volatile u32 *value) {
  int mine = (threadIdx.x * 13 + 31) % 32;
  while (atomicAdd(turn, 0) != mine) __nanosleep(20);
  __threadfence();
  *value = *value * 31 + threadIdx.x;
  __threadfence();
  atomicAdd(turn, 1);
}

static void report(const char *label, const Buffer<Account> &buffer) {
  Account a = buffer.host()[0];
  printf("%s: lock %d, entries %d, total %d\n", label, a.lock, a.entries, a.total);
}

int main() {
  Buffer<Account> one_warp(1), blocks(1), shared(1);
  Buffer<int> turn(1);
  Buffer<u32> value(1);
  global_lock<<<1, 32>>>(one_warp);
  global_lock<<<3, 40>>>(blocks);
  shared_lock<<<1, 64>>>(shared);
  relay<<<1, 32>>>(turn, value);
  SYNC();
  report("one warp", one_warp);
  report("three blocks", blocks);
  report("shared memory", shared);
  printf("relay: turns %d, value %08x\n", turn.host()[0], value.host()[0]);
}
