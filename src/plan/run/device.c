#include "plan/run/device.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

#define QUOTED(name) #name

static bool load_driver(plan_device *d, bool is_gpu, diag *error) {
  char path[PATH_MAX];
  snprintf(path, sizeof path, "%s%slibcuda.so.1", is_gpu ? "" : d->site->libraries,
           is_gpu ? "" : "/");
  void *library = dlopen(path, RTLD_LAZY);
  if (!library && is_gpu)
    return diag_fail(error, "there is no NVIDIA driver (libcuda.so.1) here; use --device cpu");
  if (!library) return diag_fail(error, "%s", dlerror());
#define FIND(name)                                                                                 \
  if (!(*(void **)&d->name = dlsym(library, QUOTED(name))))                                        \
    return diag_fail(error, "the driver lacks " #name "; it is too old");
  PLAN_DRIVER_FUNCTIONS(FIND)
  return true;
}

bool plan_device_check(const plan_device *d, CUresult status, const char *call, diag *error) {
  const char *text = NULL;
  if (status == CUDA_SUCCESS) return true;
  d->cuGetErrorString(status, &text);
  return diag_fail(error, "the %s device: %s (in %s)", d->site->device,
                   text ? text : "unknown error", call);
}

bool plan_device_open(plan_device *d, const plan_site *site, diag *error) {
  *d = (plan_device){.site = site};
  bool is_gpu = strcmp(site->device, "gpu") == 0;
  CUdevice device;
  char name[256];
  int major, minor;
  if (!load_driver(d, is_gpu, error) || !PLAN_CALL_DRIVER(d, error, cuInit, 0) ||
      !PLAN_CALL_DRIVER(d, error, cuDeviceGet, &device, 0) ||
      !PLAN_CALL_DRIVER(d, error, cuDevicePrimaryCtxRetain, &d->context, device) ||
      !PLAN_CALL_DRIVER(d, error, cuCtxSetCurrent, d->context))
    return false;
  d->cuDeviceGetName(name, sizeof name, device);
  d->cuDeviceGetAttribute(&major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, device);
  d->cuDeviceGetAttribute(&minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, device);
  d->cuDeviceGetAttribute(&d->processors, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, device);
  if (is_gpu) d->gpu = model_gpu_like(name), d->architecture = 10 * major + minor;
  return true;
}

double plan_now(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}
