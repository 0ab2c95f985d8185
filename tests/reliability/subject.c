// Usage: subject [BLOCKS [LAUNCHES [KERNELS]]]
//
// A CUDA program for faults to strike. It prints "right" if its sums are, and leaks one allocation,
// so that the checker has something to report.
#include "client.h"

int main(int argc, char **argv) {
  unsigned blocks = client_number(argc, argv, 1, 4), launches = client_number(argc, argv, 2, 2),
           kernels = client_number(argc, argv, 3, 1), calls = 0, *results = NULL;
  size_t count = (size_t)blocks * CLIENT_BLOCK;
  CUdeviceptr words = 0;
  CUstream stream = NULL;
  client_start();
  REQUIRE(cuStreamCreate(&stream, CU_STREAM_DEFAULT));
  REQUIRE(cuMemAlloc(&words, count * sizeof *results));
  REQUIRE(cuMemAllocHost((void **)&results, count * sizeof *results));
  REQUIRE(cuMemsetD32(words, 0, count));
  for (unsigned step = 1; step <= kernels; step++) {
    CUmodule module = client_module(step);
    for (unsigned i = 0; i < launches; i++) client_launch(module, words, blocks, stream);
    REQUIRE(cuLaunchHostFunc(stream, client_count, &calls));
    REQUIRE(cuStreamSynchronize(stream));
    REQUIRE(cuModuleUnload(module));
  }
  REQUIRE(cuMemcpyDtoH(results, words, count * sizeof *results));
  client_expect(calls, kernels);
  for (size_t i = 0; i < count; i++)
    client_expect(results[i], launches * (kernels * (kernels + 1) / 2));
  REQUIRE(cuMemFreeHost(results));
  puts("right");
  return 0;
}
