// Allocating, registering and freeing memory.
#include "runtime/memory.h"

#include "base/bits.h"
#include "cuda/api.h"
#include "runtime/attributes.h"
#include "runtime/graph/capture.h"

enum {
  HOST_ALLOCATION_FLAGS =
      CU_MEMHOSTALLOC_PORTABLE | CU_MEMHOSTALLOC_DEVICEMAP | CU_MEMHOSTALLOC_WRITECOMBINED,
  REGISTRATION_FLAGS = CU_MEMHOSTREGISTER_PORTABLE | CU_MEMHOSTREGISTER_DEVICEMAP |
                       CU_MEMHOSTREGISTER_IOMEMORY | CU_MEMHOSTREGISTER_READ_ONLY,
};

static CUresult allocate(void **pointer, size_t size, rt_memory_kind kind, unsigned flags) {
  rt_context *context;
  RT_TRY(cuda_context(&context));
  RT_TRY(CUDA_GIVE(pointer, NULL));
  if (size == 0)
    return cuda_is_runtime_call() || kind == RT_MEMORY_PINNED ? CUDA_SUCCESS
                                                              : CUDA_ERROR_INVALID_VALUE;
  RT_TRY(rt_capture_check_unsafe());
  rt_allocation *allocation;
  RT_TRY(rt_memory_allocate(context, size, kind, &allocation));
  allocation->flags = flags;
  *pointer = cuda_pointer(allocation->address);
  return CUDA_SUCCESS;
}

static bool is_host_memory(const rt_allocation *allocation) {
  return allocation &&
         (allocation->kind == RT_MEMORY_PINNED || allocation->kind == RT_MEMORY_REGISTERED);
}

// Device and managed memory

cudaError_t cudaMalloc(void **devPtr, size_t size) {
  return allocate(devPtr, size, RT_MEMORY_DEVICE, 0);
}
CUDA_ALIAS(cuMemAlloc_v2, cudaMalloc);

cudaError_t cudaMallocManaged(void **devPtr, size_t size, unsigned flags) {
  if (flags != cudaMemAttachGlobal && flags != cudaMemAttachHost) return cudaErrorInvalidValue;
  return allocate(devPtr, size, RT_MEMORY_MANAGED, flags);
}
CUDA_ALIAS(cuMemAllocManaged, cudaMallocManaged);

cudaError_t cudaMallocPitch(void **devPtr, size_t *pitch, size_t width, size_t height) {
  size_t row = align_up(width, RT_LIMIT(TEXTURE_ALIGNMENT)), size;
  if (!pitch) return cudaErrorInvalidValue;
  if (row < width || __builtin_mul_overflow(row, height, &size)) return cudaErrorMemoryAllocation;
  *pitch = size ? row : 0;
  return cudaMalloc(devPtr, size);
}

CUresult cuMemAllocPitch(CUdeviceptr *dptr, size_t *pPitch, size_t WidthInBytes, size_t Height,
                         unsigned ElementSizeBytes) {
  if (ElementSizeBytes != 4 && ElementSizeBytes != 8 && ElementSizeBytes != 16)
    return CUDA_ERROR_INVALID_VALUE;
  return cudaMallocPitch((void **)dptr, pPitch, WidthInBytes, Height);
}

cudaError_t cudaMalloc3D(struct cudaPitchedPtr *pitchedDevPtr, struct cudaExtent extent) {
  size_t rows;
  if (__builtin_mul_overflow(extent.height, extent.depth, &rows)) return cudaErrorMemoryAllocation;
  RT_TRY(CUDA_GIVE(pitchedDevPtr, (struct cudaPitchedPtr){NULL, 0, extent.width, extent.height}));
  return cudaMallocPitch(&pitchedDevPtr->ptr, &pitchedDevPtr->pitch, extent.width, rows);
}

CUresult cuMemFree(CUdeviceptr dptr) {
  rt_context *context;
  // The driver API frees memory whichever context is current, if any.
  RT_TRY(cuda_is_runtime_call() ? cuda_context(&context) : cuda_ready());
  if (!dptr) return CUDA_SUCCESS;
  const rt_allocation *allocation = rt_memory_find(dptr);
  return is_host_memory(allocation) && !allocation->pool ? CUDA_ERROR_INVALID_VALUE
                                                         : rt_memory_free(dptr);
}
CUDA_ALIAS(cudaFree, cuMemFree_v2);

CUresult cuMemGetInfo(size_t *free, size_t *total) {
  rt_context *context;
  RT_TRY(cuda_context(&context));
  device *backend = rt_backend(context);
  uint64_t free_bytes, total_bytes;
  backend->ops->memory_info(backend, &free_bytes, &total_bytes);
  if (free) *free = free_bytes;
  if (total) *total = total_bytes;
  return CUDA_SUCCESS;
}
CUDA_ALIAS(cudaMemGetInfo, cuMemGetInfo_v2);

// Host memory

CUresult cuMemHostAlloc(void **pp, size_t bytesize, unsigned Flags) {
  if (Flags & ~HOST_ALLOCATION_FLAGS) return CUDA_ERROR_INVALID_VALUE;
  return allocate(pp, bytesize, RT_MEMORY_PINNED, Flags);
}
CUDA_ALIAS(cudaHostAlloc, cuMemHostAlloc);

CUresult cuMemAllocHost(void **pp, size_t bytesize) {
  return cuMemHostAlloc(pp, bytesize, 0);
}
CUDA_ALIAS(cudaMallocHost, cuMemAllocHost_v2);

CUresult cuMemFreeHost(void *p) {
  rt_context *context;
  RT_TRY(cuda_is_runtime_call() ? cuda_context(&context) : cuda_ready());
  if (!p) return CUDA_SUCCESS;
  const rt_allocation *allocation = rt_memory_find((uintptr_t)p);
  if (allocation && allocation->kind != RT_MEMORY_PINNED) return CUDA_ERROR_INVALID_VALUE;
  return rt_memory_free((uintptr_t)p);
}
CUDA_ALIAS(cudaFreeHost, cuMemFreeHost);

CUresult cuMemHostRegister(void *p, size_t bytesize, unsigned Flags) {
  rt_context *context;
  RT_TRY(cuda_context(&context));
  if (!p || !bytesize || bytesize > UINTPTR_MAX - (uintptr_t)p || (Flags & ~REGISTRATION_FLAGS))
    return CUDA_ERROR_INVALID_VALUE;
  const rt_allocation *other = rt_memory_find((uintptr_t)p);
  if (other && other->kind != RT_MEMORY_REGISTERED) return CUDA_ERROR_INVALID_VALUE;
  rt_allocation description = {.device = context->device,
                               .address = (uintptr_t)p,
                               .size = bytesize,
                               .kind = RT_MEMORY_REGISTERED,
                               .flags = Flags,
                               .source = &rt_registered_memory};
  if (rt_memory_find_any(description.address, bytesize))
    return CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED;
  if (!rt_memory_show(NULL, description.address, bytesize))
    return rt_fail(CUDA_ERROR_INVALID_VALUE, "NVIDIA's driver cannot register the memory at %p", p);
  rt_memory_add(context, &description);
  return CUDA_SUCCESS;
}
CUDA_ALIAS(cuMemHostRegister, cuMemHostRegister_v2);
CUDA_ALIAS(cudaHostRegister, cuMemHostRegister_v2);

CUresult cuMemHostUnregister(void *p) {
  rt_context *context;
  RT_TRY(cuda_context(&context));
  RT_TRY(rt_context_synchronize(context));
  rt_allocation *allocation = rt_memory_find((uintptr_t)p);
  if (p && !allocation) return CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED;
  if (!p || allocation->kind != RT_MEMORY_REGISTERED || allocation->address != (uintptr_t)p)
    return CUDA_ERROR_INVALID_VALUE;
  rt_memory_remove(allocation);
  return CUDA_SUCCESS;
}
CUDA_ALIAS(cudaHostUnregister, cuMemHostUnregister);

CUresult cuMemHostGetDevicePointer(CUdeviceptr *pdptr, void *p, unsigned Flags) {
  rt_context *context;
  RT_TRY(cuda_context(&context));
  const rt_allocation *allocation = rt_memory_find((uintptr_t)p);
  if (Flags || !is_host_memory(allocation)) return CUDA_ERROR_INVALID_VALUE;
  return CUDA_GIVE(pdptr, (uintptr_t)p);
}
CUDA_ALIAS(cudaHostGetDevicePointer, cuMemHostGetDevicePointer_v2);

CUresult cuMemHostGetFlags(unsigned *pFlags, void *p) {
  rt_context *context;
  RT_TRY(cuda_context(&context));
  const rt_allocation *allocation = rt_memory_find((uintptr_t)p);
  if (!is_host_memory(allocation)) return CUDA_ERROR_INVALID_VALUE;
  return CUDA_GIVE(pFlags, allocation->flags | CU_MEMHOSTALLOC_DEVICEMAP);
}
CUDA_ALIAS(cudaHostGetFlags, cuMemHostGetFlags);
