// Adds the numbers from 1 to N on the device, and fails unless the total is N (N + 1) / 2.
#include <cstdio>
#include <cstdlib>

__global__ void add(const unsigned *numbers, unsigned count, unsigned long long *total) {
  __shared__ unsigned long long of_block;
  unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  if (threadIdx.x == 0) of_block = 0;
  __syncthreads();
  if (i < count) atomicAdd(&of_block, numbers[i]);
  __syncthreads();
  if (threadIdx.x == 0) atomicAdd(total, of_block);
}

static void check(cudaError_t status) {
  if (status == cudaSuccess) return;
  fprintf(stderr, "sum: %s\n", cudaGetErrorString(status));
  exit(1);
}

int main(int argc, char **argv) {
  unsigned count = argc > 1 ? strtoul(argv[1], nullptr, 10) : 1000;
  unsigned *numbers;
  unsigned long long *total;
  check(cudaMallocManaged(&numbers, count * sizeof *numbers));
  check(cudaMallocManaged(&total, sizeof *total));
  for (unsigned i = 0; i < count; i++) numbers[i] = i + 1;
  *total = 0;
  add<<<count / 256 + 1, 256>>>(numbers, count, total);
  check(cudaGetLastError());
  check(cudaDeviceSynchronize());
  printf("%llu\n", *total);
  bool is_right = *total == count * (count + 1ULL) / 2;
  check(cudaFree(numbers));
  check(cudaFree(total));
  return is_right ? 0 : 1;
}
