// Thread block clusters: ranks, cluster barriers, loads, stores and atomics on distributed shared
// memory.
#include <cooperative_groups.h>

#include "../common.h"

namespace cg = cooperative_groups;

constexpr int T = 64, BLOCKS = 8, N = T * BLOCKS, BINS = 128;

__global__ void __cluster_dims__(2, 2, 1) ring(u32 *out) {
  __shared__ u32 own[T], inbox[T];
  cg::cluster_group cluster = cg::this_cluster();
  u32 t = threadIdx.x, rank = cluster.block_rank(), size = cluster.num_blocks();
  u32 id = (blockIdx.y * gridDim.x + blockIdx.x) * T + t;
  out[id] = rank + 10 * size + 100 * cluster.block_index().y + 1000 * __clusterIdx().x +
            10000 * cluster.thread_rank();
  own[t] = id * id;
  cluster.sync();
  out[N + id] = cluster.map_shared_rank(own, (rank + 1) % size)[T - 1 - t];
  cluster.map_shared_rank(inbox, (rank + 3) % size)[t] = id + 7;
  cluster.sync();
  out[2 * N + id] = inbox[t];
}

// The bins are spread over the blocks of a cluster.
__global__ void histogram(const int *values, int n, u32 *bins) {
  extern __shared__ u32 slice[];
  cg::cluster_group cluster = cg::this_cluster();
  int per_block = BINS / cluster.num_blocks();
  for (int b = threadIdx.x; b < per_block; b += T) slice[b] = 0;
  cluster.sync();
  for (int i = blockIdx.x * T + threadIdx.x; i < n; i += N)
    atomicAdd(cluster.map_shared_rank(slice, values[i] / per_block) + values[i] % per_block, 1);
  cluster.sync();
  for (int b = threadIdx.x; b < per_block; b += T)
    atomicAdd(&bins[cluster.block_rank() * per_block + b], slice[b]);
}

int main() {
  Buffer<u32> out(3 * N);
  ring<<<dim3(4, 2), T>>>(out);
  SYNC();
  print_rows({"ranks", "remote loads", "remote stores"}, out.host());

  const int n = 10000;
  Buffer<int> values(random_ints<int>(n, 0, BINS - 1, 1));
  for (u32 size : {1, 2, 8, 3}) {
    Buffer<u32> bins(BINS);
    cudaLaunchAttribute attribute = {};
    attribute.id = cudaLaunchAttributeClusterDimension;
    attribute.val.clusterDim = {size, 1, 1};
    cudaLaunchConfig_t config = {dim3(BLOCKS), dim3(T),    BINS / size * sizeof(u32),
                                 nullptr,      &attribute, 1};
    cudaError_t status = cudaLaunchKernelEx(&config, histogram, values.ptr, n, bins.ptr);
    CHECK(cudaDeviceSynchronize());
    printf("%d blocks in clusters of %u: %s\n", BLOCKS, size, cudaGetErrorName(status));
    if (status == cudaSuccess) print_hash("  histogram", bins.host());
  }
}
