// A program, or a library, for the tests of `margay run`. Its first argument says what it does.
#include <dlfcn.h>

#include <cstdio>
#include <cstdlib>
#include <string>

__global__ void square(int *p) {
  *p *= *p;
}
__global__ void endless(volatile int *p) {
  while (*p >= 0) continue;
}
__device__ __noinline__ int deeper(int *outer) {
  int frame[64];
  for (int i = 0; i < 64; i++) frame[i] = outer[i % 2] + i;
  return *outer < 0 ? 0 : deeper(frame) + frame[*outer % 64];
}
__global__ void overflow(int *p) {
  *p = deeper(p);
}

static void launch(void (*kernel)(int *), int value) {
  int *p;
  cudaMalloc(&p, 2 * sizeof value);
  cudaMemcpy(p, &value, sizeof value, cudaMemcpyHostToDevice);
  kernel<<<1, 1>>>(value ? p : nullptr);
  cudaMemcpy(&value, p, sizeof value, cudaMemcpyDeviceToHost);
  cudaFree(p);
  printf("%d %s\n", value, cudaGetErrorName(cudaGetLastError()));
}

// NCCL defines this name of CUDA 12 for itself. The runtime does not start here.
extern "C" cudaError_t cudaStreamGetCaptureInfo_v2(cudaStream_t stream,
                                                   cudaStreamCaptureStatus *status) {
  return cudaStreamIsCapturing(stream, status);
}

// Its name looks like the runtime's, and it must be left alone.
extern "C" __attribute__((noinline)) void cudaSquare(int value) {
  launch(square, value);
}

static struct Lifetime {
  bool wanted = getenv("SUBJECT_LIFETIME");
  Lifetime() {
    if (wanted) cudaSquare(2);
  }
  ~Lifetime() {
    if (wanted) cudaSquare(4);
  }
} lifetime;

static void use_library(const char *path, const char *function) {
  void *library = dlopen(path, RTLD_NOW);
  ((void (*)(int))dlsym(library, function))(5);
  dlclose(library);
}

int main(int argc, char **argv) {
  std::string what = argc > 1 ? argv[1] : "square";
  setvbuf(stdout, nullptr, _IOLBF, 0);
  if (what == "square") cudaSquare(3);
  if (what == "twice") cudaSquare(3), cudaSquare(3);
  if (what == "fault") launch(square, 0);
  if (what == "overflow") launch(overflow, 1);
  if (what == "library") use_library(argv[2], argv[3]), use_library(argv[2], argv[3]);
  if (what == "endless" || what == "abandon") {
    int *p;
    cudaMalloc(&p, sizeof *p);
    cudaMemset(p, 0, sizeof *p);
    endless<<<1, 1>>>(p);
    puts("launched");
    if (what == "endless") cudaDeviceSynchronize();
  }
  return what == "abandon" ? 7 : 0;
}
