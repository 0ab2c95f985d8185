// Virtual memory management.
#include "runtime/memory/virtual.h"

#include "cuda/api.h"

static CUresult physical_of(CUmemGenericAllocationHandle handle, rt_physical **found) {
  RT_TRY(cuda_ready());
  *found = cuda_pointer(handle);
  return rt_object_is(*found, &rt_physical_class) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuMemGetAllocationGranularity(size_t *granularity, const CUmemAllocationProp *prop,
                                       CUmemAllocationGranularity_flags option) {
  RT_TRY(cuda_ready());
  if (!prop || (unsigned)option > CU_MEM_ALLOC_GRANULARITY_RECOMMENDED)
    return CUDA_ERROR_INVALID_VALUE;
  return CUDA_GIVE(granularity, RT_GRANULE);
}

CUresult cuMemCreate(CUmemGenericAllocationHandle *handle, size_t size,
                     const CUmemAllocationProp *prop, unsigned long long flags) {
  RT_TRY(cuda_ready());
  if (!handle || !prop || flags) return CUDA_ERROR_INVALID_VALUE;
  rt_physical *memory;
  RT_TRY(rt_physical_create(size, prop, &memory));
  return CUDA_GIVE(handle, (uintptr_t)memory);
}

CUresult cuMemRelease(CUmemGenericAllocationHandle handle) {
  rt_physical *memory;
  RT_TRY(physical_of(handle, &memory));
  return rt_physical_release(memory);
}

CUresult cuMemRetainAllocationHandle(CUmemGenericAllocationHandle *handle, void *addr) {
  RT_TRY(cuda_ready());
  rt_physical *memory = rt_virtual_memory_of(rt_memory_find((uintptr_t)addr));
  if (!handle || !memory) return CUDA_ERROR_INVALID_VALUE;
  memory->handles++;
  return CUDA_GIVE(handle, (uintptr_t)memory);
}

CUresult cuMemGetAllocationPropertiesFromHandle(CUmemAllocationProp *prop,
                                                CUmemGenericAllocationHandle handle) {
  rt_physical *memory;
  RT_TRY(physical_of(handle, &memory));
  return CUDA_GIVE(prop, memory->properties);
}

CUresult cuMemExportToShareableHandle(void *shareableHandle, CUmemGenericAllocationHandle handle,
                                      CUmemAllocationHandleType handleType,
                                      unsigned long long flags) {
  rt_physical *memory;
  RT_TRY(physical_of(handle, &memory));
  if (!shareableHandle || flags || handleType != CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR)
    return CUDA_ERROR_INVALID_VALUE;
  return rt_physical_export(memory, shareableHandle);
}

CUresult cuMemImportFromShareableHandle(CUmemGenericAllocationHandle *handle, void *osHandle,
                                        CUmemAllocationHandleType shHandleType) {
  RT_TRY(cuda_ready());
  if (!handle || shHandleType != CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR)
    return CUDA_ERROR_INVALID_VALUE;
  rt_physical *memory;
  RT_TRY(rt_physical_import((int)(intptr_t)osHandle, &memory));
  return CUDA_GIVE(handle, (uintptr_t)memory);
}

// Addresses

CUresult cuMemAddressReserve(CUdeviceptr *ptr, size_t size, size_t alignment, CUdeviceptr addr,
                             unsigned long long flags) {
  RT_TRY(cuda_ready());
  if (!ptr || flags) return CUDA_ERROR_INVALID_VALUE;
  uint64_t address;
  RT_TRY(rt_virtual_reserve(size, alignment, addr, &address));
  return CUDA_GIVE(ptr, address);
}

CUresult cuMemAddressFree(CUdeviceptr ptr, size_t size) {
  RT_TRY(cuda_ready());
  return rt_virtual_unreserve(ptr, size);
}

CUresult cuMemMap(CUdeviceptr ptr, size_t size, size_t offset, CUmemGenericAllocationHandle handle,
                  unsigned long long flags) {
  rt_physical *memory;
  RT_TRY(physical_of(handle, &memory));
  if (!size || flags) return CUDA_ERROR_INVALID_VALUE;
  if (offset || size != memory->size) return CUDA_ERROR_NOT_SUPPORTED; // on a GPU too
  return rt_virtual_map(ptr, memory);
}

CUresult cuMemUnmap(CUdeviceptr ptr, size_t size) {
  RT_TRY(cuda_ready());
  return rt_virtual_unmap(ptr, size);
}

CUresult cuMemSetAccess(CUdeviceptr ptr, size_t size, const CUmemAccessDesc *desc, size_t count) {
  RT_TRY(cuda_ready());
  return desc && count ? rt_virtual_allow(ptr, size, desc, count) : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuMemGetAccess(unsigned long long *flags, const CUmemLocation *location, CUdeviceptr ptr) {
  RT_TRY(cuda_ready());
  const rt_allocation *mapped = rt_memory_find(ptr);
  if (!location || !rt_virtual_memory_of(mapped)) return CUDA_ERROR_INVALID_VALUE;
  int place;
  RT_TRY(rt_place_of(*location, &place));
  return CUDA_GIVE(flags, rt_virtual_access(mapped, place));
}
