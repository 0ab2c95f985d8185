// Hints about managed memory. The host and the devices share one copy of it, so nothing moves.
#include "cuda/memory/batch.h"
#include "runtime/graph/capture.h"
#include "runtime/memory/hints.h"

#undef cuMemAdvise
#undef cuMemPrefetchAsync

static CUresult managed_range(CUdeviceptr address, size_t size, rt_allocation **found) {
  rt_context *context;
  RT_TRY(cuda_context(&context));
  *found = rt_hints_allocation(address, size);
  return *found ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

// Until CUDA 13, a location was a device or CU_DEVICE_CPU.
static CUmemLocation location_of(CUdevice device) {
  return (CUmemLocation){
      device == CU_DEVICE_CPU ? CU_MEM_LOCATION_TYPE_HOST : CU_MEM_LOCATION_TYPE_DEVICE, device};
}

// A hint takes its turn in a stream like any work, because the legacy stream orders others.
static CUresult pass_through(rt_stream *stream) {
  if (stream->capture)
    return rt_capture_spoil(stream->capture, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
  return rt_stream_submit(stream, &(rt_operation){.kind = RT_NOTHING});
}

// Advice

static bool suits(CUmem_advise advice, CUmemLocation location) {
  int place;
  bool exists = rt_place_of(location, &place) == CUDA_SUCCESS;
  switch (advice) {
  case CU_MEM_ADVISE_SET_READ_MOSTLY:
  case CU_MEM_ADVISE_UNSET_READ_MOSTLY:
  case CU_MEM_ADVISE_UNSET_PREFERRED_LOCATION:
    return exists || location.type == CU_MEM_LOCATION_TYPE_DEVICE;
  case CU_MEM_ADVISE_SET_PREFERRED_LOCATION: return exists;
  case CU_MEM_ADVISE_SET_ACCESSED_BY:
  case CU_MEM_ADVISE_UNSET_ACCESSED_BY: return exists && location.type <= CU_MEM_LOCATION_TYPE_HOST;
  default: return false;
  }
}

CUresult cuMemAdvise_v2(CUdeviceptr devPtr, size_t count, CUmem_advise advice,
                        CUmemLocation location) {
  rt_allocation *managed;
  RT_TRY(managed_range(devPtr, count, &managed));
  if (!suits(advice, location)) return CUDA_ERROR_INVALID_VALUE;
  RT_TRY(rt_capture_check_unsafe());
  rt_hints_advise(managed, devPtr, count, advice, location);
  return CUDA_SUCCESS;
}
CUDA_ALIAS(cudaMemAdvise, cuMemAdvise_v2);
CUDA_ALIAS(cudaMemAdvise_v2, cuMemAdvise_v2);

CUresult cuMemAdvise(CUdeviceptr address, size_t size, CUmem_advise advice, CUdevice device) {
  return cuMemAdvise_v2(address, size, advice, location_of(device));
}
CUDA_ALIAS(cudaMemAdvise_cuda12, cuMemAdvise);

// Prefetching and discarding

static CUresult prefetch(CUdeviceptr address, size_t size, CUmemLocation location) {
  int place;
  RT_TRY(rt_place_of(location, &place));
  rt_allocation *managed = rt_hints_allocation(address, size);
  if (!managed) return CUDA_ERROR_INVALID_VALUE;
  rt_hints_prefetch(managed, address, size, location);
  return CUDA_SUCCESS;
}

CUresult cuMemPrefetchAsync_v2(CUdeviceptr devPtr, size_t count, CUmemLocation location,
                               unsigned flags, CUstream hStream) {
  rt_stream *stream;
  RT_TRY(cuda_stream(hStream, &stream));
  if (flags) return CUDA_ERROR_INVALID_VALUE;
  RT_TRY(prefetch(devPtr, count, location));
  return pass_through(stream);
}
CUDA_ALIAS(cudaMemPrefetchAsync, cuMemPrefetchAsync_v2);
CUDA_ALIAS(cudaMemPrefetchAsync_v2, cuMemPrefetchAsync_v2);

CUresult cuMemPrefetchAsync(CUdeviceptr address, size_t size, CUdevice device, CUstream stream) {
  return cuMemPrefetchAsync_v2(address, size, location_of(device), 0, stream);
}
CUDA_ALIAS(cudaMemPrefetchAsync_cuda12, cuMemPrefetchAsync);

CUresult cuMemPrefetchBatchAsync(CUdeviceptr *dptrs, size_t *sizes, size_t count,
                                 CUmemLocation *prefetchLocs, size_t *prefetchLocIdxs,
                                 size_t numPrefetchLocs, unsigned long long flags,
                                 CUstream hStream) {
  rt_stream *stream;
  RT_TRY(cuda_batch_stream(hStream, &stream));
  if (!dptrs || !sizes || !prefetchLocs || flags) return CUDA_ERROR_INVALID_VALUE;
  RT_TRY(cuda_batch_check_groups(count, prefetchLocIdxs, numPrefetchLocs));
  for (size_t i = 0, group = 0; i < count; i++) {
    group = cuda_batch_group(i, group, prefetchLocIdxs, numPrefetchLocs);
    RT_TRY(prefetch(dptrs[i], sizes[i], prefetchLocs[group]));
  }
  return pass_through(stream);
}
CUDA_ALIAS(cudaMemPrefetchBatchAsync, cuMemPrefetchBatchAsync);
// Discarded memory may hold anything, which includes what it held.
CUDA_ALIAS(cuMemDiscardAndPrefetchBatchAsync, cuMemPrefetchBatchAsync);
CUDA_ALIAS(cudaMemDiscardAndPrefetchBatchAsync, cuMemPrefetchBatchAsync);

CUresult cuMemDiscardBatchAsync(CUdeviceptr *dptrs, size_t *sizes, size_t count,
                                unsigned long long flags, CUstream hStream) {
  rt_stream *stream;
  RT_TRY(cuda_batch_stream(hStream, &stream));
  if (!dptrs || !sizes || !count || flags) return CUDA_ERROR_INVALID_VALUE;
  for (size_t i = 0; i < count; i++)
    if (!rt_hints_allocation(dptrs[i], sizes[i])) return CUDA_ERROR_INVALID_VALUE;
  return pass_through(stream);
}
CUDA_ALIAS(cudaMemDiscardBatchAsync, cuMemDiscardBatchAsync);

// With concurrent managed access, which an H100 has, attaching too is only a hint.
CUresult cuStreamAttachMemAsync(CUstream hStream, CUdeviceptr dptr, size_t length, unsigned flags) {
  rt_stream *stream;
  RT_TRY(cuda_stream(hStream, &stream));
  const rt_allocation *managed = rt_hints_allocation(dptr, 1);
  if (!managed || (length && (dptr != managed->address || length != managed->size)))
    return CUDA_ERROR_INVALID_VALUE;
  bool is_legacy = stream == stream->object.context->legacy_stream;
  if (flags != CU_MEM_ATTACH_GLOBAL && flags != CU_MEM_ATTACH_HOST &&
      (flags != CU_MEM_ATTACH_SINGLE || is_legacy))
    return CUDA_ERROR_INVALID_VALUE;
  return pass_through(stream);
}
CUDA_ALIAS(cudaStreamAttachMemAsync, cuStreamAttachMemAsync);

// Asking

static int device_of(CUmemLocation location) {
  if (location.type == CU_MEM_LOCATION_TYPE_NONE) return CU_DEVICE_INVALID;
  return location.type == CU_MEM_LOCATION_TYPE_DEVICE ? location.id : CU_DEVICE_CPU;
}

static int id_of(CUmemLocation location) {
  return location.type == CU_MEM_LOCATION_TYPE_HOST_NUMA ? location.id : device_of(location);
}

static void list_places(uint32_t places, int *devices, size_t count) {
  size_t listed = 0;
  for (int place = 0; place < RT_PLACES && listed < count; place++)
    if (places >> place & 1) devices[listed++] = place == RT_HOST ? CU_DEVICE_CPU : place;
  while (listed < count) devices[listed++] = CU_DEVICE_INVALID;
}

static CUresult answer(const rt_hints *hints, CUmem_range_attribute attribute, int *data,
                       size_t size) {
  if (!data || !size || size % sizeof(int)) return CUDA_ERROR_INVALID_VALUE;
  if (attribute == CU_MEM_RANGE_ATTRIBUTE_ACCESSED_BY) {
    list_places(hints->accessed_by, data, size / sizeof(int));
    return CUDA_SUCCESS;
  }
  if (size != sizeof(int)) return CUDA_ERROR_INVALID_VALUE;
  switch (attribute) {
  case CU_MEM_RANGE_ATTRIBUTE_READ_MOSTLY: *data = hints->read_mostly; break;
  case CU_MEM_RANGE_ATTRIBUTE_PREFERRED_LOCATION: *data = device_of(hints->preferred); break;
  case CU_MEM_RANGE_ATTRIBUTE_PREFERRED_LOCATION_TYPE: *data = hints->preferred.type; break;
  case CU_MEM_RANGE_ATTRIBUTE_PREFERRED_LOCATION_ID: *data = id_of(hints->preferred); break;
  case CU_MEM_RANGE_ATTRIBUTE_LAST_PREFETCH_LOCATION: *data = device_of(hints->prefetched); break;
  case CU_MEM_RANGE_ATTRIBUTE_LAST_PREFETCH_LOCATION_TYPE: *data = hints->prefetched.type; break;
  case CU_MEM_RANGE_ATTRIBUTE_LAST_PREFETCH_LOCATION_ID: *data = id_of(hints->prefetched); break;
  default: return CUDA_ERROR_INVALID_VALUE;
  }
  return CUDA_SUCCESS;
}

CUresult cuMemRangeGetAttributes(void **data, size_t *dataSizes, CUmem_range_attribute *attributes,
                                 size_t numAttributes, CUdeviceptr devPtr, size_t count) {
  rt_allocation *managed;
  RT_TRY(managed_range(devPtr, count, &managed));
  if (!data || !dataSizes || !attributes || !numAttributes) return CUDA_ERROR_INVALID_VALUE;
  rt_hints hints = rt_hints_common(managed, devPtr, count);
  for (size_t i = 0; i < numAttributes; i++)
    RT_TRY(answer(&hints, attributes[i], data[i], dataSizes[i]));
  return CUDA_SUCCESS;
}
CUDA_ALIAS(cudaMemRangeGetAttributes, cuMemRangeGetAttributes);

CUresult cuMemRangeGetAttribute(void *data, size_t dataSize, CUmem_range_attribute attribute,
                                CUdeviceptr devPtr, size_t count) {
  return cuMemRangeGetAttributes(&data, &dataSize, &attribute, 1, devPtr, count);
}
CUDA_ALIAS(cudaMemRangeGetAttribute, cuMemRangeGetAttribute);
