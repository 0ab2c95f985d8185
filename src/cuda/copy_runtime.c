// The runtime API's copies.
#include "cuda/copy.h"
#include "cuda/registry.h"
#include "runtime/array.h"
#include "runtime/observer.h"

static CUresult set_direction(CUDA_MEMCPY3D *copy, enum cudaMemcpyKind kind) {
  static const CUmemorytype ends[][2] = {
      [cudaMemcpyHostToHost] = {CU_MEMORYTYPE_HOST, CU_MEMORYTYPE_HOST},
      [cudaMemcpyHostToDevice] = {CU_MEMORYTYPE_HOST, CU_MEMORYTYPE_DEVICE},
      [cudaMemcpyDeviceToHost] = {CU_MEMORYTYPE_DEVICE, CU_MEMORYTYPE_HOST},
      [cudaMemcpyDeviceToDevice] = {CU_MEMORYTYPE_DEVICE, CU_MEMORYTYPE_DEVICE},
      [cudaMemcpyDefault] = {CU_MEMORYTYPE_UNIFIED, CU_MEMORYTYPE_UNIFIED}};
  if ((unsigned)kind > cudaMemcpyDefault) return cudaErrorInvalidMemcpyDirection;
  copy->srcMemoryType = ends[kind][0];
  copy->dstMemoryType = ends[kind][1];
  return CUDA_SUCCESS;
}

CUresult cuda_copy_of_bytes(void *to, const void *from, size_t size, enum cudaMemcpyKind kind,
                            CUDA_MEMCPY3D *copy) {
  *copy = (CUDA_MEMCPY3D){.srcHost = from,
                          .srcDevice = (uintptr_t)from,
                          .dstHost = to,
                          .dstDevice = (uintptr_t)to,
                          .WidthInBytes = size,
                          .Height = 1,
                          .Depth = 1};
  return set_direction(copy, kind);
}

CUresult cuda_copy_use_array(CUmemorytype *type, CUarray *member, CUarray array) {
  if (*type == CU_MEMORYTYPE_HOST) return cudaErrorInvalidMemcpyDirection;
  *type = CU_MEMORYTYPE_ARRAY;
  *member = array;
  return CUDA_SUCCESS;
}

static CUresult scale_to_bytes(CUarray array, size_t *texels) {
  if (!rt_object_is(array, &rt_array_class)) return CUDA_ERROR_INVALID_HANDLE;
  bool is_too_many = __builtin_mul_overflow(*texels, ir_texel_bytes(array->format), texels);
  return is_too_many ? CUDA_ERROR_INVALID_VALUE : CUDA_SUCCESS;
}

// Where there is an array, the width and the x of both ends count its texels.
static CUresult use_arrays(const struct cudaMemcpy3DParms *box, CUDA_MEMCPY3D *copy) {
  CUarray from = (CUarray)box->srcArray, to = (CUarray)box->dstArray;
  if (!from && !to) return CUDA_SUCCESS;
  RT_TRY(cuda_ready());
  if (from) RT_TRY(cuda_copy_use_array(&copy->srcMemoryType, &copy->srcArray, from));
  if (to) RT_TRY(cuda_copy_use_array(&copy->dstMemoryType, &copy->dstArray, to));
  RT_TRY(scale_to_bytes(from ? from : to, &copy->srcXInBytes));
  RT_TRY(scale_to_bytes(to ? to : from, &copy->dstXInBytes));
  if (from && to && ir_texel_bytes(from->format) != ir_texel_bytes(to->format))
    return CUDA_ERROR_INVALID_VALUE;
  return scale_to_bytes(from ? from : to, &copy->WidthInBytes);
}

static bool overflows(const CUDA_MEMCPY3D *copy, const struct cudaPitchedPtr *memory) {
  bool has_rows = copy->Height > 1 || copy->Depth > 1;
  return (has_rows && copy->WidthInBytes > memory->pitch) ||
         (copy->Depth > 1 && copy->Height > memory->ysize);
}

CUresult cuda_copy_of_box(const struct cudaMemcpy3DParms *box, CUDA_MEMCPY3D *copy) {
  if (!box || !box->srcArray == !box->srcPtr.ptr || !box->dstArray == !box->dstPtr.ptr)
    return CUDA_ERROR_INVALID_VALUE;
  RT_TRY(cuda_copy_of_bytes(box->dstPtr.ptr, box->srcPtr.ptr, box->extent.width, box->kind, copy));
  copy->Height = box->extent.height;
  copy->Depth = box->extent.depth;
  copy->srcXInBytes = box->srcPos.x;
  copy->srcY = box->srcPos.y;
  copy->srcZ = box->srcPos.z;
  copy->srcPitch = box->srcPtr.pitch;
  copy->srcHeight = box->srcPtr.ysize;
  copy->dstXInBytes = box->dstPos.x;
  copy->dstY = box->dstPos.y;
  copy->dstZ = box->dstPos.z;
  copy->dstPitch = box->dstPtr.pitch;
  copy->dstHeight = box->dstPtr.ysize;
  RT_TRY(use_arrays(box, copy));
  if ((!box->srcArray && overflows(copy, &box->srcPtr)) ||
      (!box->dstArray && overflows(copy, &box->dstPtr)))
    return cudaErrorInvalidPitchValue;
  return CUDA_SUCCESS;
}

static CUresult part_of_symbol(const void *symbol, size_t size, size_t offset, void **part) {
  rt_variable variable;
  RT_TRY(cuda_variable(symbol, &variable));
  if (size && (offset > variable.size || size > variable.size - offset)) {
    if (rt_get_observer()) rt_get_observer()->refuse_part(variable.address, offset, size);
    return CUDA_ERROR_INVALID_VALUE;
  }
  *part = cuda_pointer(variable.address + offset);
  return CUDA_SUCCESS;
}

CUresult cuda_copy_to_symbol(const void *symbol, const void *from, size_t size, size_t offset,
                             enum cudaMemcpyKind kind, CUDA_MEMCPY3D *copy) {
  void *to;
  RT_TRY(part_of_symbol(symbol, size, offset, &to));
  RT_TRY(cuda_copy_of_bytes(to, from, size, kind, copy));
  if (copy->dstMemoryType == CU_MEMORYTYPE_HOST) return cudaErrorInvalidMemcpyDirection;
  return CUDA_SUCCESS;
}

CUresult cuda_copy_from_symbol(void *to, const void *symbol, size_t size, size_t offset,
                               enum cudaMemcpyKind kind, CUDA_MEMCPY3D *copy) {
  void *from;
  RT_TRY(part_of_symbol(symbol, size, offset, &from));
  RT_TRY(cuda_copy_of_bytes(to, from, size, kind, copy));
  if (copy->srcMemoryType == CU_MEMORYTYPE_HOST) return cudaErrorInvalidMemcpyDirection;
  return CUDA_SUCCESS;
}

cudaError_t cudaMemcpyAsync(void *dst, const void *src, size_t count, enum cudaMemcpyKind kind,
                            cudaStream_t stream) {
  CUDA_MEMCPY3D copy;
  RT_TRY(cuda_copy_of_bytes(dst, src, count, kind, &copy));
  return cuda_copy_submit(&copy, stream);
}

cudaError_t cudaMemcpy(void *dst, const void *src, size_t count, enum cudaMemcpyKind kind) {
  return cudaMemcpyAsync(dst, src, count, kind, CUDA_SYNCHRONOUS);
}

cudaError_t cudaMemcpy2DAsync(void *dst, size_t dpitch, const void *src, size_t spitch,
                              size_t width, size_t height, enum cudaMemcpyKind kind,
                              cudaStream_t stream) {
  CUDA_MEMCPY3D copy;
  RT_TRY(cuda_copy_of_bytes(dst, src, width, kind, &copy));
  if (height > 1 && (width > dpitch || width > spitch)) return cudaErrorInvalidPitchValue;
  if (height && ((dpitch && width > dpitch) || (spitch && width > spitch)))
    return cudaErrorInvalidValue;
  copy.dstPitch = dpitch;
  copy.srcPitch = spitch;
  copy.Height = height;
  return cuda_copy_submit(&copy, stream);
}

cudaError_t cudaMemcpy2D(void *dst, size_t dpitch, const void *src, size_t spitch, size_t width,
                         size_t height, enum cudaMemcpyKind kind) {
  return cudaMemcpy2DAsync(dst, dpitch, src, spitch, width, height, kind, CUDA_SYNCHRONOUS);
}

cudaError_t cudaMemcpy3DAsync(const struct cudaMemcpy3DParms *p, cudaStream_t stream) {
  CUDA_MEMCPY3D copy = {0};
  if (!p || (p->extent.width && p->extent.height && p->extent.depth))
    RT_TRY(cuda_copy_of_box(p, &copy));
  return cuda_copy_submit(&copy, stream);
}

cudaError_t cudaMemcpy3D(const struct cudaMemcpy3DParms *p) {
  return cudaMemcpy3DAsync(p, CUDA_SYNCHRONOUS);
}

cudaError_t cudaMemcpyToSymbolAsync(const void *symbol, const void *src, size_t count,
                                    size_t offset, enum cudaMemcpyKind kind, cudaStream_t stream) {
  CUDA_MEMCPY3D copy;
  RT_TRY(cuda_copy_to_symbol(symbol, src, count, offset, kind, &copy));
  return cuda_copy_submit(&copy, stream);
}

cudaError_t cudaMemcpyToSymbol(const void *symbol, const void *src, size_t count, size_t offset,
                               enum cudaMemcpyKind kind) {
  return cudaMemcpyToSymbolAsync(symbol, src, count, offset, kind, CUDA_SYNCHRONOUS);
}

cudaError_t cudaMemcpyFromSymbolAsync(void *dst, const void *symbol, size_t count, size_t offset,
                                      enum cudaMemcpyKind kind, cudaStream_t stream) {
  CUDA_MEMCPY3D copy;
  RT_TRY(cuda_copy_from_symbol(dst, symbol, count, offset, kind, &copy));
  return cuda_copy_submit(&copy, stream);
}

cudaError_t cudaMemcpyFromSymbol(void *dst, const void *symbol, size_t count, size_t offset,
                                 enum cudaMemcpyKind kind) {
  return cudaMemcpyFromSymbolAsync(dst, symbol, count, offset, kind, CUDA_SYNCHRONOUS);
}
