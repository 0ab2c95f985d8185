// Batches of copies, which run one after another.
#include "cuda/memory/batch.h"

#include "cuda/copy.h"
#include "runtime/array.h"
#include "runtime/transfer.h"

#undef cuMemcpyBatchAsync
#undef cuMemcpy3DBatchAsync

CUresult cuda_batch_stream(CUstream handle, rt_stream **found) {
  RT_TRY(cuda_stream(handle, found));
  return *found == (*found)->object.context->legacy_stream ? CUDA_ERROR_INVALID_VALUE
                                                           : CUDA_SUCCESS;
}

CUresult cuda_batch_check_groups(size_t count, const size_t *firsts, size_t group_count) {
  if (!firsts || !group_count || group_count > count || firsts[0] != 0)
    return CUDA_ERROR_INVALID_VALUE;
  for (size_t i = 1; i < group_count; i++)
    if (firsts[i] <= firsts[i - 1] || firsts[i] >= count) return CUDA_ERROR_INVALID_VALUE;
  return CUDA_SUCCESS;
}

static CUresult submit(const CUDA_MEMCPY3D *copy, CUmemcpySrcAccessOrder order, unsigned flags,
                       CUstream handle) {
  rt_stream *stream;
  device_transfer transfer;
  RT_TRY(cuda_batch_stream(handle, &stream));
  if (stream->capture) return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED; // and the capture goes on
  RT_TRY(cuda_copy_transfer(copy, &transfer));
  if (order < CU_MEMCPY_SRC_ACCESS_ORDER_STREAM || order > CU_MEMCPY_SRC_ACCESS_ORDER_ANY ||
      (flags & ~CU_MEMCPY_FLAG_PREFER_OVERLAP_WITH_COMPUTE) || rt_transfer_is_empty(&transfer))
    return CUDA_ERROR_INVALID_VALUE;
  return order == CU_MEMCPY_SRC_ACCESS_ORDER_DURING_API_CALL
             ? rt_transfer_submit_fleeting(stream, &transfer)
             : rt_transfer_submit(stream, &transfer, true);
}

// CUDA 12's forms tell which copy failed, or SIZE_MAX for none in particular.
static CUresult blame(CUresult status, size_t index, size_t *failed) {
  if (failed) *failed = status == CUDA_SUCCESS ? SIZE_MAX : index;
  return status;
}

CUresult cuMemcpyBatchAsync(CUdeviceptr *to, CUdeviceptr *from, size_t *sizes, size_t count,
                            CUmemcpyAttributes *groups, size_t *firsts, size_t group_count,
                            size_t *failed, CUstream stream) {
  if (failed) *failed = SIZE_MAX;
  if (!to || !from || !sizes || !groups) return CUDA_ERROR_INVALID_VALUE;
  RT_TRY(cuda_batch_check_groups(count, firsts, group_count));
  for (size_t i = 0, group = 0; i < count; i++) {
    group = cuda_batch_group(i, group, firsts, group_count);
    CUDA_MEMCPY3D copy;
    RT_TRY(cuda_copy_of_bytes(cuda_pointer(to[i]), cuda_pointer(from[i]), sizes[i],
                              cudaMemcpyDefault, &copy));
    RT_TRY(
        blame(submit(&copy, groups[group].srcAccessOrder, groups[group].flags, stream), i, failed));
  }
  return CUDA_SUCCESS;
}
CUDA_ALIAS(cudaMemcpyBatchAsync_cuda12, cuMemcpyBatchAsync);

CUresult cuMemcpyBatchAsync_v2(CUdeviceptr *dsts, CUdeviceptr *srcs, size_t *sizes, size_t count,
                               CUmemcpyAttributes *attrs, size_t *attrsIdxs, size_t numAttrs,
                               CUstream hStream) {
  return cuMemcpyBatchAsync(dsts, srcs, sizes, count, attrs, attrsIdxs, numAttrs, NULL, hStream);
}
CUDA_ALIAS(cudaMemcpyBatchAsync, cuMemcpyBatchAsync_v2);

// Boxes

// Widths count an array's texels if there is one, and otherwise bytes.
static CUresult element_size(const CUDA_MEMCPY3D_BATCH_OP *op, size_t *size) {
  *size = 0;
  const CUmemcpy3DOperand *ends[] = {&op->src, &op->dst};
  for (size_t i = 0; i < COUNT_OF(ends); i++) {
    if (ends[i]->type == CU_MEMCPY_OPERAND_TYPE_POINTER) continue;
    if (ends[i]->type != CU_MEMCPY_OPERAND_TYPE_ARRAY) return CUDA_ERROR_INVALID_VALUE;
    CUarray array = ends[i]->op.array.array;
    if (!rt_object_is(array, &rt_array_class)) return CUDA_ERROR_INVALID_HANDLE;
    if (*size && *size != ir_texel_bytes(array->format)) return CUDA_ERROR_INVALID_VALUE;
    *size = ir_texel_bytes(array->format);
  }
  if (!*size) *size = 1;
  return CUDA_SUCCESS;
}

// Too many bytes come out as a number that no allocation has room for.
static size_t in_bytes(size_t elements, size_t size) {
  return MIN_OF(elements, SIZE_MAX / 4 / size) * size;
}

// Fills in the members of a CUDA_MEMCPY3D that start with `side`.
#define SET_END(copy, side, operand, size)                                                         \
  do {                                                                                             \
    if ((operand).type == CU_MEMCPY_OPERAND_TYPE_ARRAY) {                                          \
      (copy).side##MemoryType = CU_MEMORYTYPE_ARRAY;                                               \
      (copy).side##Array = (operand).op.array.array;                                               \
      (copy).side##XInBytes = in_bytes((operand).op.array.offset.x, size);                         \
      (copy).side##Y = (operand).op.array.offset.y;                                                \
      (copy).side##Z = (operand).op.array.offset.z;                                                \
    } else {                                                                                       \
      (copy).side##MemoryType = CU_MEMORYTYPE_UNIFIED;                                             \
      (copy).side##Device = (operand).op.ptr.ptr;                                                  \
      (copy).side##Pitch = in_bytes((operand).op.ptr.rowLength, size);                             \
      (copy).side##Height = (operand).op.ptr.layerHeight;                                          \
    }                                                                                              \
  } while (0)

static CUresult submit_box(const CUDA_MEMCPY3D_BATCH_OP *op, CUstream stream) {
  size_t size;
  RT_TRY(element_size(op, &size));
  CUDA_MEMCPY3D copy = {.WidthInBytes = in_bytes(op->extent.width, size),
                        .Height = op->extent.height,
                        .Depth = op->extent.depth};
  SET_END(copy, src, op->src, size);
  SET_END(copy, dst, op->dst, size);
  return submit(&copy, op->srcAccessOrder, op->flags, stream);
}

CUresult cuMemcpy3DBatchAsync(size_t count, CUDA_MEMCPY3D_BATCH_OP *ops, size_t *failed,
                              unsigned long long flags, CUstream stream) {
  if (failed) *failed = SIZE_MAX;
  if (!count || !ops || flags) return CUDA_ERROR_INVALID_VALUE;
  for (size_t i = 0; i < count; i++) RT_TRY(blame(submit_box(&ops[i], stream), i, failed));
  return CUDA_SUCCESS;
}
CUDA_ALIAS(cudaMemcpy3DBatchAsync_cuda12, cuMemcpy3DBatchAsync);

CUresult cuMemcpy3DBatchAsync_v2(size_t numOps, CUDA_MEMCPY3D_BATCH_OP *opList,
                                 unsigned long long flags, CUstream hStream) {
  return cuMemcpy3DBatchAsync(numOps, opList, NULL, flags, hStream);
}
CUDA_ALIAS(cudaMemcpy3DBatchAsync, cuMemcpy3DBatchAsync_v2);
