// 3-D grids and blocks whose sizes are not multiples of 32: indices, lane numbers, partial warps.
#include "../common.h"

__global__ void describe(u32 *coords, u32 *lanes, u32 *ballots, u32 *mirrored) {
  __shared__ u32 slots[1024];
  u32 size = blockDim.x * blockDim.y * blockDim.z;
  u32 thread = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
  u32 block = (blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
  u32 id = block * size + thread;

  coords[id] = threadIdx.x + 1031 * threadIdx.y + 65537 * threadIdx.z + 7919 * blockIdx.x +
               104729 * blockIdx.y + 15485863 * blockIdx.z + gridDim.z;
  u32 lane;
  asm("mov.u32 %0, %%laneid;" : "=r"(lane));
  lanes[id] = lane;

  u32 in_warp = min(32u, size - thread / 32 * 32);
  u32 members = in_warp == 32 ? FULL_MASK : (1u << in_warp) - 1;
  ballots[id] = __ballot_sync(members, (threadIdx.x + threadIdx.y + threadIdx.z) % 3 != 1);

  slots[thread] = id;
  __syncthreads();
  mirrored[id] = slots[size - 1 - thread];
}

static void run(dim3 grid, dim3 block) {
  size_t n = size_t(grid.x) * grid.y * grid.z * block.x * block.y * block.z;
  Buffer<u32> coords(n), lanes(n), ballots(n), mirrored(n);
  describe<<<grid, block>>>(coords, lanes, ballots, mirrored);
  SYNC();
  printf("grid %ux%ux%u block %ux%ux%u\n", grid.x, grid.y, grid.z, block.x, block.y, block.z);
  print_hash("  coordinates", coords.host());
  print_hash("  lanes", lanes.host());
  print_hash("  ballots", ballots.host());
  print_hash("  barrier", mirrored.host());
}

int main() {
  run(dim3(1), dim3(1));
  run(dim3(5), dim3(33));
  run(dim3(3, 4, 5), dim3(7, 5, 3));
  run(dim3(2, 1, 3), dim3(1, 1, 63));
  run(dim3(1, 2, 2), dim3(31, 11, 3));
  run(dim3(2, 2, 1), dim3(16, 8, 8));
  run(dim3(70000), dim3(2));
}
