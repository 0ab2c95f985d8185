// Compiles CUDA with NVIDIA's NVRTC, which is loaded only when the cache lacks something.
#include <dlfcn.h>
#include <limits.h>
#include <nvrtc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/bits.h"
#include "plan/run/cache.h"

// clang-format off
#define FUNCTIONS(X) \
  X(nvrtcCreateProgram) X(nvrtcCompileProgram) X(nvrtcDestroyProgram) X(nvrtcGetProgramLogSize) \
  X(nvrtcGetProgramLog) X(nvrtcGetPTXSize) X(nvrtcGetPTX) X(nvrtcGetCUBINSize) X(nvrtcGetCUBIN) \
  X(nvrtcVersion)
// clang-format on

typedef struct nvrtc {
#define POINTER(name) __typeof__(name) *(name);
  FUNCTIONS(POINTER)
} nvrtc;

static void *open_library(const plan_site *site) {
  static const char *const names[] = {"libnvrtc.so.13", "libnvrtc.so.12"};
  void *library = NULL;
  for (size_t i = 0; i < COUNT_OF(names) && !library; i++) {
    char path[PATH_MAX];
    if (site->toolkit &&
        snprintf(path, sizeof path, "%s/lib64/%s", site->toolkit, names[i]) < PATH_MAX)
      library = dlopen(path, RTLD_LAZY);
    if (!library) library = dlopen(names[i], RTLD_LAZY);
  }
  return library;
}

// NVRTC opens this by its bare name, which fails where the toolkit is off the loader's path.
static void open_builtins(const plan_site *site, const nvrtc *n) {
  char path[PATH_MAX];
  int major = 0, minor = 0;
  if (site->toolkit && !n->nvrtcVersion(&major, &minor) &&
      snprintf(path, sizeof path, "%s/lib64/libnvrtc-builtins.so.%d.%d", site->toolkit, major,
               minor) < PATH_MAX)
    dlopen(path, RTLD_LAZY);
}

static bool load(const plan_site *site, nvrtc *n, diag *error) {
  void *library = open_library(site);
  if (!library)
    return diag_fail(error, "cannot find NVRTC (libnvrtc.so.13); install the CUDA toolkit, and put "
                            "its nvcc on PATH or set CUDA_HOME"),
           false;
#define FIND(name)                                                                                 \
  if (!(*(void **)&n->name = dlsym(library, #name)))                                               \
    return diag_fail(error, "NVRTC lacks " #name), false;
  FUNCTIONS(FIND)
  open_builtins(site, n);
  return true;
}

static bool take_log(const nvrtc *n, nvrtcProgram program, diag *error) {
  size_t size = 0;
  n->nvrtcGetProgramLogSize(program, &size);
  char *log = calloc(size + 1, 1);
  if (log) n->nvrtcGetProgramLog(program, log);
  const char *line = log ? log : "out of memory";
  diag_fail(error, "NVRTC failed: %.*s", (int)strcspn(line, "\n"), line);
  free(log);
  return false;
}

static bool take_image(const nvrtc *n, nvrtcProgram program, bool is_ptx, plan_image *image,
                       diag *error) {
  (is_ptx ? n->nvrtcGetPTXSize : n->nvrtcGetCUBINSize)(program, &image->size);
  image->bytes = calloc(image->size + 1, 1);
  if (!image->bytes) return diag_fail(error, "out of memory");
  (is_ptx ? n->nvrtcGetPTX : n->nvrtcGetCUBIN)(program, image->bytes);
  return true;
}

bool plan_compile_cuda(const plan_site *site, const char *code, int architecture, unsigned flags,
                       plan_image *image, diag *error) {
  char target[64], how[PATH_MAX + 128];
  snprintf(target, sizeof target, architecture ? "-arch=sm_%d" : "-arch=compute_90", architecture);
  const char *options[] = {target, flags & PLAN_EXACT ? "-fmad=false" : "-fmad=true", "-w",
                           "-device-int128", "-Ofc=min"};
  snprintf(how, sizeof how, "nvrtc %s %s %u", site->toolkit ? site->toolkit : "", target, flags);
  if (plan_cache_read(site, how, code, image)) return true;
  nvrtc n = {0};
  nvrtcProgram program;
  if (!load(site, &n, error)) return false;
  if (n.nvrtcCreateProgram(&program, code, "kernels.cu", 0, NULL, NULL))
    return diag_fail(error, "NVRTC could not start");
  nvrtcResult status = NVRTC_ERROR_INVALID_OPTION; // as versions before 12.9 find the last one
  if (flags & PLAN_HASTY) status = n.nvrtcCompileProgram(program, COUNT_OF(options), options);
  if (status == NVRTC_ERROR_INVALID_OPTION)
    status = n.nvrtcCompileProgram(program, COUNT_OF(options) - 1, options);
  bool made =
      status ? take_log(&n, program, error) : take_image(&n, program, !architecture, image, error);
  n.nvrtcDestroyProgram(&program);
  if (made) plan_cache_write(site, how, code, *image);
  return made;
}
