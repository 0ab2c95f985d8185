// Blocks waiting on each other's flags: a decoupled look-back scan and a last-block reduction.
#include "../common.h"

constexpr int TILE = 128, TILES = 100, N = TILE * TILES;
enum : u64 { EMPTY = 0, AGGREGATE = 1, PREFIX = 2 }; // upper half of a status word

__global__ void scan(const u32 *in, u32 *out, u32 *next_tile, u64 *status) {
  __shared__ u32 cell[TILE], tile, before;
  int t = threadIdx.x;
  // Tiles are handed out in starting order, so a block only waits for blocks that are running.
  if (t == 0) tile = atomicAdd(next_tile, 1);
  __syncthreads();
  cell[t] = in[tile * TILE + t];
  for (int d = 1; d < TILE; d *= 2) {
    __syncthreads();
    u32 below = t >= d ? cell[t - d] : 0;
    __syncthreads();
    cell[t] += below;
  }
  if (t == TILE - 1) {
    atomicExch(&status[tile], AGGREGATE << 32 | cell[t]);
    u32 sum = 0;
    for (int other = int(tile) - 1; other >= 0; other--) {
      u64 word;
      do word = *(volatile u64 *)&status[other];
      while (word >> 32 == EMPTY);
      sum += u32(word);
      if (word >> 32 == PREFIX) break;
    }
    atomicExch(&status[tile], PREFIX << 32 | (sum + cell[t]));
    before = sum;
  }
  __syncthreads();
  out[tile * TILE + t] = before + cell[t];
}

__global__ void last_block_sums(const u32 *in, volatile u32 *partial, u32 *finished, u32 *total) {
  u32 sum = 0;
  for (int i = 0; i < TILE; i++) sum += in[blockIdx.x * TILE + i];
  partial[blockIdx.x] = sum;
  __threadfence();
  if (atomicInc(finished, TILES - 1) != TILES - 1) return;
  __threadfence();
  sum = 0;
  for (int b = 0; b < TILES; b++) sum += partial[b];
  *total = sum;
}

int main() {
  auto values = random_ints<u32>(N, 0, 999, 1);
  Buffer<u32> in(values), out(N), next_tile(1), partial(TILES), finished(1), total(1);
  Buffer<u64> status(TILES);
  scan<<<TILES, TILE>>>(in, out, next_tile, status);
  last_block_sums<<<TILES, 1>>>(in, partial, finished, total);
  SYNC();
  auto result = out.host();
  u32 running = 0, wrong = 0;
  for (int i = 0; i < N; i++) wrong += result[i] != (running += values[i]);
  print_hash("inclusive scan", result);
  print_hash("final status words", status.host());
  printf("scan last: %u, mismatches: %u\n", result.back(), wrong);
  printf("last-block total: %u, counter: %u\n", total.host()[0], finished.host()[0]);
}
