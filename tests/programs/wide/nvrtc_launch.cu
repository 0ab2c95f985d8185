// NVRTC compiling a template to PTX, launched by the driver API on memory from the runtime API.
// flags: -lnvrtc -lcuda
#include <cuda.h>
#include <nvrtc.h>

#include <string>

#include "../common.h"

// NVRTC and the driver both use zero for success.
#define REQUIRE(call)                                                                              \
  if (int status = (call)) printf("line %d failed: %d\n", __LINE__, status), exit(1)

static const char *SOURCE = R"(
template <class T, int WIDTH>
__global__ void window_sum(const T* in, T* out) {
  extern __shared__ int tile[];
  int t = threadIdx.x, i = blockIdx.x * blockDim.x + t;
  tile[t] = in[i];
  __syncthreads();
  T sum = OFFSET;
  for (int k = 0; k < WIDTH; k++) sum += tile[(t + k) % blockDim.x];
  out[i] = sum;
}
)";

static void compile_and_run(const char *instance, const char *define, int *in) {
  nvrtcProgram program;
  const char *options[] = {"--gpu-architecture=compute_80", define};
  const char *lowered;
  size_t size;
  REQUIRE(nvrtcCreateProgram(&program, SOURCE, "window.cu", 0, nullptr, nullptr));
  REQUIRE(nvrtcAddNameExpression(program, instance));
  REQUIRE(nvrtcCompileProgram(program, 2, options));
  REQUIRE(nvrtcGetLoweredName(program, instance, &lowered));
  REQUIRE(nvrtcGetPTXSize(program, &size));
  std::string ptx(size, '\0');
  REQUIRE(nvrtcGetPTX(program, ptx.data()));

  CUmodule module;
  CUfunction kernel;
  Buffer<int> out(512);
  void *arguments[] = {&in, &out.ptr};
  REQUIRE(cuModuleLoadDataEx(&module, ptx.c_str(), 0, nullptr, nullptr));
  REQUIRE(cuModuleGetFunction(&kernel, module, lowered));
  REQUIRE(
      cuLaunchKernel(kernel, 4, 1, 1, 128, 1, 1, 128 * sizeof(int), nullptr, arguments, nullptr));
  REQUIRE(cuCtxSynchronize());
  printf("%s is %s\n", instance, lowered);
  print_hash("  result", out.host());
  REQUIRE(cuModuleUnload(module));
  REQUIRE(nvrtcDestroyProgram(&program));
}

int main() {
  Buffer<int> in(random_ints<int>(512, 0, 999, 1)); // also makes the primary context current
  compile_and_run("window_sum<int, 3>", "-DOFFSET=0", in);
  compile_and_run("window_sum<unsigned, 17>", "-DOFFSET=5000", in);

  nvrtcProgram program;
  REQUIRE(nvrtcCreateProgram(&program, "__global__ void k() { undeclared(); }", "bad.cu", 0,
                             nullptr, nullptr));
  printf("bad source: %s\n", nvrtcGetErrorString(nvrtcCompileProgram(program, 0, nullptr)));
  REQUIRE(nvrtcDestroyProgram(&program));
}
