// Finding devices and asking about them.
#include <stdlib.h>
#include <string.h>

#include "base/bits.h"
#include "cuda/api.h"
#include "runtime/attributes.h"

typedef struct property {
  CUdevice_attribute attribute;
  unsigned size;
  bool only_in_12;
} property;

static const property properties[] = {
#define MEMBER(name, attribute)                                                                    \
  {CU_DEVICE_ATTRIBUTE_##attribute, sizeof(((struct cudaDeviceProp *)NULL)->name), false},
#define ONLY_IN_12(attribute) {CU_DEVICE_ATTRIBUTE_##attribute, sizeof(int), true},
#include "cuda/properties.def"
#undef MEMBER
#undef ONLY_IN_12
};

CUresult cuDeviceGetCount(int *count) {
  if (count) *count = 0;
  if (!rt_is_orphan()) RT_TRY(cuda_ready());
  return CUDA_GIVE(count, (int)rt_get_options()->device_count);
}
CUDA_ALIAS(cudaGetDeviceCount, cuDeviceGetCount);

CUresult cuDeviceGet(CUdevice *device, int ordinal) {
  rt_device *d;
  RT_TRY(cuda_device(ordinal, &d));
  return CUDA_GIVE(device, ordinal);
}

// The devices all report the same.
cudaError_t cudaChooseDevice(int *device, const struct cudaDeviceProp *prop) {
  return prop ? cuDeviceGet(device, 0) : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuDeviceGetName(char *name, int len, CUdevice dev) {
  rt_device *d;
  RT_TRY(cuda_device(dev, &d));
  if (!name || len <= 0) return CUDA_ERROR_INVALID_VALUE;
  rt_device_name(d, name, (size_t)len);
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetUuid(CUuuid *uuid, CUdevice dev) {
  rt_device *d;
  RT_TRY(cuda_device(dev, &d));
  return CUDA_GIVE(uuid, rt_device_uuid(d->identity));
}
CUDA_ALIAS(cuDeviceGetUuid, cuDeviceGetUuid_v2);

CUresult cuDeviceTotalMem(size_t *bytes, CUdevice dev) {
  rt_device *d;
  RT_TRY(cuda_device(dev, &d));
  uint64_t total_bytes;
  d->backend->ops->memory_info(d->backend, NULL, &total_bytes);
  return CUDA_GIVE(bytes, total_bytes);
}

CUresult cuDeviceGetAttribute(int *pi, CUdevice_attribute attrib, CUdevice dev) {
  rt_device *d;
  RT_TRY(cuda_device(dev, &d));
  if (attrib < 1 || attrib >= CU_DEVICE_ATTRIBUTE_MAX) return CUDA_ERROR_INVALID_VALUE;
  return CUDA_GIVE(pi, rt_device_attribute(d, attrib));
}
CUDA_ALIAS(cudaDeviceGetAttribute, cuDeviceGetAttribute);

CUresult cuDeviceComputeCapability(int *major, int *minor, CUdevice dev) {
  RT_TRY(cuDeviceGetAttribute(major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, dev));
  return cuDeviceGetAttribute(minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, dev);
}

CUresult cuDeviceGetExecAffinitySupport(int *pi, CUexecAffinityType type, CUdevice dev) {
  rt_device *d;
  RT_TRY(cuda_device(dev, &d));
  return type == CU_EXEC_AFFINITY_TYPE_SM_COUNT ? CUDA_GIVE(pi, 0) : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuDeviceGetPCIBusId(char *pciBusId, int len, CUdevice dev) {
  int bus;
  RT_TRY(cuDeviceGetAttribute(&bus, CU_DEVICE_ATTRIBUTE_PCI_BUS_ID, dev));
  if (!pciBusId || len <= 0) return CUDA_ERROR_INVALID_VALUE;
  bool fits = snprintf(pciBusId, (size_t)len, "0000:%02X:00.0", (unsigned)bus) < len;
  return fits ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}
CUDA_ALIAS(cudaDeviceGetPCIBusId, cuDeviceGetPCIBusId);

// [domain:]bus:device[.function]
CUresult cuDeviceGetByPCIBusId(CUdevice *dev, const char *pciBusId) {
  RT_TRY(cuda_ready());
  const char *colon = pciBusId ? strchr(pciBusId, ':') : NULL;
  if (!colon) return CUDA_ERROR_INVALID_VALUE;
  long wanted = strtol(strchr(colon + 1, ':') ? colon + 1 : pciBusId, NULL, 16);
  for (int ordinal = 0;; ordinal++) {
    int bus;
    RT_TRY(cuDeviceGetAttribute(&bus, CU_DEVICE_ATTRIBUTE_PCI_BUS_ID, ordinal));
    if (bus == wanted) return CUDA_GIVE(dev, ordinal);
  }
}
CUDA_ALIAS(cudaDeviceGetByPCIBusId, cuDeviceGetByPCIBusId);

CUresult cuDeviceGetProperties(CUdevprop *prop, CUdevice dev) {
  rt_device *d;
  RT_TRY(cuda_device(dev, &d));
  CUdevprop limits = {
      .maxThreadsPerBlock = RT_LIMIT(MAX_THREADS_PER_BLOCK),
      .maxThreadsDim = {RT_LIMIT(MAX_BLOCK_DIM_X), RT_LIMIT(MAX_BLOCK_DIM_Y),
                        RT_LIMIT(MAX_BLOCK_DIM_Z)},
      .maxGridSize = {RT_LIMIT(MAX_GRID_DIM_X), RT_LIMIT(MAX_GRID_DIM_Y), RT_LIMIT(MAX_GRID_DIM_Z)},
      .sharedMemPerBlock = RT_LIMIT(MAX_SHARED_MEMORY_PER_BLOCK),
      .totalConstantMemory = RT_LIMIT(TOTAL_CONSTANT_MEMORY),
      .SIMDWidth = RT_LIMIT(WARP_SIZE),
      .memPitch = RT_LIMIT(MAX_PITCH),
      .regsPerBlock = RT_LIMIT(MAX_REGISTERS_PER_BLOCK),
      .clockRate = RT_LIMIT(CLOCK_RATE),
      .textureAlign = RT_LIMIT(TEXTURE_ALIGNMENT)};
  return CUDA_GIVE(prop, limits);
}

// Fills a cudaDeviceProp of `size` bytes. The versions share the members before `properties`.
static CUresult describe(struct cudaDeviceProp *prop, size_t size, int ordinal, bool for_13) {
  rt_device *d;
  RT_TRY(cuda_device(ordinal, &d));
  if (!prop) return CUDA_ERROR_INVALID_VALUE;
  memset(prop, 0, size);
  rt_device_name(d, prop->name, sizeof prop->name);
  prop->uuid = rt_device_uuid(d->identity);
  RT_TRY(cuDeviceTotalMem(&prop->totalGlobalMem, ordinal));
  size_t offset = offsetof(struct cudaDeviceProp, sharedMemPerBlock);
  for (const property *p = properties; p < properties + COUNT_OF(properties); p++) {
    if (p->only_in_12 && for_13) continue;
    offset = align_up(offset, p->size);
    if (offset + p->size > size) break;
    int64_t value = rt_device_attribute(d, p->attribute);
    memcpy((char *)prop + offset, &value, p->size);
    offset += p->size;
  }
  return CUDA_SUCCESS;
}

cudaError_t cudaGetDeviceProperties(struct cudaDeviceProp *prop, int device) {
  return describe(prop, sizeof *prop, device, true);
}

cudaError_t cudaGetDeviceProperties_v2(struct cudaDeviceProp *prop, int device) {
  enum { SIZE_IN_12 = 1032 };
  return describe(prop, SIZE_IN_12, device, false);
}

// CUDA 12 keeps this name for programs built with CUDA 11.
cudaError_t cudaGetDeviceProperties_cuda12(struct cudaDeviceProp *prop, int device) {
  enum { SIZE_IN_11 = 728 };
  return describe(prop, SIZE_IN_11, device, false);
}
