// A driver for the executor to take as a GPU's. It passes each call on to Margay's own, and reports
// no architecture, so that kernels come as PTX.
//
// PRETEND_FAILURE="NAME N" fails the Nth call of that function. PRETEND_TRACE=FILE lists the calls.
#include <dlfcn.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "plan/run/device.h"

#define QUOTED(name) #name

typedef uint64_t word;
#define WORDS word a, word b, word c, word d, word e, word f, word g, word h, word i, word j, word k

static void *own_driver;
static FILE *trace;

__attribute__((constructor)) static void start(void) {
  setenv("MARGAY_DEVICE", "cpu", 1);
  if (!(own_driver = dlopen(OWN_DRIVER, RTLD_LAZY))) abort();
  const char *path = getenv("PRETEND_TRACE");
  if (path && !(trace = fopen(path, "w"))) abort();
}

static bool fails(const char *name) {
  static atomic_long calls;
  const char *failure = getenv("PRETEND_FAILURE");
  size_t length = strlen(name);
  return failure && strncmp(failure, name, length) == 0 && failure[length] == ' ' &&
         ++calls == strtol(failure + length, NULL, 10);
}

static CUresult pass_on(const char *name, const char *symbol, WORDS) {
  if (trace) fprintf(trace, "%s %lu\n", name, strcmp(name, "cuMemcpyAsync") ? 0 : c);
  if (fails(name)) return CUDA_ERROR_UNKNOWN;
  CUresult (*function)(WORDS);
  *(void **)&function = dlsym(own_driver, symbol);
  CUresult status = function(a, b, c, d, e, f, g, h, i, j, k);
  if (strcmp(name, "cuDeviceGetAttribute") == 0 &&
      (int)b == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)
    *(int *)a = 0;
  return status;
}

#define PASS_ON(name)                                                                              \
  __attribute__((visibility("default"))) CUresult own_##name(WORDS) __asm__(QUOTED(name));         \
  CUresult own_##name(WORDS) {                                                                     \
    return pass_on(#name, QUOTED(name), a, b, c, d, e, f, g, h, i, j, k);                          \
  }
PLAN_DRIVER_FUNCTIONS(PASS_ON)
PASS_ON(cuGetExportTable) // NVRTC asks for it, and accepts a refusal
