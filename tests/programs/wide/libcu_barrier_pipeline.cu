// libcu++ barrier with split arrive and wait, memcpy_async on a barrier, and a two-stage pipeline.
#include <cooperative_groups.h>

#include <cuda/barrier>
#include <cuda/pipeline>

#include "../common.h"

#pragma nv_diag_suppress static_var_with_dynamic_init

namespace cg = cooperative_groups;
using Barrier = cuda::barrier<cuda::thread_scope_block>;

constexpr int T = 128, BATCHES = 7, BLOCKS = 3;

__global__ void split_phases(u32 *out) {
  __shared__ Barrier barrier;
  __shared__ u32 cell[2][T];
  int t = threadIdx.x;
  if (t == 0) init(&barrier, T);
  __syncthreads();
  u32 v = t + blockIdx.x;
  for (int phase = 0; phase < 5; phase++) {
    cell[phase % 2][t] = v;
    Barrier::arrival_token token = barrier.arrive();
    v *= 3;
    barrier.wait(std::move(token));
    v += cell[phase % 2][(t + 45) % T];
  }
  out[blockIdx.x * T + t] = v;
}

__global__ void copy_on_barrier(const u32 *in, u32 *out) {
  __shared__ Barrier barrier;
  __shared__ alignas(16) u32 tile[T];
  auto block = cg::this_thread_block();
  if (threadIdx.x == 0) init(&barrier, T);
  block.sync();
  cuda::memcpy_async(block, tile, in + blockIdx.x * T, cuda::aligned_size_t<16>(sizeof tile),
                     barrier);
  barrier.arrive_and_wait();
  out[blockIdx.x * T + threadIdx.x] = tile[T - 1 - threadIdx.x];
}

__global__ void pipelined(const u32 *in, u32 *out) {
  __shared__ cuda::pipeline_shared_state<cuda::thread_scope_block, 2> state;
  __shared__ alignas(16) u32 stage[2][T];
  auto block = cg::this_thread_block();
  auto pipe = cuda::make_pipeline(block, &state);
  in += blockIdx.x * BATCHES * T;
  u32 h = 0;
  for (int batch = 0, fetched = 0; batch < BATCHES; batch++) {
    for (; fetched < BATCHES && fetched < batch + 2; fetched++) {
      pipe.producer_acquire();
      cuda::memcpy_async(block, stage[fetched % 2], in + fetched * T, sizeof stage[0], pipe);
      pipe.producer_commit();
    }
    pipe.consumer_wait();
    h = h * 31 + stage[batch % 2][(threadIdx.x + 50) % T];
    pipe.consumer_release();
  }
  out[blockIdx.x * T + threadIdx.x] = h;
}

__global__ void per_thread(const uint4 *in, u32 *out) {
  __shared__ uint4 slot[T];
  int t = threadIdx.x;
  auto pipe = cuda::make_pipeline();
  pipe.producer_acquire();
  cuda::memcpy_async(&slot[t], &in[blockIdx.x * T + t], cuda::aligned_size_t<16>(16), pipe);
  pipe.producer_commit();
  pipe.consumer_wait();
  out[blockIdx.x * T + t] = slot[t].x * slot[t].y + slot[t].z - slot[t].w;
  pipe.consumer_release();
}

int main() {
  const int n = BLOCKS * T;
  Buffer<u32> in(random_ints<u32>(n * BATCHES, 0, 99999, 1)), out(4 * n);
  split_phases<<<BLOCKS, T>>>(out.ptr);
  copy_on_barrier<<<BLOCKS, T>>>(in, out.ptr + n);
  pipelined<<<BLOCKS, T>>>(in, out.ptr + 2 * n);
  per_thread<<<BLOCKS, T>>>((const uint4 *)in.ptr, out.ptr + 3 * n);
  SYNC();
  print_rows({"arrive and wait", "memcpy_async on a barrier", "block pipeline", "thread pipeline"},
             out.host());
}
