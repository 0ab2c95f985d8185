#include "runtime/attributes.h"

#include <string.h>

int rt_limits[CU_DEVICE_ATTRIBUTE_MAX] = {
#define ATTRIBUTE(name, value) [CU_DEVICE_ATTRIBUTE_##name] = (value),
#include "model/h100.def"
#undef ATTRIBUTE
};

// What an H100 has and Margay does not.
static const bool absent[CU_DEVICE_ATTRIBUTE_MAX] = {
    [CU_DEVICE_ATTRIBUTE_ECC_ENABLED] = true,
    [CU_DEVICE_ATTRIBUTE_COOPERATIVE_MULTI_DEVICE_LAUNCH] = true,
    [CU_DEVICE_ATTRIBUTE_SPARSE_CUDA_ARRAY_SUPPORTED] = true,
    [CU_DEVICE_ATTRIBUTE_DEFERRED_MAPPING_CUDA_ARRAY_SUPPORTED] = true,
    [CU_DEVICE_ATTRIBUTE_TIMELINE_SEMAPHORE_INTEROP_SUPPORTED] = true,
    [CU_DEVICE_ATTRIBUTE_GPU_DIRECT_RDMA_SUPPORTED] = true,
    [CU_DEVICE_ATTRIBUTE_GPU_DIRECT_RDMA_WITH_CUDA_VMM_SUPPORTED] = true,
    [CU_DEVICE_ATTRIBUTE_GPU_DIRECT_RDMA_FLUSH_WRITES_OPTIONS] = true,
    [CU_DEVICE_ATTRIBUTE_GPU_DIRECT_RDMA_WRITES_ORDERING] = true,
    [CU_DEVICE_ATTRIBUTE_DMA_BUF_SUPPORTED] = true,
    [CU_DEVICE_ATTRIBUTE_TENSOR_MAP_ACCESS_SUPPORTED] = true,
    [CU_DEVICE_ATTRIBUTE_HANDLE_TYPE_FABRIC_SUPPORTED] = true,
    [CU_DEVICE_ATTRIBUTE_UNIFIED_FUNCTION_POINTERS] = true,
};

void rt_adopt_limits(const int *gpu_attributes) {
  memcpy(rt_limits, gpu_attributes, sizeof rt_limits);
}

static bool is_about_sharing(CUdevice_attribute attribute) {
  return attribute == CU_DEVICE_ATTRIBUTE_IPC_EVENT_SUPPORTED ||
         attribute == CU_DEVICE_ATTRIBUTE_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR_SUPPORTED ||
         attribute == CU_DEVICE_ATTRIBUTE_MEMPOOL_SUPPORTED_HANDLE_TYPES;
}

int rt_device_attribute(const rt_device *d, CUdevice_attribute attribute) {
  if (is_about_sharing(attribute) && !d->backend->ops->mapping->share) return 0;
  // Programs tell devices apart by their place on the bus.
  if (attribute == CU_DEVICE_ATTRIBUTE_PCI_BUS_ID) return d->identity + 1;
  if (attribute == CU_DEVICE_ATTRIBUTE_MULTI_GPU_BOARD_GROUP_ID) return d->identity;
  if (attribute == CU_DEVICE_ATTRIBUTE_MEMPOOL_SUPPORTED_HANDLE_TYPES)
    return CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR;
  return absent[attribute] ? 0 : rt_limits[attribute];
}

void rt_device_name(const rt_device *d, char *name, size_t size) {
  const char *gpu = d->backend->gpu_name;
  snprintf(name, size, "Margay %s%s%s", d->backend->name, gpu ? " on " : "", gpu ? gpu : "");
}

CUuuid rt_device_uuid(int identity) {
  static const char maker[] = "Margay device";
  CUuuid uuid = {0};
  memcpy(uuid.bytes, maker, sizeof maker);
  uuid.bytes[sizeof uuid.bytes - 1] = (char)identity;
  return uuid;
}
