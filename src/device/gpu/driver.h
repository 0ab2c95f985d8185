// NVIDIA's driver, found and loaded at run time.
#pragma once

#include <cuda.h>

#include "base/diag.h"

// The headers declare only its second version, which earlier drivers for CUDA 12 lack.
#undef cuEventElapsedTime
__typeof__(cuEventElapsedTime_v2) cuEventElapsedTime;

// clang-format off
#define GPU_DRIVER_FUNCTIONS(X) \
  X(cuInit) X(cuGetErrorString) \
  X(cuDeviceGet) X(cuDeviceGetName) X(cuDeviceGetAttribute) X(cuDeviceTotalMem) \
  X(cuDevicePrimaryCtxRetain) X(cuDevicePrimaryCtxRelease) X(cuDevicePrimaryCtxReset) \
  X(cuCtxSetCurrent) X(cuCtxSetLimit) X(cuCtxGetLimit) \
  X(cuMemGetInfo) X(cuMemAlloc) X(cuMemAllocManaged) X(cuMemHostAlloc) X(cuMemFree) \
  X(cuMemFreeHost) X(cuMemHostRegister) X(cuMemHostUnregister) X(cuPointerGetAttributes) \
  X(cuMemAddressReserve) X(cuMemAddressFree) X(cuMemCreate) X(cuMemRelease) X(cuMemMap) \
  X(cuMemUnmap) X(cuMemSetAccess) \
  X(cuMemcpyAsync) X(cuMemcpy3DAsync) X(cuMemsetD8Async) X(cuMemsetD16Async) X(cuMemsetD32Async) \
  X(cuMemsetD2D8Async) X(cuMemsetD2D16Async) X(cuMemsetD2D32Async) \
  X(cuArray3DCreate) X(cuArrayDestroy) X(cuMipmappedArrayCreate) X(cuMipmappedArrayGetLevel) \
  X(cuMipmappedArrayDestroy) X(cuTexObjectCreate) X(cuTexObjectDestroy) X(cuSurfObjectCreate) \
  X(cuSurfObjectDestroy) \
  X(cuModuleLoadData) X(cuModuleLoadDataEx) X(cuModuleUnload) X(cuModuleGetFunction) \
  X(cuModuleGetGlobal) X(cuLinkCreate) X(cuLinkAddData) X(cuLinkComplete) X(cuLinkDestroy) \
  X(cuFuncGetAttribute) X(cuFuncSetAttribute) X(cuLaunchKernelEx) \
  X(cuStreamCreateWithPriority) X(cuStreamQuery) X(cuStreamSynchronize) X(cuStreamWaitEvent) \
  X(cuEventCreate) X(cuEventRecord) X(cuEventQuery) X(cuEventSynchronize) X(cuEventElapsedTime)
// clang-format on

typedef struct gpu_driver {
#define GPU_POINTER(name) __typeof__(name) *(name);
  GPU_DRIVER_FUNCTIONS(GPU_POINTER)
#undef GPU_POINTER
} gpu_driver;

// Looks where the dynamic loader would, passing over Margay's own libcuda. It is never unloaded.
bool gpu_driver_load(gpu_driver *driver, diag *error);
const char *gpu_error_text(const gpu_driver *driver, CUresult status);
