// The copies of both APIs that have an array at one end or both.
#include "base/bits.h"
#include "cuda/copy.h"
#include "runtime/array.h"

// An array with a place in it, or memory.
typedef struct end {
  CUarray array;
  size_t x, y; // x in bytes
  bool is_array;
  const char *memory;
  size_t pitch;
} end;

static end in_array(const void *array, size_t x, size_t y) {
  return (end){(CUarray)array, x, y, .is_array = true};
}

static end in_memory(const void *memory, size_t pitch) {
  return (end){.memory = memory, .pitch = pitch};
}

static CUresult copy_rows(end to, end from, size_t width, size_t height, enum cudaMemcpyKind kind,
                          CUstream stream) {
  CUDA_MEMCPY3D copy;
  RT_TRY(cuda_copy_of_bytes((void *)to.memory, from.memory, width, kind, &copy));
  if (to.is_array) RT_TRY(cuda_copy_use_array(&copy.dstMemoryType, &copy.dstArray, to.array));
  if (from.is_array) RT_TRY(cuda_copy_use_array(&copy.srcMemoryType, &copy.srcArray, from.array));
  if (height > 1 && ((!to.is_array && width > to.pitch) || (!from.is_array && width > from.pitch)))
    return cudaErrorInvalidPitchValue;
  copy.Height = height;
  copy.dstXInBytes = to.x;
  copy.dstY = to.y;
  copy.dstPitch = to.pitch;
  copy.srcXInBytes = from.x;
  copy.srcY = from.y;
  copy.srcPitch = from.pitch;
  return cuda_copy_submit(&copy, stream);
}

// Fails unless `count` bytes follow the place, running on from row to row.
static CUresult check_run(end e, size_t count) {
  if (!e.is_array) return CUDA_SUCCESS;
  if (!rt_object_is(e.array, &rt_array_class)) return CUDA_ERROR_INVALID_HANDLE;
  uint64_t row = rt_array_row_bytes(e.array), rows = e.array->storage.size[1];
  bool fits = e.x < row && e.y < rows && count <= (rows - e.y) * row - e.x;
  return fits ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

static size_t rest_of_row(end e) {
  return e.is_array ? rt_array_row_bytes(e.array) - e.x : SIZE_MAX;
}

static bool has_rows_of(end e, size_t width) {
  return !e.is_array || rt_array_row_bytes(e.array) == width;
}

static void advance(end *e, size_t bytes) {
  if (!e->is_array) {
    e->memory += bytes;
    return;
  }
  e->y += (e->x + bytes) / rt_array_row_bytes(e->array);
  e->x = (e->x + bytes) % rt_array_row_bytes(e->array);
}

// A copy may wait, and another thread may free an array meanwhile, so each piece checks again.
static CUresult copy_run(end to, end from, size_t count, enum cudaMemcpyKind kind,
                         CUstream stream) {
  RT_TRY(cuda_ready());
  while (count) {
    RT_TRY(check_run(to, count));
    RT_TRY(check_run(from, count));
    size_t width = MIN_OF(count, MIN_OF(rest_of_row(to), rest_of_row(from)));
    size_t height = has_rows_of(to, width) && has_rows_of(from, width) ? count / width : 1;
    to.pitch = from.pitch = width;
    end piece_to = to, piece_from = from;
    advance(&to, width * height);
    advance(&from, width * height);
    count -= width * height;
    RT_TRY(copy_rows(piece_to, piece_from, width, height, kind, stream));
  }
  return CUDA_SUCCESS;
}

cudaError_t cudaMemcpy2DToArrayAsync(cudaArray_t dst, size_t wOffset, size_t hOffset,
                                     const void *src, size_t spitch, size_t width, size_t height,
                                     enum cudaMemcpyKind kind, cudaStream_t stream) {
  return copy_rows(in_array(dst, wOffset, hOffset), in_memory(src, spitch), width, height, kind,
                   stream);
}

cudaError_t cudaMemcpy2DToArray(cudaArray_t dst, size_t wOffset, size_t hOffset, const void *src,
                                size_t spitch, size_t width, size_t height,
                                enum cudaMemcpyKind kind) {
  return cudaMemcpy2DToArrayAsync(dst, wOffset, hOffset, src, spitch, width, height, kind,
                                  CUDA_SYNCHRONOUS);
}

cudaError_t cudaMemcpy2DFromArrayAsync(void *dst, size_t dpitch, cudaArray_const_t src,
                                       size_t wOffset, size_t hOffset, size_t width, size_t height,
                                       enum cudaMemcpyKind kind, cudaStream_t stream) {
  return copy_rows(in_memory(dst, dpitch), in_array(src, wOffset, hOffset), width, height, kind,
                   stream);
}

cudaError_t cudaMemcpy2DFromArray(void *dst, size_t dpitch, cudaArray_const_t src, size_t wOffset,
                                  size_t hOffset, size_t width, size_t height,
                                  enum cudaMemcpyKind kind) {
  return cudaMemcpy2DFromArrayAsync(dst, dpitch, src, wOffset, hOffset, width, height, kind,
                                    CUDA_SYNCHRONOUS);
}

cudaError_t cudaMemcpy2DArrayToArray(cudaArray_t dst, size_t wOffsetDst, size_t hOffsetDst,
                                     cudaArray_const_t src, size_t wOffsetSrc, size_t hOffsetSrc,
                                     size_t width, size_t height, enum cudaMemcpyKind kind) {
  return copy_rows(in_array(dst, wOffsetDst, hOffsetDst), in_array(src, wOffsetSrc, hOffsetSrc),
                   width, height, kind, CUDA_SYNCHRONOUS);
}

cudaError_t cudaMemcpyToArrayAsync(cudaArray_t dst, size_t wOffset, size_t hOffset, const void *src,
                                   size_t count, enum cudaMemcpyKind kind, cudaStream_t stream) {
  return copy_run(in_array(dst, wOffset, hOffset), in_memory(src, 0), count, kind, stream);
}

cudaError_t cudaMemcpyToArray(cudaArray_t dst, size_t wOffset, size_t hOffset, const void *src,
                              size_t count, enum cudaMemcpyKind kind) {
  return copy_run(in_array(dst, wOffset, hOffset), in_memory(src, 0), count, kind,
                  CUDA_SYNCHRONOUS);
}

cudaError_t cudaMemcpyFromArrayAsync(void *dst, cudaArray_const_t src, size_t wOffset,
                                     size_t hOffset, size_t count, enum cudaMemcpyKind kind,
                                     cudaStream_t stream) {
  return copy_run(in_memory(dst, 0), in_array(src, wOffset, hOffset), count, kind, stream);
}

cudaError_t cudaMemcpyFromArray(void *dst, cudaArray_const_t src, size_t wOffset, size_t hOffset,
                                size_t count, enum cudaMemcpyKind kind) {
  return copy_run(in_memory(dst, 0), in_array(src, wOffset, hOffset), count, kind,
                  CUDA_SYNCHRONOUS);
}

cudaError_t cudaMemcpyArrayToArray(cudaArray_t dst, size_t wOffsetDst, size_t hOffsetDst,
                                   cudaArray_const_t src, size_t wOffsetSrc, size_t hOffsetSrc,
                                   size_t count, enum cudaMemcpyKind kind) {
  return copy_run(in_array(dst, wOffsetDst, hOffsetDst), in_array(src, wOffsetSrc, hOffsetSrc),
                  count, kind, CUDA_SYNCHRONOUS);
}

CUresult cuMemcpyHtoAAsync(CUarray dstArray, size_t dstOffset, const void *srcHost,
                           size_t ByteCount, CUstream hStream) {
  return copy_rows(in_array(dstArray, dstOffset, 0), in_memory(srcHost, 0), ByteCount, 1,
                   cudaMemcpyHostToDevice, hStream);
}

CUresult cuMemcpyHtoA(CUarray dstArray, size_t dstOffset, const void *srcHost, size_t ByteCount) {
  return cuMemcpyHtoAAsync(dstArray, dstOffset, srcHost, ByteCount, CUDA_SYNCHRONOUS);
}

CUresult cuMemcpyAtoHAsync(void *dstHost, CUarray srcArray, size_t srcOffset, size_t ByteCount,
                           CUstream hStream) {
  return copy_rows(in_memory(dstHost, 0), in_array(srcArray, srcOffset, 0), ByteCount, 1,
                   cudaMemcpyDeviceToHost, hStream);
}

CUresult cuMemcpyAtoH(void *dstHost, CUarray srcArray, size_t srcOffset, size_t ByteCount) {
  return cuMemcpyAtoHAsync(dstHost, srcArray, srcOffset, ByteCount, CUDA_SYNCHRONOUS);
}

static CUresult copy_on_device(end to, end from, size_t count) {
  return copy_rows(to, from, count, 1, cudaMemcpyDeviceToDevice, CUDA_SYNCHRONOUS);
}

CUresult cuMemcpyDtoA(CUarray dstArray, size_t dstOffset, CUdeviceptr srcDevice, size_t ByteCount) {
  return copy_on_device(in_array(dstArray, dstOffset, 0), in_memory(cuda_pointer(srcDevice), 0),
                        ByteCount);
}

CUresult cuMemcpyAtoD(CUdeviceptr dstDevice, CUarray srcArray, size_t srcOffset, size_t ByteCount) {
  return copy_on_device(in_memory(cuda_pointer(dstDevice), 0), in_array(srcArray, srcOffset, 0),
                        ByteCount);
}

CUresult cuMemcpyAtoA(CUarray dstArray, size_t dstOffset, CUarray srcArray, size_t srcOffset,
                      size_t ByteCount) {
  return copy_on_device(in_array(dstArray, dstOffset, 0), in_array(srcArray, srcOffset, 0),
                        ByteCount);
}
