// The device that plans run on, through the CUDA driver API: NVIDIA's for a GPU, or else Margay's.
#pragma once

#include <cuda.h>

#include "model/gpu.h"
#include "plan/run/site.h"

// The headers declare only its second version, which earlier drivers for CUDA 12 lack.
#undef cuEventElapsedTime
__typeof__(cuEventElapsedTime_v2) cuEventElapsedTime;

// clang-format off
#define PLAN_DRIVER_FUNCTIONS(X) \
  X(cuInit) X(cuGetErrorString) X(cuDeviceGet) X(cuDeviceGetName) X(cuDeviceGetAttribute) \
  X(cuDevicePrimaryCtxRetain) X(cuCtxSetCurrent) X(cuMemGetInfo) X(cuMemAlloc) X(cuMemFree) \
  X(cuMemHostAlloc) X(cuMemFreeHost) X(cuMemHostRegister) X(cuMemHostUnregister) X(cuMemcpyAsync) \
  X(cuMemsetD8Async) X(cuModuleLoadData) X(cuModuleUnload) X(cuModuleGetFunction) \
  X(cuModuleGetGlobal) X(cuLaunchKernel) X(cuStreamCreate) X(cuStreamDestroy) \
  X(cuStreamSynchronize) X(cuStreamWaitEvent) X(cuEventCreate) X(cuEventDestroy) X(cuEventRecord) \
  X(cuEventElapsedTime)
// clang-format on

typedef struct plan_device {
#define PLAN_POINTER(name) __typeof__(name) *(name);
  PLAN_DRIVER_FUNCTIONS(PLAN_POINTER)
#undef PLAN_POINTER
  const plan_site *site;
  CUcontext context;    // which every thread must make current
  const model_gpu *gpu; // NULL where kernels run on the host, and can use its memory as it is
  int architecture;     // of a GPU
  int processors;
} plan_device;

// The driver is never unloaded.
bool plan_device_open(plan_device *d, const plan_site *site, diag *error);
// Returns whether `status` is success.
bool plan_device_check(const plan_device *d, CUresult status, const char *call, diag *error);
#define PLAN_CALL_DRIVER(d, error, function, ...)                                                  \
  plan_device_check(d, (d)->function(__VA_ARGS__), #function, error)
double plan_now(void); // in seconds
