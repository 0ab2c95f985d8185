// Vote, ballot, match and redux under full and partial member masks.
#include "../common.h"

constexpr int OPS = 14;

__device__ void collectives(u32 mask, int v, u32 *out) {
  int same;
  out[0 * 32] = __ballot_sync(mask, v > 0);
  out[1 * 32] = __all_sync(mask, v > -45) != 0;
  out[2 * 32] = __any_sync(mask, v > 45) != 0;
  out[3 * 32] = __uni_sync(mask, v > -45) != 0;
  out[4 * 32] = __match_any_sync(mask, v & 3);
  out[5 * 32] = __match_any_sync(mask, u64(v & 1) << 40 | 7);
  u32 agreeing = __match_all_sync(mask, threadIdx.x / 16, &same);
  out[6 * 32] = agreeing + (same != 0);
  out[7 * 32] = __reduce_add_sync(mask, v);
  out[8 * 32] = __reduce_min_sync(mask, v) * 1000 + __reduce_max_sync(mask, v);
  out[9 * 32] = __reduce_min_sync(mask, u32(v)) * 1000 + __reduce_max_sync(mask, u32(v));
  out[10 * 32] = __reduce_and_sync(mask, u32(v) | 0x15);
  out[11 * 32] = __reduce_or_sync(mask, u32(v) & 0x3a);
  out[12 * 32] = __reduce_xor_sync(mask, u32(v));
  out[13 * 32] = __shfl_sync(mask, v, 31 - __clz(mask));
}

// Only the lanes of the mask take part.
__global__ void one_group(u32 mask, const int *values, u32 *out) {
  if (mask >> threadIdx.x & 1) collectives(mask, values[threadIdx.x], out + threadIdx.x);
}

// The warp splits by key and each part works under its own mask.
__global__ void many_groups(const int *values, u32 *out) {
  u32 peers = __match_any_sync(FULL_MASK, threadIdx.x % 3);
  collectives(peers, values[threadIdx.x], out + threadIdx.x);
}

static void report(const Buffer<u32> &out) {
  SYNC();
  print_rows({"  ballot", "  all", "  any", "  uni", "  match_any", "  match_any 64-bit",
              "  match_all", "  redux add", "  redux min/max", "  redux unsigned min/max",
              "  redux and", "  redux or", "  redux xor", "  shuffle"},
             out.host());
}

int main() {
  Buffer<int> values(random_ints<int>(32, -50, 50, 1));
  for (u32 mask : {FULL_MASK, 0x0000ffffu, 0xa5a50f10u, 0x80000000u}) {
    Buffer<u32> out(OPS * 32);
    printf("mask %08x\n", mask);
    one_group<<<1, 32>>>(mask, values, out);
    report(out);
  }
  Buffer<u32> out(OPS * 32);
  printf("three interleaved groups\n");
  many_groups<<<1, 32>>>(values, out);
  report(out);
}
