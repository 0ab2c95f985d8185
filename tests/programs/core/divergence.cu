// Divergent loops with break, continue, goto and switch; early return before counting barriers.
#include "../common.h"

constexpr int THREADS = 150, BLOCKS = 4, N = THREADS * BLOCKS;

__global__ void loops(u32 *out) {
  u32 id = blockIdx.x * THREADS + threadIdx.x;
  u32 x = id + 1, odd_steps = 0;
  for (int step = 0; step < 90; step++) {
    if (x == 1) break;
    if (x % 2 == 0) {
      x /= 2;
      continue;
    }
    x = 3 * x + 1;
    odd_steps++;
  }
  out[id] = x * 100 + odd_steps;

  u32 a, b = 0;
  for (a = 1; a < 20; a++)
    for (b = 0; b <= a; b++)
      if (a * a + b * b == id) goto found;
  a = b = 0;
found:
  out[N + id] = a * 32 + b;

  Rng rng(id);
  u32 acc = id;
  for (u32 left = id % 37; left > 0; left--) {
    switch (rng.next() % 9) {
    case 0: acc += 17; break;
    case 1: acc ^= acc >> 3; [[fallthrough]];
    case 2: acc *= 5; break;
    case 3: continue;
    case 4:
      while (acc % 7) acc /= 2;
      break;
    case 5: acc = ~acc; break;
    case 7:
      if (acc % 16 == 0) goto done;
      break;
    default: acc -= left;
    }
    acc++;
  }
done:
  out[2 * N + id] = acc;
}

// Threads that have exited do not hold up a barrier and add nothing to its count.
__global__ void early_return(int live, int *out) {
  __shared__ int cell[THREADS];
  int t = threadIdx.x;
  if (t >= live) return;
  cell[t] = t * t;
  int count = __syncthreads_count(t % 3 == 0);
  int any = __syncthreads_or(t == 70);
  if (t == 0) out[0] = count, out[1] = any != 0, out[2] = cell[live - 1];
}

__global__ void whole_block(int *out) {
  int rounds = 0;
  while (!__syncthreads_and(rounds >= threadIdx.x % 11)) rounds++;
  if (threadIdx.x == 0) *out = rounds;
}

int main() {
  Buffer<u32> out(3 * N);
  Buffer<int> result(3);
  loops<<<BLOCKS, THREADS>>>(out);
  SYNC();
  print_rows({"break and continue", "goto", "switch"}, out.host());
  for (int live : {150, 64, 77, 1}) {
    early_return<<<1, THREADS>>>(live, result);
    SYNC();
    auto r = result.host();
    printf("%d threads live: count %d, or %d, last cell %d\n", live, r[0], r[1], r[2]);
  }
  whole_block<<<1, THREADS>>>(result);
  SYNC();
  printf("rounds until all agree: %d\n", result.host()[0]);
}
