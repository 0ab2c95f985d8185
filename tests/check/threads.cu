// Races and barriers. See cases.h.
#include <atomic>
#include <cooperative_groups.h>
#include <cuda/atomic>
#include <cuda/barrier>

#include "cases.h"

namespace cg = cooperative_groups;

// case same_value
__global__ void raise_flags(int *flag, char *bytes, double2 *wide) {
  __shared__ int seen;
  seen = 7;
  *flag = seen;
  bytes[threadIdx.x % 3] = 1;
  *wide = {1, 2};
}
CASE(same_value) {
  raise_flags<<<64, 96>>>(Memory<int>(1), Memory<char>(3), Memory<double2>(1));
}

// case different_values
__global__ void store_ids(int *lanes, double *blocks) {
  lanes[blockIdx.x] = threadIdx.x;        // error: race
  if (!threadIdx.x) *blocks = blockIdx.x; // error: race
}
CASE(different_values) {
  store_ids<<<2, 2>>>(Memory<int>(2), Memory<double>(1));
}

// case flag_read_too_early
__global__ void any_odd(int *out) {
  __shared__ int found;
  if (!threadIdx.x) found = 0;
  __syncthreads();
  if (threadIdx.x < 8) found = 1; // error: race
  out[threadIdx.x] = found;       // error: race
}
CASE(flag_read_too_early) {
  any_odd<<<1, 64>>>(Memory<int>(64));
}

// case neighbouring_bytes
__global__ void own_bytes(char *bytes, short *halves) {
  int i = blockIdx.x + gridDim.x * threadIdx.x;
  bytes[i] += i;
  halves[i] += i;
}
CASE(neighbouring_bytes) {
  own_bytes<<<5, 33>>>(Memory<char>(165), Memory<short>(165));
}

// case stencil_in_place
__global__ void smooth(float *x) {
  int i = 1 + blockIdx.x * blockDim.x + threadIdx.x;
  float sum = x[i - 1] + x[i] + x[i + 1]; // error: race
  __syncthreads();
  x[i] = sum; // error: race
}
CASE(stencil_in_place) {
  Memory<float> x(258);
  smooth<<<1, 256>>>(x);
  smooth<<<2, 128>>>(x);
}

// case last_reader_writes
__global__ void read_then_write(int *x, int *out) {
  out[threadIdx.x] = *x;                     // error: race
  if (threadIdx.x == blockDim.x - 1) *x = 1; // error: race
}
CASE(last_reader_writes) {
  read_then_write<<<1, 128>>>(Memory<int>(1), Memory<int>(128));
}

// case counter_cleared_without_a_barrier
__global__ void count_in_block(int *out) {
  __shared__ int count;
  if (!threadIdx.x) count = 0; // error: race
  atomicAdd(&count, 1);        // error: race
  __syncthreads();
  *out = count;
}
CASE(counter_cleared_without_a_barrier) {
  count_in_block<<<1, 64>>>(Memory<int>(1));
}

// case atomics_of_too_small_a_scope
__global__ void count_by_block(int *own, int *all) {
  atomicAdd_block(own + blockIdx.x, 1);
  atomicAdd_block(all, 1); // error: race
}
CASE(atomics_of_too_small_a_scope) {
  count_by_block<<<2, 64>>>(Memory<int>(2), Memory<int>(1));
}

// case flags_with_fences
__global__ void pass_along(int *data, volatile int *flags) {
  __shared__ int earlier;
  if (!threadIdx.x) {
    while (blockIdx.x && !flags[blockIdx.x - 1]) continue;
    earlier = blockIdx.x ? data[0] : 0;
  }
  __syncthreads();
  data[blockIdx.x * blockDim.x + threadIdx.x] = earlier + (blockIdx.x ? data[63 - threadIdx.x] : 0);
  __threadfence();
  __syncthreads();
  if (!threadIdx.x) flags[blockIdx.x] = 1;
}
CASE(flags_with_fences) {
  pass_along<<<20, 64>>>(Memory<int>(20 * 64), Memory<int>(20));
}

// case flag_without_a_fence
__global__ void hand_over(int *data, int *flag) {
  if (blockIdx.x) {
    while (!atomicAdd(flag, 0)) continue;
    data[1] = data[0]; // error: race
  } else {
    data[0] = 1; // error: race

    atomicExch(flag, 1);
  }
}
CASE(flag_without_a_fence) {
  hand_over<<<2, 1>>>(Memory<int>(2), Memory<int>(1));
}

// case store_after_the_fence
__global__ void publish_late(int *data, int *flag) {
  if (blockIdx.x) {
    while (!atomicAdd(flag, 0)) continue;
    data[2] = data[0];
    data[3] = data[1]; // error: race
  } else {
    data[0] = 1;
    __threadfence();
    data[1] = 1; // error: race
    atomicExch(flag, 1);
  }
}
CASE(store_after_the_fence) {
  publish_late<<<2, 1>>>(Memory<int>(4), Memory<int>(1));
}

// case fence_of_too_small_a_scope
__global__ void publish_in_block(int *data, int *flag) {
  if (blockIdx.x) {
    while (!atomicAdd(flag, 0)) continue;
    data[1] = data[0]; // error: race
  } else {
    data[0] = 1; // error: race
    __threadfence_block();
    atomicExch(flag, 1);
  }
}
CASE(fence_of_too_small_a_scope) {
  publish_in_block<<<2, 1>>>(Memory<int>(2), Memory<int>(1));
}

// case locks_and_swaps
__global__ void under_locks(int *words, unsigned long long *sum) {
  while (atomicCAS(words, 0, 1)) continue;
  __threadfence();
  words[1]++;
  __threadfence();
  atomicExch(words, 0);

  cuda::atomic_ref<int, cuda::thread_scope_device> lock(words[2]);
  while (lock.exchange(1, cuda::memory_order_acquire)) continue;
  words[3]++;
  lock.store(0, cuda::memory_order_release);

  unsigned long long old = *sum, guess;
  do old = atomicCAS(sum, guess = old, __double_as_longlong(__longlong_as_double(old) + 1));
  while (old != guess);
}
CASE(locks_and_swaps) {
  under_locks<<<6, 40>>>(Memory<int>(4), Memory<unsigned long long>(1));
}

// case last_block_clears_the_counter
__global__ void sum_in_last_block(unsigned *count, int *parts) {
  __shared__ bool is_last;
  if (!threadIdx.x) {
    parts[blockIdx.x] = 1;
    __threadfence();
    is_last = atomicInc(count, gridDim.x) == gridDim.x - 1;
  }
  __syncthreads();
  if (!is_last) return;
  parts[gridDim.x + threadIdx.x] = parts[threadIdx.x];
  if (threadIdx.x == 40) *count = 0;
}
CASE(last_block_clears_the_counter) {
  Memory<unsigned> count(1);
  Memory<int> parts(128);
  for (int i = 0; i < 200; i++) sum_in_last_block<<<64, 64>>>(count, parts);
}

// case total_read_by_the_last_to_add
__global__ void add_and_read(int *total) {
  if (threadIdx.x % 32 == 0) atomicAdd(total, 1); // error: race
  if (threadIdx.x == 96) total[1] = *total;       // error: race
}
CASE(total_read_by_the_last_to_add) {
  add_and_read<<<1, 128>>>(Memory<int>(2));
}

// case named_barriers
__global__ void produce_and_consume(int *out) {
  __shared__ int cells[32];
  int lane = threadIdx.x % 32, warp = threadIdx.x / 32;
  if (warp == 0) {
    cells[lane] = lane; // error: race
    asm volatile("bar.arrive 1, 64;" ::: "memory");
  } else if (warp == 1) {
    asm volatile("bar.sync 1, 64;" ::: "memory");
    out[lane] = cells[31 - lane];
  } else {
    out[32 + lane] = cells[lane]; // error: race
  }
}
CASE(named_barriers) {
  produce_and_consume<<<1, 96>>>(Memory<int>(64));
}

// case grid_barrier_missing_in_a_loop
__global__ void swap_in_grid(int *a, int *b, int rounds) {
  cg::grid_group grid = cg::this_grid();
  int own = grid.thread_rank(), other = (own + 70) % grid.size();
  for (int i = 0; i < rounds; i++) {
    b[own] = i + a[other]; // error: race
    grid.sync();
    a[own] = i; // error: race
  }
}
CASE(grid_barrier_missing_in_a_loop) {
  Memory<int> a(256), b(256);
  int rounds = 3;
  void *arguments[] = {&a.data, &b.data, &rounds};
  cudaLaunchCooperativeKernel((void *)swap_in_grid, 4, 64, arguments);
}

// case between_two_barriers_of_other_kinds
__global__ void __cluster_dims__(2) meet_in_three_ways(int *out) {
  __shared__ int cells[3][64];
#pragma nv_diag_suppress static_var_with_dynamic_init
  __shared__ cuda::barrier<cuda::thread_scope_block> barrier;
  cg::cluster_group cluster = cg::this_cluster();
  int t = threadIdx.x, sum = cells[0][t] = cells[1][t] = cells[2][t] = 0;
  if (!t) init(&barrier, 64);
  cluster.sync();
  cells[0][t] = 1;                                                         // error: race
  sum += *cluster.map_shared_rank(&cells[0][t], cluster.block_rank() ^ 1); // error: race
  cluster.sync();
  barrier.arrive_and_wait();
  cells[1][t] = 1;         // error: race
  sum += cells[1][t ^ 32]; // error: race
  barrier.arrive_and_wait();
  asm volatile("bar.sync 1, 64;" ::: "memory");
  cells[2][t] = 1;         // error: race
  sum += cells[2][t ^ 32]; // error: race
  asm volatile("bar.sync 1, 64;" ::: "memory");
  out[blockIdx.x * 64 + t] = sum + cells[0][63 - t] + cells[1][63 - t] + cells[2][63 - t];
}
CASE(between_two_barriers_of_other_kinds) {
  meet_in_three_ways<<<2, 64>>>(Memory<int>(128));
}

// case half_warps
__global__ void swap_in_halves(int *out) {
  __shared__ int cells[32];
  cells[threadIdx.x] = threadIdx.x; // error: race
  __syncwarp(0xffffU << (threadIdx.x & 16));
  out[threadIdx.x] = cells[threadIdx.x ^ 15];
  out[32 + threadIdx.x] = cells[threadIdx.x ^ 16]; // error: race
}
CASE(half_warps) {
  swap_in_halves<<<1, 32>>>(Memory<int>(64));
}

// case many_barriers_and_launches
__global__ void rotate(int *x, int rounds) {
  x += blockIdx.x * blockDim.x;
  for (int i = 0; i < rounds; i++) {
    int next = x[(threadIdx.x + 1) % blockDim.x];
    __syncthreads();
    x[threadIdx.x] = next + 1;
    __syncthreads();
  }
}
CASE(many_barriers_and_launches) {
  Memory<int> x(3 * 40);
  for (int rounds : {1, 3000, 2}) rotate<<<3, 40>>>(x, rounds);
  for (int i = 0; i < 140000; i++) cudaMemsetAsync(x + i % 120, 0, sizeof(int));
  rotate<<<3, 40>>>(x, 2);
}

// case copy_beside_a_kernel
__global__ void fill_ones(int *out) {
  out[threadIdx.x] = 1; // error: race
}
CASE(copy_beside_a_kernel) {
  Memory<int> memory(32);
  int *host;
  cudaMallocHost(&host, 128);
  fill_ones<<<1, 32>>>(memory);
  cudaMemcpyAsync(host, memory, 128, cudaMemcpyDefault, new_stream()); // error: race
  cudaFreeHost(host);
}

// case pageable_copy_in_another_stream
__global__ void double_it(int *x) {
  x[1] = 2 * *x; // error: race
}
CASE(pageable_copy_in_another_stream) {
  Memory<int> x(2);
  int host = 1;
  cudaMemcpyAsync(x, &host, sizeof host, cudaMemcpyDefault, new_stream()); // error: race
  double_it<<<1, 1, 0, new_stream()>>>(x);
}

// case every_way_to_order_streams
__global__ void bump(int *x) {
  x[threadIdx.x]++;
}
CASE(every_way_to_order_streams) {
  Memory<int> x(32);
  cudaStream_t first = new_stream(), second = new_stream(), blocking;
  cudaStreamCreate(&blocking);
  cudaEvent_t event;
  cudaEventCreate(&event);
  bump<<<1, 32>>>(x);
  bump<<<1, 32, 0, blocking>>>(x);
  bump<<<1, 32>>>(x);
  cudaEventRecord(event);
  cudaStreamWaitEvent(first, event);
  bump<<<1, 32, 0, first>>>(x);
  while (cudaStreamQuery(first)) continue;
  bump<<<1, 32, 0, second>>>(x);
  cudaEventRecord(event, second);
  while (cudaEventQuery(event)) continue;
  bump<<<1, 32, 0, first>>>(x);
  static std::atomic<bool> is_done;
  cudaLaunchHostFunc(first, [](void *) { is_done = true; }, nullptr);
  while (!is_done) continue;
  bump<<<1, 32, 0, second>>>(x);
  cudaStreamSynchronize(second);
  bump<<<1, 32, 0, first>>>(x);
}

// case waiting_for_the_wrong_event
__global__ void set_first(int *x) {
  *x = 1; // error: race
}
__global__ void set_second(int *x) {
  x[1] = *x; // error: race
}
CASE(waiting_for_the_wrong_event) {
  Memory<int> x(2);
  cudaStream_t first = new_stream(), second = new_stream();
  cudaEvent_t event;
  cudaEventCreate(&event);
  cudaEventRecord(event, first);
  set_first<<<1, 1, 0, first>>>(x);
  timespec while_it_ends = {0, 200000000};
  nanosleep(&while_it_ends, nullptr);
  cudaStreamWaitEvent(second, event);
  set_second<<<1, 1, 0, second>>>(x);
}

// case freed_in_another_stream
__global__ void fill_pooled(int *x) {
  *x = 1; // error: race
}
CASE(freed_in_another_stream) {
  cudaStream_t first = new_stream();
  int *x;
  cudaMallocAsync(&x, sizeof *x, first);
  fill_pooled<<<1, 1, 0, first>>>(x);
  // A word of managed memory tells the host that the kernel is done, but orders nothing.
  int *is_done;
  cudaMallocManaged(&is_done, sizeof *is_done);
  cudaMemsetAsync(is_done, 1, sizeof *is_done, first);
  while (!*(volatile int *)is_done) continue;
  cudaFreeAsync(x, new_stream()); // error: race
  cudaFree(is_done);
}

// case graph_without_an_edge
__global__ void add_in_graph(int *x) {
  ++*x; // error: race
}
CASE(graph_without_an_edge) {
  Memory<int> x(1);
  cudaGraph_t graph;
  cudaGraphCreate(&graph, 0);
  void *arguments[] = {&x.data};
  cudaKernelNodeParams params = {(void *)add_in_graph, 1, 1, 0, arguments};
  cudaGraphNode_t node;
  for (int i = 0; i < 2; i++) cudaGraphAddKernelNode(&node, graph, nullptr, 0, &params);
  cudaGraphExec_t executable;
  cudaGraphInstantiate(&executable, graph);
  cudaGraphLaunch(executable, 0);
}

// case loop_in_a_graph
__global__ void count_down(int *x, cudaGraphConditionalHandle handle) {
  cudaGraphSetConditional(handle, ++*x < 3);
}
CASE(loop_in_a_graph) {
  Memory<int> x(1);
  cudaGraph_t graph;
  cudaGraphCreate(&graph, 0);
  cudaGraphNodeParams loop = {cudaGraphNodeTypeConditional};
  cudaGraphConditionalHandleCreate(&loop.conditional.handle, graph, 1, cudaGraphCondAssignDefault);
  loop.conditional.type = cudaGraphCondTypeWhile;
  loop.conditional.size = 1;
  cudaGraphNode_t node;
  cudaGraphAddNode(&node, graph, nullptr, nullptr, 0, &loop);
  void *arguments[] = {&x.data, &loop.conditional.handle};
  cudaKernelNodeParams params = {(void *)count_down, 1, 1, 0, arguments};
  cudaGraphAddKernelNode(&node, loop.conditional.phGraph_out[0], nullptr, 0, &params);
  cudaGraphExec_t executable;
  cudaGraphInstantiate(&executable, graph);
  cudaMemsetAsync(x, 0, sizeof(int));
  cudaGraphLaunch(executable, 0);
}

// case barrier_at_the_end_of_a_loop
__global__ void uneven_rounds(int *out, int rounds) {
#pragma unroll 1
  for (int i = 0; i < rounds; i++) {
    __syncthreads();
    out[threadIdx.x]++;
    if (threadIdx.x < 32 + 32 * i) __syncthreads(); // error: barrier
  }
}
CASE(barrier_at_the_end_of_a_loop) {
  uneven_rounds<<<1, 64>>>(Memory<int>(64), 3);
}

// case threads_that_have_exited
__global__ void some_return(int *out, int n) {
  if (threadIdx.x >= n) return;
  out[threadIdx.x] = 1;
  __syncthreads();
  out[n + threadIdx.x] = out[n - 1 - threadIdx.x] + __ballot_sync(~0U, 1);
}
CASE(threads_that_have_exited) {
  some_return<<<1, 96>>>(Memory<int>(80), 40);
}

// case store_and_return
__global__ void pad_with_zeros(int *out, int n) {
  __shared__ int cells[64];
  if (threadIdx.x >= n) {
    out[threadIdx.x] = 0;
    return;
  }
  cells[threadIdx.x] = threadIdx.x;
  __syncthreads();
  out[threadIdx.x] = cells[n - 1 - threadIdx.x];
}
__global__ void pad_with_sums(const int *in, int *out, int n) {
  __shared__ int cells[64];
  int *own = out + threadIdx.x, value = in[threadIdx.x];
  cells[threadIdx.x] = value;
  __syncthreads();
  for (int i = 0; i < n; i++) {
    if (threadIdx.x > 40 - i) {
      *own += value;
      return;
    }
    value += cells[i];
    __syncthreads();
  }
  *own += 2 * value;
}
CASE(store_and_return) {
  pad_with_zeros<<<1, 64>>>(Memory<int>(64), 40);
  pad_with_sums<<<1, 64>>>(Memory<int>(64), Memory<int>(64), 4);
}

// case masks_that_differ
__global__ void vote_unevenly(int *out) {
  out[threadIdx.x] = __any_sync(threadIdx.x < 16 ? 0xffff : ~0U, 1); // error: barrier
}
CASE(masks_that_differ) {
  vote_unevenly<<<1, 32>>>(Memory<int>(32));
}

// case shuffle_from_lanes_that_skip_it
__global__ void sum_some(int *out, int n) {
  int sum = 1;
  if (threadIdx.x < n)
    for (int step = 16; step; step /= 2) sum += __shfl_down_sync(~0U, sum, step); // error: barrier
  if (!threadIdx.x) *out = sum;
}
CASE(shuffle_from_lanes_that_skip_it) {
  Memory<int> out(1);
  sum_some<<<1, 32>>>(out, 20);
  int sum;
  cudaMemcpy(&sum, out, sizeof sum, cudaMemcpyDeviceToHost);
}

// case deadlock
__global__ void wait_apart(int *out) {
  if (threadIdx.x < 16) {
    out[threadIdx.x] = __shfl_sync(~0U, 1, 0); // error: barrier
  }
  __syncthreads();
  out[threadIdx.x]++;
}
CASE(deadlock) {
  wait_apart<<<1, 32>>>(Memory<int>(32));
}

// case order_of_threads
__global__ void take_tickets(int *next, int *order) {
  if (threadIdx.x % 32 == 0) order[atomicAdd(next, 1)] = blockIdx.x * 4 + threadIdx.x / 32;
}
CASE(order_of_threads) {
  Memory<int> order(32);
  take_tickets<<<8, 128>>>(Memory<int>(1), order);
  int host[32];
  cudaMemcpy(host, order, sizeof host, cudaMemcpyDeviceToHost);
  for (int warp : host) printf("%d ", warp);
}
