// Bounds, lifetimes and unwritten memory. See cases.h.
#include <cub/block/block_load.cuh>
#include <cub/block/block_scan.cuh>
#include <cub/block/block_store.cuh>
#include <sys/mman.h>

#include "cases.h"

// case local_array_into_the_next
__global__ void two_arrays(const int *in, int *out, int n) {
  int low[6] = {}, high[6] = {};
  for (int i = 0; i < n; i++) {
    low[i] = in[i]; // error: out-of-bounds
    high[in[i]] += i;
  }
  *out = low[in[0]] + high[in[1]];
}
CASE(local_array_into_the_next) {
  two_arrays<<<1, 1>>>(Memory<int>(8), Memory<int>(1), 7);
}

// case shared_array_in_a_callee
__device__ __noinline__ void put(int *array, int index) {
  array[index] = 1; // error: out-of-bounds
}
__global__ void two_shared(int *out, int index) {
  __shared__ int first[8], second[8];
  first[0] = second[0] = 0;
  put(first, index);
  put(second, 1);
  *out = first[0] + second[0];
}
CASE(shared_array_in_a_callee) {
  two_shared<<<1, 1>>>(Memory<int>(1), 8);
}

// case either_shared_array
__global__ void choose_array(int *out, int rounds) {
  __shared__ int ping[32], pong[32];
  int *from = ping, *to = pong;
  from[threadIdx.x] = 1;
  for (int i = 0; i < rounds; i++) {
    __syncthreads();
    to[threadIdx.x] = from[31 - threadIdx.x];
    int *old = from;
    from = to;
    to = i == 2 ? out : old;
  }
}
CASE(either_shared_array) {
  choose_array<<<1, 32>>>(Memory<int>(32), 5);
}

// case dynamic_shared
__global__ void fill_dynamic(int *out) {
  extern __shared__ int cells[];
  cells[threadIdx.x] = 1; // error: out-of-bounds
  __syncthreads();
  if (!threadIdx.x) *out = cells[1];
}
CASE(dynamic_shared) {
  fill_dynamic<<<1, 64, 63 * sizeof(int)>>>(Memory<int>(1));
}

// case variables
__device__ int table[5], neighbour[5];
__constant__ int weights[3];
__global__ void index_variables(int i, int j) {
  int weight = weights[j]; // error: out-of-bounds
  neighbour[0] = weight;
  table[i] = 1; // error: out-of-bounds
}
CASE(variables) {
  index_variables<<<1, 1>>>(5, 3);
}

// case null_pointer
__global__ void store_one(int *out) {
  out[threadIdx.x] = 1; // error: out-of-bounds
}
CASE(null_pointer) {
  store_one<<<1, 4>>>(nullptr);
}

// case scattered_and_far
__global__ void scatter(int *out, int stride) {
  out[threadIdx.x * threadIdx.x * stride] = 1; // error: out-of-bounds
}
CASE(scattered_and_far) {
  Memory<int> first(100), second(100);
  scatter<<<1, 10>>>(first, 1);
  scatter<<<1, 2>>>(first, 4096);
}

// case misaligned_shared
__global__ void read_pair(long long *out, int offset) {
  __shared__ __align__(8) int words[8];
  words[threadIdx.x] = 0;
  __syncthreads();
  if (!threadIdx.x) *out = *(long long *)(words + offset); // error: misaligned
}
CASE(misaligned_shared) {
  read_pair<<<1, 8>>>(Memory<long long>(1), 1);
}

// case copies_and_fills
CASE(copies_and_fills) {
  Memory<int> memory(10);
  int host[16] = {};
  cudaMemcpy(memory, host, 44, cudaMemcpyHostToDevice);     // error: out-of-bounds
  cudaMemcpy(host, memory + 10, 4, cudaMemcpyDeviceToHost); // error: out-of-bounds
  cudaMemset2D(memory, 16, 0, 12, 3);                       // error: out-of-bounds
  cudaMemcpy2D(host, 16, memory, 16, 8, 3, cudaMemcpyDefault);
}

// case copy_to_a_variable
CASE(copy_to_a_variable) {
  int host[4] = {};
  cudaMemcpyToSymbol(weights, host, 12);
  cudaMemcpyToSymbol(weights, host, 16);    // error: out-of-bounds
  cudaMemcpyFromSymbol(host, table, 8, 16); // error: out-of-bounds
}

// case freed_twice_and_copied
CASE(freed_twice_and_copied) {
  int *memory, host;
  cudaMalloc(&memory, 64);
  cudaFree(memory + 1); // error: out-of-bounds
  cudaFree(&host);      // error: host-pointer
  cudaFree(memory);
  cudaFree(memory);                                     // error: use-after-free
  cudaMemcpy(&host, memory, 4, cudaMemcpyDeviceToHost); // error: use-after-free
}

// case freed_in_a_stream
__global__ void touch_pooled(int *memory) {
  *memory = 1; // error: use-after-free
}
__global__ void set_pooled(int *memory) {
  *memory = 1;
}
CASE(freed_in_a_stream) {
  cudaStream_t stream = new_stream();
  int *memory, *next;
  cudaMallocAsync(&memory, 64, stream);
  set_pooled<<<1, 1, 0, stream>>>(memory);
  cudaFreeAsync(memory, stream);
  cudaMallocAsync(&next, 64, stream);
  touch_pooled<<<1, 1, 0, stream>>>(memory);
  cudaFreeAsync(next, stream);
}

// case device_heap
__global__ void use_heap(int **kept, int past) {
  volatile int *first = (int *)malloc(16), *second = (int *)malloc(16);
  *kept = (int *)malloc(8); // error: leak
  first[past] = 1;          // error: out-of-bounds
  free((void *)first);
  first[0] = 1; // error: use-after-free
  free((void *)second);
}
CASE(device_heap) {
  use_heap<<<1, 1>>>(Memory<int *>(1), 4);
}

// case leaks
static int *late;
CASE(leaks) {
  void *memory;
  for (int i = 0; i < 3; i++) cudaMallocManaged(&memory, 8); // error: leak
  cudaMallocHost(&memory, 8);                                // error: leak
  cudaMalloc(&late, 8);
  atexit([] { cudaFree(late); });
}

// case host_reads_device_memory
CASE(host_reads_device_memory) {
  Memory<int> memory(4);
  printf("%d\n", memory[1]); // error: host-pointer
}

// case host_writes_without_protection_keys
CASE(host_writes_without_protection_keys) {
  while (pkey_alloc(0, 0) >= 0) continue;
  Memory<int> memory(4);
  set_pooled<<<1, 1>>>(memory);
  cudaDeviceSynchronize();
  *(volatile int *)memory.data = 1; // error: host-pointer
}

// case unregistered_memory
__global__ void add_one(int *memory) {
  atomicAdd(memory, 1); // error: host-pointer
}
CASE(unregistered_memory) {
  static int host[1024];
  cudaHostRegister(host, sizeof host, 0);
  set_pooled<<<1, 1>>>(host);
  cudaHostUnregister(host);
  add_one<<<1, 1>>>(host);
}

// case unwritten_index
__global__ void follow_index(const int *indices, const int *table, int *out) {
  int index = indices[threadIdx.x]; // error: uninitialized
  out[threadIdx.x] = table[index % 4];
}
CASE(unwritten_index) {
  follow_index<<<1, 4>>>(Memory<int>(4, false), Memory<int>(4), Memory<int>(4));
}

// case unwritten_term_of_a_result
__global__ void sum_lanes(const float *in, float *partial) {
  float sum = in[threadIdx.x]; // error: uninitialized
  for (int step = 16; step; step /= 2) sum += __shfl_down_sync(~0U, sum, step);
  if (!threadIdx.x) *partial = sum;
}
__global__ void scale(const float *partial, float *out) {
  *out = 2 * *partial;
}
CASE(unwritten_term_of_a_result) {
  Memory<float> in(32, false), partial(1), out(1), copy(1);
  cudaMemset(in, 0, 31 * sizeof(float));
  sum_lanes<<<1, 32>>>(in, partial);
  scale<<<1, 1>>>(partial, out);
  cudaMemcpy(copy, out, sizeof(float), cudaMemcpyDeviceToDevice);
  float result;
  cudaMemcpy(&result, copy, sizeof result, cudaMemcpyDeviceToHost);
}

// case results_that_are_never_fetched
__global__ void accumulate(float *sums, float *edges) {
  __shared__ float tile[33];
  tile[threadIdx.x] = 1;
  __syncthreads();
  sums[threadIdx.x] += 1;                     // error: uninitialized
  edges[threadIdx.x] = tile[threadIdx.x + 1]; // error: uninitialized
}
CASE(results_that_are_never_fetched) {
  accumulate<<<1, 32>>>(Memory<float>(32, false), Memory<float>(32));
}

// case moved_and_then_fetched
__global__ void move_spare(const int *in, int *out) {
  out[threadIdx.x] = in[threadIdx.x];
}
__global__ void move_wanted(const int *in, int *out) {
  out[threadIdx.x] = in[31 - threadIdx.x]; // error: uninitialized
}
CASE(moved_and_then_fetched) {
  Memory<int> in(32, false), spare(32), wanted(32), copy(32);
  move_spare<<<1, 32>>>(in, spare);
  move_wanted<<<1, 32>>>(in, wanted);
  cudaMemcpy(copy, wanted, sizeof(int), cudaMemcpyDeviceToDevice);
  int first;
  cudaMemcpy(&first, copy, sizeof first, cudaMemcpyDeviceToHost);
}

// case counter_never_cleared
__global__ void count_threads(int *counter) {
  atomicAdd(counter, 1); // error: uninitialized
}
CASE(counter_never_cleared) {
  Memory<int> counter(1, false);
  count_threads<<<2, 32>>>(counter);
  int result;
  cudaMemcpy(&result, counter, sizeof result, cudaMemcpyDeviceToHost);
}

// case unwritten_shared_to_managed
__global__ void mirror(int *out, int n) {
  __shared__ int tile[32];
  if (threadIdx.x < n) tile[threadIdx.x] = 1;
  __syncthreads();
  out[threadIdx.x] = tile[31 - threadIdx.x]; // error: uninitialized
}
CASE(unwritten_shared_to_managed) {
  int *out;
  cudaMallocManaged(&out, 32 * sizeof(int));
  mirror<<<1, 32>>>(out, 30);
  cudaFree(out);
}

// case unused_items_and_padding
struct Padded {
  char tag;
  double value;
};
__global__ void make_padded(Padded *out) {
  out[threadIdx.x].tag = 1;
  out[threadIdx.x].value = 2;
}
__global__ void move_tile(const Padded *in, Padded *out, const int *numbers, int *sums, int n) {
  using Load = cub::BlockLoad<Padded, 32, 2, cub::BLOCK_LOAD_TRANSPOSE>;
  using Store = cub::BlockStore<Padded, 32, 2, cub::BLOCK_STORE_TRANSPOSE>;
  using Scan = cub::BlockScan<int, 32>;
  __shared__ Load::TempStorage loading;
  __shared__ Store::TempStorage storing;
  __shared__ Scan::TempStorage scanning;
  Padded items[2];
  Load(loading).Load(in, items);
  int sum;
  Scan(scanning).InclusiveSum(numbers[threadIdx.x], sum);
  if (threadIdx.x < n && sum > 3) sums[threadIdx.x] = sum;
  if (2 * threadIdx.x < n && items[0].tag) items[0].value++;
  Store(storing).Store(out, items, n);
}
CASE(unused_items_and_padding) {
  Memory<Padded> in(64, false), out(64, false);
  Memory<int> numbers(32, false), sums(32, false);
  make_padded<<<1, 20>>>(in);
  cudaMemset(numbers, 1, 20 * sizeof(int));
  move_tile<<<1, 32>>>(in, out, numbers, sums, 20);
  Padded items[64];
  cudaMemcpy(items, out, sizeof items, cudaMemcpyDeviceToHost);
  cudaMemcpy(items, sums, 32 * sizeof(int), cudaMemcpyDeviceToHost);
}
