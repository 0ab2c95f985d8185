// The back end for CUDA programs.
#include "harness.h"

#include <cuda_runtime_api.h>

static void check(cudaError_t status) {
  if (status != cudaSuccess) bench_fail("CUDA: %s", cudaGetErrorString(status));
}

void *backend_allocate(size_t bytes) {
  void *buffer;
  check(cudaMalloc(&buffer, bytes));
  return buffer;
}

void backend_write(void *buffer, size_t offset, const void *data, size_t bytes) {
  check(cudaMemcpy((char *)buffer + offset, data, bytes, cudaMemcpyHostToDevice));
}

void backend_read(void *buffer, size_t offset, void *data, size_t bytes) {
  check(cudaMemcpy(data, (char *)buffer + offset, bytes, cudaMemcpyDeviceToHost));
}

void backend_wait(void) {
  check(cudaGetLastError());
  check(cudaDeviceSynchronize());
}
