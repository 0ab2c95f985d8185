// Runs a kernel through whichever libcuda.so.1 the process finds: NVIDIA's or Margay's.
#include <dlfcn.h>

#include "conformance.h"

typedef uint64_t address;
enum { JIT_ERROR_LOG = 5, JIT_ERROR_LOG_SIZE = 6 };

#define DRIVER_FUNCTIONS(X)                                                                        \
  X(cuInit, unsigned)                                                                              \
  X(cuDevicePrimaryCtxRetain, void **, int)                                                        \
  X(cuCtxSetCurrent, void *)                                                                       \
  X(cuCtxSynchronize, void)                                                                        \
  X(cuModuleLoadDataEx, void **, const void *, unsigned, int *, void **)                           \
  X(cuModuleGetFunction, void **, void *, const char *)                                            \
  X(cuModuleUnload, void *)                                                                        \
  X(cuMemAlloc_v2, address *, size_t)                                                              \
  X(cuMemFree_v2, address)                                                                         \
  X(cuMemsetD8_v2, address, unsigned char, size_t)                                                 \
  X(cuMemcpyHtoD_v2, address, const void *, size_t)                                                \
  X(cuMemcpyDtoH_v2, void *, address, size_t)                                                      \
  X(cuLaunchKernel, void *, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned,  \
    void *, void **, void **)

#define DECLARE(name, ...) static int (*name)(__VA_ARGS__);
DRIVER_FUNCTIONS(DECLARE)

static bool succeeded(const char *name, int status) {
  if (status) fprintf(stderr, "%s failed with CUDA error %d\n", name, status);
  return !status;
}

#define CALL(name, ...) succeeded(#name, name(__VA_ARGS__))

bool gpu_open(void) {
  void *library = dlopen("libcuda.so.1", RTLD_NOW);
#define FIND(name, ...) &&(name = (__typeof__(name))dlsym(library, #name))
  if (!(library DRIVER_FUNCTIONS(FIND))) {
    fprintf(stderr, "%s\n", dlerror());
    return false;
  }
  void *context = NULL;
  return CALL(cuInit, 0) && CALL(cuDevicePrimaryCtxRetain, &context, 0) &&
         CALL(cuCtxSetCurrent, context);
}

static bool load(const char *ptx, void **module, void **kernel) {
  char log[4096] = "";
  int options[] = {JIT_ERROR_LOG, JIT_ERROR_LOG_SIZE};
  void *values[] = {log, (void *)sizeof log};
  if (CALL(cuModuleLoadDataEx, module, ptx, COUNT_OF(options), options, values))
    return CALL(cuModuleGetFunction, kernel, *module, "run");
  fprintf(stderr, "%s\n", log);
  return false;
}

bool gpu_run(const char *ptx, const batch *b, const uint8_t *inputs, uint64_t *outputs) {
  const family *f = b->family;
  size_t output_bytes = b->output_columns * f->threads * sizeof *outputs;
  void *module = NULL;
  void *kernel = NULL;
  address in = 0;
  if (!load(ptx, &module, &kernel) ||
      !CALL(cuMemAlloc_v2, &in, b->input_bytes + output_bytes + scratch_bytes(f)))
    return false;
  address out = in + b->input_bytes;
  address scratch = out + output_bytes;
  uint64_t parameters[] = {0xf1e2d3c4b5a69788, 0x0819fa2b3c4d5e6f};
  void *arguments[] = {&in, &out, &scratch, parameters};
  return CALL(cuMemcpyHtoD_v2, in, inputs, b->input_bytes) &&
         CALL(cuMemsetD8_v2, out, 0, output_bytes) &&
         CALL(cuLaunchKernel, kernel, f->threads / BLOCK_THREADS, 1, 1, BLOCK_THREADS, 1, 1, 0,
              NULL, arguments, NULL) &&
         succeeded("the kernel", cuCtxSynchronize()) &&
         CALL(cuMemcpyDtoH_v2, outputs, out, output_bytes) && CALL(cuMemFree_v2, in) &&
         CALL(cuModuleUnload, module);
}
