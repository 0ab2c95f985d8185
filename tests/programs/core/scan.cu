// Prefix sums: a work-efficient block scan, a shuffle scan, and stream compaction built on them.
#include "../common.h"

constexpr int CHUNK = 512, CHUNKS = 60, N = CHUNK * CHUNKS - 77;

__global__ void scan_chunks(const int *in, int *out, int *totals) {
  __shared__ int tree[CHUNK];
  int t = threadIdx.x, base = blockIdx.x * CHUNK;
  for (int i = t; i < CHUNK; i += blockDim.x) tree[i] = base + i < N ? in[base + i] : 0;
  for (int span = 1; span < CHUNK; span *= 2) {
    __syncthreads();
    int right = (t + 1) * 2 * span - 1;
    if (right < CHUNK) tree[right] += tree[right - span];
  }
  if (t == 0) {
    totals[blockIdx.x] = tree[CHUNK - 1];
    tree[CHUNK - 1] = 0;
  }
  for (int span = CHUNK / 2; span > 0; span /= 2) {
    __syncthreads();
    int right = (t + 1) * 2 * span - 1;
    if (right < CHUNK) {
      int left = tree[right - span];
      tree[right - span] = tree[right];
      tree[right] += left;
    }
  }
  __syncthreads();
  for (int i = t; i < CHUNK && base + i < N; i += blockDim.x) out[base + i] = tree[i];
}

__global__ void scan_totals(int *totals) {
  int lane = threadIdx.x, carry = 0;
  for (int base = 0; base < CHUNKS; base += 32) {
    int own = base + lane < CHUNKS ? totals[base + lane] : 0, v = own;
    for (int d = 1; d < 32; d *= 2) {
      int below = __shfl_up_sync(FULL_MASK, v, d);
      if (lane >= d) v += below;
    }
    if (base + lane < CHUNKS) totals[base + lane] = carry + v - own;
    carry += __shfl_sync(FULL_MASK, v, 31);
  }
}

__global__ void offset_and_compact(const int *keep, int *position, const int *totals, int *kept) {
  int i = blockIdx.x * CHUNK + threadIdx.x;
  if (i >= N) return;
  position[i] += totals[blockIdx.x];
  if (keep[i]) kept[position[i]] = i;
}

int main() {
  auto flags = random_ints<int>(N, 0, 1, 1);
  Buffer<int> keep(flags), position(N), totals(CHUNKS), kept(N);
  scan_chunks<<<CHUNKS, CHUNK / 2>>>(keep, position, totals);
  print_hash("chunk scans", position.host());
  scan_totals<<<1, 32>>>(totals);
  print_hash("chunk offsets", totals.host());
  offset_and_compact<<<CHUNKS, CHUNK>>>(keep, position, totals, kept);
  SYNC();

  auto result = position.host();
  int running = 0, wrong = 0;
  for (int i = 0; i < N; running += flags[i++]) wrong += result[i] != running;
  print_hash("exclusive scan", result);
  print_hash("compacted", kept.host());
  printf("kept: %d, mismatches: %d\n", running, wrong);
}
