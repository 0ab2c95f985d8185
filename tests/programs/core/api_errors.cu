// Runtime error codes: bad launches, bad arguments, the last-error slot, and a sticky illegal
// address.
// check: skip (it makes errors on purpose)
#include "../common.h"

__device__ int symbol[4];

__global__ void store(int *p) {
  *p = 7;
}
__global__ void __launch_bounds__(64) bounded(int *p) {
  *p = 8;
}

static void show(const char *label, cudaError_t status) {
  printf("%s: %s\n", label, cudaGetErrorName(status));
}

static void try_launch(const char *label, void (*kernel)(int *), dim3 grid, dim3 block, int *p) {
  kernel<<<grid, block>>>(p);
  show(label, cudaGetLastError());
}

int main() {
  int *p, *other, host[8] = {};
  CHECK(cudaMalloc(&p, sizeof host));

  try_launch("1025 threads", store, 1, 1025, p);
  try_launch("32x32x2 threads", store, 1, dim3(32, 32, 2), p);
  try_launch("block depth 65", store, 1, dim3(1, 1, 65), p);
  try_launch("empty grid", store, 0, 1, p);
  try_launch("grid height 65536", store, dim3(1, 65536), 1, p);
  try_launch("above launch bounds", bounded, 1, 128, p);
  try_launch("valid launch", store, 1, 1, p);

  show("copy to null", cudaMemcpy(nullptr, host, sizeof host, cudaMemcpyHostToDevice));
  show("copy of zero bytes", cudaMemcpy(p, host, 0, cudaMemcpyHostToDevice));
  show("peek after a later success", cudaPeekAtLastError());
  show("get", cudaGetLastError());
  show("get again", cudaGetLastError());

  show("unknown copy direction", cudaMemcpy(p, host, sizeof host, cudaMemcpyKind(7)));
  show("pitch below width", cudaMemcpy2D(p, 4, host, 16, 16, 2, cudaMemcpyHostToDevice));
  show("copy past a symbol", cudaMemcpyToSymbol(symbol, host, sizeof host));
  show("huge allocation", cudaMalloc(&other, size_t(1) << 50));
  show("free of null", cudaFree(nullptr));
  show("free of an interior pointer", cudaFree(p + 1));
  show("device 999", cudaSetDevice(999));
  CHECK(cudaMalloc(&other, 64));
  CHECK(cudaFree(other));
  show("second free", cudaFree(other));

  cudaEvent_t event;
  float ms;
  CHECK(cudaEventCreate(&event));
  show("time of an unrecorded event", cudaEventElapsedTime(&ms, event, event));
  CHECK(cudaEventDestroy(event));
  cudaGetLastError();

  CHECK(cudaMemcpy(host, p, sizeof(int), cudaMemcpyDeviceToHost));
  printf("still working: %d\n", host[0]);

  store<<<1, 1>>>(nullptr);
  show("store through null", cudaDeviceSynchronize());
  show("sticky get", cudaGetLastError());
  show("sticky synchronize", cudaDeviceSynchronize());
  show("sticky malloc", cudaMalloc(&other, 64));
  show("sticky copy", cudaMemcpy(host, p, sizeof(int), cudaMemcpyDeviceToHost));
  printf("message: %s\n", cudaGetErrorString(cudaErrorIllegalAddress));
}
