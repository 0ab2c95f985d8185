// Memory pools and stream-ordered allocation.
#include "runtime/memory/pool.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "cuda/api.h"
#include "runtime/graph/capture.h"
#include "runtime/memory/label.h"

static CUresult check_pool(CUmemoryPool handle) {
  RT_TRY(cuda_ready());
  return rt_object_is(handle, &rt_pool_class) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

static CUresult check_own_pool(CUmemoryPool handle) {
  RT_TRY(check_pool(handle));
  return handle->is_imported ? CUDA_ERROR_INVALID_VALUE : CUDA_SUCCESS;
}

static CUmemLocation on_device(int ordinal) {
  return (CUmemLocation){CU_MEM_LOCATION_TYPE_DEVICE, ordinal};
}

CUresult cuMemPoolCreate(CUmemoryPool *pool, const CUmemPoolProps *poolProps) {
  RT_TRY(cuda_ready());
  return pool && poolProps ? rt_pool_create(poolProps, pool) : CUDA_ERROR_INVALID_VALUE;
}
CUDA_ALIAS(cudaMemPoolCreate, cuMemPoolCreate);

CUresult cuMemPoolDestroy(CUmemoryPool pool) {
  RT_TRY(check_pool(pool));
  if (pool->is_default) return CUDA_ERROR_INVALID_VALUE;
  rt_pool_destroy(pool);
  return CUDA_SUCCESS;
}
CUDA_ALIAS(cudaMemPoolDestroy, cuMemPoolDestroy);

// Default and current pools

CUresult cuMemGetDefaultMemPool(CUmemoryPool *pool_out, CUmemLocation *location,
                                CUmemAllocationType type) {
  RT_TRY(cuda_ready());
  return pool_out && location ? rt_pool_default(*location, type, pool_out)
                              : CUDA_ERROR_INVALID_VALUE;
}
CUDA_ALIAS(cudaMemGetDefaultMemPool, cuMemGetDefaultMemPool);

CUresult cuMemGetMemPool(CUmemoryPool *pool, CUmemLocation *location, CUmemAllocationType type) {
  RT_TRY(cuda_ready());
  return pool && location ? rt_pool_current(*location, type, pool) : CUDA_ERROR_INVALID_VALUE;
}
CUDA_ALIAS(cudaMemGetMemPool, cuMemGetMemPool);

CUresult cuMemSetMemPool(CUmemLocation *location, CUmemAllocationType type, CUmemoryPool pool) {
  RT_TRY(check_own_pool(pool));
  if (!location || !rt_pool_serves(pool, *location, type)) return CUDA_ERROR_INVALID_VALUE;
  rt_pool_make_current(pool);
  return CUDA_SUCCESS;
}
CUDA_ALIAS(cudaMemSetMemPool, cuMemSetMemPool);

CUresult cuDeviceGetDefaultMemPool(CUmemoryPool *pool_out, CUdevice dev) {
  rt_device *d;
  RT_TRY(cuda_device(dev, &d));
  CUmemLocation location = on_device(dev);
  return cuMemGetDefaultMemPool(pool_out, &location, CU_MEM_ALLOCATION_TYPE_PINNED);
}
CUDA_ALIAS(cudaDeviceGetDefaultMemPool, cuDeviceGetDefaultMemPool);

CUresult cuDeviceGetMemPool(CUmemoryPool *pool, CUdevice dev) {
  CUmemLocation location = on_device(dev);
  return cuMemGetMemPool(pool, &location, CU_MEM_ALLOCATION_TYPE_PINNED);
}
CUDA_ALIAS(cudaDeviceGetMemPool, cuDeviceGetMemPool);

CUresult cuDeviceSetMemPool(CUdevice dev, CUmemoryPool pool) {
  RT_TRY(check_pool(pool));
  CUmemLocation location = on_device(dev);
  return cuMemSetMemPool(&location, pool->properties.allocType, pool);
}
CUDA_ALIAS(cudaDeviceSetMemPool, cuDeviceSetMemPool);

// Allocating and freeing

static CUresult allocate(CUdeviceptr *pointer, size_t size, rt_pool *pool, rt_stream *stream) {
  RT_TRY(CUDA_GIVE(pointer, 0));
  if (size == 0) return CUDA_SUCCESS;
  uint64_t address;
  if (stream->capture) {
    RT_TRY(rt_capture_allocate(stream, size, &address));
  } else {
    RT_TRY(rt_capture_check_unsafe());
    RT_TRY(rt_pool_allocate(pool, size, stream, &address));
  }
  return CUDA_GIVE(pointer, address);
}

CUresult cuMemAllocAsync(CUdeviceptr *dptr, size_t bytesize, CUstream hStream) {
  rt_stream *stream;
  rt_pool *pool;
  RT_TRY(cuda_stream(hStream, &stream));
  RT_TRY(cuDeviceGetMemPool(&pool, stream->object.context->device->ordinal));
  return allocate(dptr, bytesize, pool, stream);
}
CUDA_ALIAS(cudaMallocAsync, cuMemAllocAsync);

CUresult cuMemAllocFromPoolAsync(CUdeviceptr *dptr, size_t bytesize, CUmemoryPool pool,
                                 CUstream hStream) {
  rt_stream *stream;
  RT_TRY(cuda_stream(hStream, &stream));
  RT_TRY(check_own_pool(pool));
  return allocate(dptr, bytesize, pool, stream);
}
CUDA_ALIAS(cudaMallocFromPoolAsync, cuMemAllocFromPoolAsync);

CUresult cuMemFreeAsync(CUdeviceptr dptr, CUstream hStream) {
  rt_stream *stream;
  RT_TRY(cuda_stream(hStream, &stream));
  if (!dptr) return CUDA_SUCCESS;
  return stream->capture ? rt_capture_free(stream, dptr) : rt_free_in_order(dptr, stream);
}
CUDA_ALIAS(cudaFreeAsync, cuMemFreeAsync);

CUresult cuMemPoolTrimTo(CUmemoryPool pool, size_t minBytesToKeep) {
  RT_TRY(check_pool(pool));
  rt_pool_trim(pool, minBytesToKeep);
  return CUDA_SUCCESS;
}
CUDA_ALIAS(cudaMemPoolTrimTo, cuMemPoolTrimTo);

// Attributes

// The attributes that are an int, or NULL for another.
static bool *policy_of(rt_pool *pool, CUmemPool_attribute attribute) {
  switch (attribute) {
  case CU_MEMPOOL_ATTR_REUSE_FOLLOW_EVENT_DEPENDENCIES: return &pool->follows_events;
  case CU_MEMPOOL_ATTR_REUSE_ALLOW_OPPORTUNISTIC: return &pool->is_opportunistic;
  case CU_MEMPOOL_ATTR_REUSE_ALLOW_INTERNAL_DEPENDENCIES: return &pool->adds_dependencies;
  default: return NULL;
  }
}

CUresult cuMemPoolGetAttribute(CUmemoryPool pool, CUmemPool_attribute attr, void *value) {
  RT_TRY(check_pool(pool));
  const bool *policy = policy_of(pool, attr);
  if (policy) return CUDA_GIVE((int *)value, *policy);
  uint64_t *bytes = value;
  switch (attr) {
  case CU_MEMPOOL_ATTR_RELEASE_THRESHOLD: return CUDA_GIVE(bytes, pool->release_threshold);
  case CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT: return CUDA_GIVE(bytes, rt_pool_reserved(pool));
  case CU_MEMPOOL_ATTR_RESERVED_MEM_HIGH: return CUDA_GIVE(bytes, pool->most_reserved);
  case CU_MEMPOOL_ATTR_USED_MEM_CURRENT: return CUDA_GIVE(bytes, pool->used);
  case CU_MEMPOOL_ATTR_USED_MEM_HIGH: return CUDA_GIVE(bytes, pool->most_used);
  default: return CUDA_ERROR_INVALID_VALUE;
  }
}
CUDA_ALIAS(cudaMemPoolGetAttribute, cuMemPoolGetAttribute);

CUresult cuMemPoolSetAttribute(CUmemoryPool pool, CUmemPool_attribute attr, void *value) {
  RT_TRY(check_pool(pool));
  if (!value) return CUDA_ERROR_INVALID_VALUE;
  bool *policy = policy_of(pool, attr);
  const uint64_t *bytes = value;
  if (policy)
    *policy = *(const int *)value != 0;
  else if (attr == CU_MEMPOOL_ATTR_RELEASE_THRESHOLD)
    pool->release_threshold = *bytes;
  else if (attr == CU_MEMPOOL_ATTR_RESERVED_MEM_HIGH && *bytes == 0)
    pool->most_reserved = rt_pool_reserved(pool);
  else if (attr == CU_MEMPOOL_ATTR_USED_MEM_HIGH && *bytes == 0)
    pool->most_used = pool->used;
  else
    return CUDA_ERROR_INVALID_VALUE;
  return CUDA_SUCCESS;
}
CUDA_ALIAS(cudaMemPoolSetAttribute, cuMemPoolSetAttribute);

static CUresult check_grant(const rt_pool *pool, const CUmemAccessDesc *grant, int *place) {
  if (!rt_is_access(grant->flags)) return CUDA_ERROR_INVALID_VALUE;
  if (grant->location.type != CU_MEM_LOCATION_TYPE_DEVICE ||
      grant->flags == CU_MEM_ACCESS_FLAGS_PROT_READ)
    return CUDA_ERROR_NOT_SUPPORTED;
  RT_TRY(rt_place_of(grant->location, place));
  return *place == pool->place && grant->flags == CU_MEM_ACCESS_FLAGS_PROT_NONE
             ? CUDA_ERROR_INVALID_DEVICE
             : CUDA_SUCCESS;
}

CUresult cuMemPoolSetAccess(CUmemoryPool pool, const CUmemAccessDesc *map, size_t count) {
  RT_TRY(check_pool(pool));
  if (!map) return CUDA_ERROR_INVALID_VALUE;
  int place;
  for (size_t i = 0; i < count; i++) RT_TRY(check_grant(pool, &map[i], &place));
  for (size_t i = 0; i < count; i++) pool->access[map[i].location.id] = map[i].flags;
  return CUDA_SUCCESS;
}
CUDA_ALIAS(cudaMemPoolSetAccess, cuMemPoolSetAccess);

CUresult cuMemPoolGetAccess(CUmemAccess_flags *flags, CUmemoryPool memPool,
                            CUmemLocation *location) {
  RT_TRY(check_pool(memPool));
  int place;
  if (!location || rt_place_of(*location, &place) != CUDA_SUCCESS) return CUDA_ERROR_INVALID_VALUE;
  return CUDA_GIVE(flags, memPool->access[place]);
}
CUDA_ALIAS(cudaMemPoolGetAccess, cuMemPoolGetAccess);

// Between processes. A pool's descriptor only names it: the memory travels by the tickets.
// The runtime API's flags have 32 bits, so only those are looked at.

CUresult cuMemPoolExportToShareableHandle(void *handle_out, CUmemoryPool pool,
                                          CUmemAllocationHandleType handleType,
                                          unsigned long long flags) {
  RT_TRY(check_own_pool(pool));
  if (!handle_out || (unsigned)flags || handleType != CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR ||
      !pool->properties.handleTypes)
    return CUDA_ERROR_INVALID_VALUE;
  pool->maker = getpid();
  pool->maker_id = pool->object.id;
  rt_label label = {.kind = RT_LABEL_POOL,
                    .id = pool->maker_id,
                    .process = pool->maker,
                    .location = pool->properties.location};
  int file = memfd_create("margay pool", MFD_CLOEXEC);
  CUresult status = rt_label_export(file, label, handle_out);
  if (file >= 0) close(file);
  return status;
}
CUDA_ALIAS(cudaMemPoolExportToShareableHandle, cuMemPoolExportToShareableHandle);

CUresult cuMemPoolImportFromShareableHandle(CUmemoryPool *pool_out, void *handle,
                                            CUmemAllocationHandleType handleType,
                                            unsigned long long flags) {
  RT_TRY(cuda_ready());
  if (!pool_out || (unsigned)flags || handleType != CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR)
    return CUDA_ERROR_INVALID_VALUE;
  rt_label label;
  RT_TRY(rt_label_read((int)(intptr_t)handle, RT_LABEL_POOL, &label));
  CUmemPoolProps properties = {.allocType = CU_MEM_ALLOCATION_TYPE_PINNED,
                               .location = label.location};
  RT_TRY(rt_pool_create(&properties, pool_out));
  (*pool_out)->is_imported = true;
  (*pool_out)->maker = label.process;
  (*pool_out)->maker_id = label.id;
  return CUDA_SUCCESS;
}
CUDA_ALIAS(cudaMemPoolImportFromShareableHandle, cuMemPoolImportFromShareableHandle);

CUresult cuMemPoolExportPointer(CUmemPoolPtrExportData *shareData_out, CUdeviceptr ptr) {
  RT_TRY(cuda_ready());
  if (!shareData_out) return CUDA_ERROR_INVALID_VALUE;
  rt_ticket ticket;
  RT_TRY(rt_pool_ticket(ptr, &ticket));
  memcpy(shareData_out, &ticket, sizeof *shareData_out);
  return CUDA_SUCCESS;
}
CUDA_ALIAS(cudaMemPoolExportPointer, cuMemPoolExportPointer);

CUresult cuMemPoolImportPointer(CUdeviceptr *ptr_out, CUmemoryPool pool,
                                CUmemPoolPtrExportData *shareData) {
  RT_TRY(check_pool(pool));
  if (!ptr_out || !shareData || !pool->is_imported) return CUDA_ERROR_INVALID_VALUE;
  rt_ticket ticket;
  memcpy(&ticket, shareData, sizeof ticket);
  if (ticket.kind != RT_TICKET_POOL || ticket.memory.process != pool->maker ||
      ticket.detail != pool->maker_id)
    return CUDA_ERROR_INVALID_VALUE;
  rt_allocation description = {
      .device = rt_place_device(pool->place), .kind = rt_pool_memory_kind(pool), .pool = pool};
  uint64_t address;
  RT_TRY(rt_share_open(&ticket, NULL, description, &address));
  return CUDA_GIVE(ptr_out, address);
}
CUDA_ALIAS(cudaMemPoolImportPointer, cuMemPoolImportPointer);
