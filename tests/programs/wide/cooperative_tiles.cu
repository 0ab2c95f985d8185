// Cooperative groups inside a block: tiles, partitions, reduce, scan, multi-warp tiles.
#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
#include <cooperative_groups/scan.h>

#include "../common.h"

namespace cg = cooperative_groups;

constexpr int THREADS = 128, N = 2 * THREADS;

__global__ void tiles(const int *in, int *out, int *counter) {
  cg::thread_block block = cg::this_thread_block();
  auto warp = cg::tiled_partition<32>(block);
  auto eight = cg::tiled_partition<8>(warp);
  auto two_warps = cg::tiled_partition<64>(block);
  int id = block.group_index().x * THREADS + block.thread_rank(), v = in[id];
  auto put = [&](int value) { out[id] = value, out += N; };

  put(eight.thread_rank() + 10 * eight.meta_group_rank() + 100 * eight.meta_group_size() +
      1000 * warp.meta_group_rank());
  put(eight.shfl(v, 5));
  put(eight.shfl_xor(v, 3));
  put(eight.ballot(v > 0));
  put(cg::reduce(warp, v, cg::plus<int>()));
  put(int(cg::reduce(eight, float(v), cg::greater<float>())));
  put(cg::inclusive_scan(warp, v));
  put(cg::exclusive_scan(eight, v));
  put(cg::reduce(two_warps, v, cg::plus<int>()));

  auto same_label = cg::labeled_partition(warp, v & 3);
  put(same_label.size() * 100 + same_label.thread_rank());
  auto same_sign = cg::binary_partition(warp, v < 0);
  put(cg::reduce(same_sign, v, cg::plus<int>()));

  // The total is the same however the active threads happen to be grouped.
  if (v % 3 == 0) {
    cg::coalesced_group active = cg::coalesced_threads();
    if (active.thread_rank() == 0) atomicAdd(counter, int(active.size()));
  }
}

int main() {
  Buffer<int> in(random_ints<int>(N, -99, 99, 1)), out(11 * N), counter(1);
  tiles<<<N / THREADS, THREADS>>>(in, out, counter);
  SYNC();
  print_rows({"ranks", "shfl", "shfl_xor", "ballot", "reduce plus", "reduce greater",
              "inclusive scan", "exclusive scan", "64-thread tile", "labeled partition",
              "binary partition"},
             out.host());
  printf("coalesced count: %d\n", counter.host()[0]);
}
