// What CUDA knows about an address.
#include <string.h>

#include "cuda/api.h"
#include "runtime/memory/virtual.h"

typedef struct answer {
  uint64_t value;
  size_t size; // 0 for an attribute that does not exist
} answer;

static answer word(uint64_t value) {
  return (answer){value, sizeof(uint64_t)};
}

static answer integer(int value) {
  return (answer){(unsigned)value, sizeof(int)};
}

// What the current device may do with the memory.
static CUmemAccess_flags access_of(const rt_allocation *a) {
  const rt_context *context = cuda_this_thread.context;
  if (rt_virtual_memory_of(a))
    return rt_virtual_access(a, (context ? context->device : a->device)->ordinal);
  bool is_read_only = a->kind == RT_MEMORY_REGISTERED && (a->flags & CU_MEMHOSTREGISTER_READ_ONLY);
  return is_read_only ? CU_MEM_ACCESS_FLAGS_PROT_READ : CU_MEM_ACCESS_FLAGS_PROT_READWRITE;
}

static answer attribute_of(const rt_allocation *a, uint64_t address, CUpointer_attribute which) {
  bool on_device = a->kind == RT_MEMORY_DEVICE || a->kind == RT_MEMORY_MANAGED;
  uint64_t start = a->address, size = a->size;
  if (rt_virtual_memory_of(a)) rt_virtual_reservation(address, &start, &size);
  switch (which) {
  case CU_POINTER_ATTRIBUTE_CONTEXT: return word((uintptr_t)a->object.context);
  case CU_POINTER_ATTRIBUTE_MEMORY_TYPE:
    return integer(on_device ? CU_MEMORYTYPE_DEVICE : CU_MEMORYTYPE_HOST);
  case CU_POINTER_ATTRIBUTE_DEVICE_POINTER: return word(a->protection == RT_CLOSED ? 0 : address);
  case CU_POINTER_ATTRIBUTE_HOST_POINTER: return word(a->kind == RT_MEMORY_DEVICE ? 0 : address);
  case CU_POINTER_ATTRIBUTE_SYNC_MEMOPS: return integer(a->synchronous_operations);
  case CU_POINTER_ATTRIBUTE_BUFFER_ID:
  case CU_POINTER_ATTRIBUTE_MEMORY_BLOCK_ID: return word(a->object.id);
  case CU_POINTER_ATTRIBUTE_IS_MANAGED: return integer(a->kind == RT_MEMORY_MANAGED);
  case CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL: return integer(a->device ? a->device->ordinal : 0);
  case CU_POINTER_ATTRIBUTE_RANGE_START_ADDR: return word(start);
  case CU_POINTER_ATTRIBUTE_MAPPING_BASE_ADDR: return word(a->address);
  case CU_POINTER_ATTRIBUTE_RANGE_SIZE: return word(size);
  case CU_POINTER_ATTRIBUTE_MAPPING_SIZE: return word(a->size);
  case CU_POINTER_ATTRIBUTE_MAPPED: return integer(true);
  case CU_POINTER_ATTRIBUTE_ACCESS_FLAGS: return integer(access_of(a));
  case CU_POINTER_ATTRIBUTE_ALLOWED_HANDLE_TYPES: return word(a->handle_types);
  case CU_POINTER_ATTRIBUTE_MEMPOOL_HANDLE: return word((uintptr_t)a->pool);
  case CU_POINTER_ATTRIBUTE_IS_LEGACY_CUDA_IPC_CAPABLE: return integer(rt_memory_is_plain(a));
  case CU_POINTER_ATTRIBUTE_IS_GPU_DIRECT_RDMA_CAPABLE:
  case CU_POINTER_ATTRIBUTE_IS_HW_DECOMPRESS_CAPABLE: return integer(false);
  default: return (answer){0};
  }
}

static CUresult give(void *data, answer found) {
  if (!data || !found.size) return CUDA_ERROR_INVALID_VALUE;
  memcpy(data, &found.value, found.size);
  return CUDA_SUCCESS;
}

CUresult cuPointerGetAttribute(void *data, CUpointer_attribute attribute, CUdeviceptr ptr) {
  RT_TRY(cuda_ready());
  const rt_allocation *allocation = rt_memory_find(ptr);
  if (!allocation) return CUDA_ERROR_INVALID_VALUE;
  answer found = attribute_of(allocation, ptr, attribute);
  bool is_pointer = attribute == CU_POINTER_ATTRIBUTE_HOST_POINTER ||
                    attribute == CU_POINTER_ATTRIBUTE_DEVICE_POINTER;
  if (is_pointer && !found.value) return CUDA_ERROR_INVALID_VALUE;
  return give(data, found);
}

// Unlike the call for one attribute, this has answers for pageable memory too.
CUresult cuPointerGetAttributes(unsigned numAttributes, CUpointer_attribute *attributes,
                                void **data, CUdeviceptr ptr) {
  RT_TRY(cuda_ready());
  if (!numAttributes || !attributes || !data) return CUDA_ERROR_INVALID_VALUE;
  static const rt_allocation nothing;
  const rt_allocation *allocation = rt_memory_find(ptr);
  for (unsigned i = 0; i < numAttributes; i++) {
    answer found = attribute_of(allocation ? allocation : &nothing, ptr, attributes[i]);
    if (!allocation) found.value = attributes[i] == CU_POINTER_ATTRIBUTE_HOST_POINTER ? ptr : 0;
    if (!allocation && attributes[i] == CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL)
      found = integer(CU_DEVICE_INVALID);
    RT_TRY(give(data[i], found));
  }
  return CUDA_SUCCESS;
}

CUresult cuPointerSetAttribute(const void *value, CUpointer_attribute attribute, CUdeviceptr ptr) {
  RT_TRY(cuda_ready());
  rt_allocation *allocation = rt_memory_find(ptr);
  if (!allocation || !value || attribute != CU_POINTER_ATTRIBUTE_SYNC_MEMOPS)
    return CUDA_ERROR_INVALID_VALUE;
  allocation->synchronous_operations = *(const unsigned char *)value != 0;
  return CUDA_SUCCESS;
}

CUresult cuMemGetAddressRange(CUdeviceptr *pbase, size_t *psize, CUdeviceptr dptr) {
  rt_context *context;
  RT_TRY(cuda_context(&context));
  const rt_allocation *allocation = rt_memory_find(dptr);
  if (!allocation || allocation->protection == RT_CLOSED) return CUDA_ERROR_NOT_FOUND;
  if (pbase) *pbase = allocation->address;
  if (psize) *psize = allocation->size;
  return CUDA_SUCCESS;
}

cudaError_t cudaPointerGetAttributes(struct cudaPointerAttributes *attributes, const void *ptr) {
  static const enum cudaMemoryType types[] = {[RT_MEMORY_DEVICE] = cudaMemoryTypeDevice,
                                              [RT_MEMORY_MANAGED] = cudaMemoryTypeManaged,
                                              [RT_MEMORY_PINNED] = cudaMemoryTypeHost,
                                              [RT_MEMORY_REGISTERED] = cudaMemoryTypeHost};
  RT_TRY(cuda_ready());
  if (!attributes) return cudaErrorInvalidValue;
  const rt_allocation *allocation = rt_memory_find((uintptr_t)ptr);
  // Member by member, because the structure is shorter in CUDA 12.
  attributes->type = allocation ? types[allocation->kind] : cudaMemoryTypeUnregistered;
  attributes->device = allocation ? allocation->device->ordinal : cudaInvalidDeviceId;
  attributes->devicePointer =
      allocation && allocation->protection != RT_CLOSED ? (void *)ptr : NULL;
  attributes->hostPointer = attributes->type == cudaMemoryTypeDevice ? NULL : (void *)ptr;
  return cudaSuccess;
}
