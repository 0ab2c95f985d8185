// Cooperative launch: a stencil whose steps are separated by grid-wide barriers.
#include <cooperative_groups.h>

#include "../common.h"

namespace cg = cooperative_groups;

constexpr int N = 5000;

__global__ void evolve(u32 *a, u32 *b, int steps, u32 *summary) {
  cg::grid_group grid = cg::this_grid();
  for (int step = 0; step < steps; step++) {
    for (int i = grid.thread_rank(); i < N; i += grid.size())
      b[i] = a[(i + 1777) % N] * 3 + (a[N - 1 - i] >> 1) + step;
    grid.sync();
    u32 *previous = a;
    a = b;
    b = previous;
  }
  atomicAdd(&summary[0], a[grid.thread_rank() % N]);
  grid.sync();
  if (grid.thread_rank() == grid.size() - 1) {
    summary[1] = summary[0];
    summary[2] = grid.num_blocks();
    summary[3] = grid.is_valid();
  }
}

static cudaError_t run(dim3 grid, dim3 block) {
  Buffer<u32> a(random_ints<u32>(N, 0, 9999, 1)), b(N), summary(4);
  int steps = 12;
  void *arguments[] = {&a.ptr, &b.ptr, &steps, &summary.ptr};
  cudaError_t status = cudaLaunchCooperativeKernel((void *)evolve, grid, block, arguments);
  if (status != cudaSuccess) return status;
  SYNC();
  auto s = summary.host();
  printf("%u blocks: valid %u, total seen by the last thread %08x\n", s[2], s[3], s[1]);
  print_hash("  state", a.host());
  return status;
}

int main() {
  int supported;
  CHECK(cudaDeviceGetAttribute(&supported, cudaDevAttrCooperativeLaunch, 0));
  printf("supported: %d\n", supported);
  CHECK(run(1, 64));
  CHECK(run(16, 128));
  CHECK(run(dim3(4, 3, 2), dim3(10, 7)));
  printf("too many blocks: %s\n", cudaGetErrorName(run(1000000, 256)));
}
