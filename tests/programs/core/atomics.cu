// Every atomic operation and type, on global and shared memory, with order-independent results.
#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include "../common.h"

struct Cells {
  int add, sub, lo, hi, exch, exch_seen, cas, scoped;
  u32 uadd, ulo, uhi, inc, dec, band, bor, bxor, tickets;
  u64 add64, ulo64, uhi64, and64, or64, xor64, cas64, exch64, exch64_seen;
  i64 lo64, hi64;
  float addf, exchf, exchf_seen;
  double addd;
  unsigned short cas16;
  __half addh;
  __half2 addh2;
  __nv_bfloat16 addb;
  __nv_bfloat162 addb2;
};

template <class T> __device__ void add_by_cas(T *cell, T amount) {
  T guess = 0, seen;
  while ((seen = atomicCAS(cell, guess, T(guess + amount))) != guess) guess = seen;
}

__device__ __forceinline__ void hammer(Cells *c, int id) {
  Rng rng(id);
  u32 r = rng.next();
  u64 wide = u64(r) << 32 | rng.next();
  atomicAdd(&c->add, id - 70), atomicSub(&c->sub, id), atomicMin(&c->lo, int(r)),
      atomicMax(&c->hi, int(r));
  atomicAdd(&c->uadd, r), atomicMin(&c->ulo, r), atomicMax(&c->uhi, r);
  atomicInc(&c->inc, 36), atomicDec(&c->dec, 22);
  atomicAnd(&c->band, ~(1u << id % 19)), atomicOr(&c->bor, 1u << id % 23), atomicXor(&c->bxor, r);
  atomicAdd(&c->add64, wide), atomicMin(&c->ulo64, wide), atomicMax(&c->uhi64, wide);
  atomicMin(&c->lo64, i64(wide)), atomicMax(&c->hi64, i64(wide));
  atomicAnd(&c->and64, ~(1ull << id % 41)), atomicOr(&c->or64, 1ull << id % 47),
      atomicXor(&c->xor64, wide);
  // Each value stored by an exchange is either seen by exactly one thread or left in the cell.
  atomicAdd(&c->exch_seen, atomicExch(&c->exch, id));
  atomicAdd(&c->exch64_seen, atomicExch(&c->exch64, wide));
  atomicAdd(&c->exchf_seen, atomicExch(&c->exchf, float(id)));
  add_by_cas(&c->cas, id), add_by_cas(&c->cas64, wide), add_by_cas(&c->cas16, (unsigned short)r);
  // Every partial sum below is exactly representable.
  atomicAdd(&c->addf, id * 0.25f), atomicAdd(&c->addd, id * 0.125);
  atomicAdd(&c->addh, __int2half_rn(id % 5)), atomicAdd(&c->addh2, __floats2half2_rn(1, -2));
  atomicAdd(&c->addb, __int2bfloat16_rn(id % 2)),
      atomicAdd(&c->addb2, __floats2bfloat162_rn(1, -0.5f));
  u32 ticket = atomicAdd_system(&c->scoped, 1);
  atomicAdd(&c->tickets, ticket * ticket);
}

__global__ void on_global(Cells *c) {
  hammer(c, blockIdx.x * blockDim.x + threadIdx.x);
}

__global__ void on_shared(Cells *c, int *block_scoped) {
  __shared__ Cells local;
  if (threadIdx.x == 0) local = *c;
  __syncthreads();
  hammer(&local, threadIdx.x);
  atomicAdd_block(block_scoped, 3);
  __syncthreads();
  if (threadIdx.x == 0) *c = local;
}

static void report(const char *space, const Cells &c) {
  printf("%s int add/sub/min/max: %d %d %d %d\n", space, c.add, c.sub, c.lo, c.hi);
  printf("%s unsigned add/min/max/inc/dec: %u %u %u %u %u\n", space, c.uadd, c.ulo, c.uhi, c.inc,
         c.dec);
  printf("%s and/or/xor: %08x %08x %08x\n", space, c.band, c.bor, c.bxor);
  printf("%s 64-bit add/umin/umax/min/max: %llu %llu %llu %lld %lld\n", space, c.add64, c.ulo64,
         c.uhi64, c.lo64, c.hi64);
  printf("%s 64-bit and/or/xor: %016llx %016llx %016llx\n", space, c.and64, c.or64, c.xor64);
  printf("%s exchange int/64/float: %d %llu %.0f\n", space, c.exch + c.exch_seen,
         c.exch64 + c.exch64_seen, c.exchf + c.exchf_seen);
  printf("%s cas 16/32/64: %u %d %llu\n", space, c.cas16, c.cas, c.cas64);
  printf("%s float/double add: %.2f %.3f\n", space, c.addf, c.addd);
  printf("%s half/half2 add: %.1f %.1f %.1f\n", space, float(c.addh), float(c.addh2.x),
         float(c.addh2.y));
  printf("%s bfloat16/bfloat162 add: %.1f %.1f %.1f\n", space, float(c.addb), float(c.addb2.x),
         float(c.addb2.y));
  printf("%s returned values: %d %u\n", space, c.scoped, c.tickets);
}

int main() {
  std::vector<Cells> start(1);
  memset((void *)start.data(), 0, sizeof(Cells));
  start[0].ulo = start[0].band = ~0u;
  start[0].ulo64 = start[0].and64 = ~0ull;
  Buffer<Cells> global(start), shared(start);
  Buffer<int> block_scoped(1);
  on_global<<<5, 50>>>(global);
  on_shared<<<1, 200>>>(shared, block_scoped);
  SYNC();
  report("global", global.host()[0]);
  report("shared", shared.host()[0]);
  printf("block scope add: %d\n", block_scoped.host()[0]);
}
