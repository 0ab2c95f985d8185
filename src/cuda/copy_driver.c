// The driver API's copies.
#include "cuda/copy.h"
#include "runtime/array.h"
#include "runtime/transfer.h"

// One end of a CUDA_MEMCPY3D.
typedef struct end {
  CUmemorytype type;
  const void *host;
  CUdeviceptr device;
  CUarray array;
  size_t x, y, z, pitch, height;
} end;

static CUresult locate(const end *e, const device_transfer *size, device_box *box, rt_side *side) {
  *side = e->type == CU_MEMORYTYPE_DEVICE ? RT_SIDE_DEVICE : RT_SIDE_ANY;
  if (e->type == CU_MEMORYTYPE_ARRAY) return rt_array_box(e->array, e->x, e->y, e->z, size, box);
  if (e->type < CU_MEMORYTYPE_HOST || e->type > CU_MEMORYTYPE_UNIFIED)
    return CUDA_ERROR_INVALID_VALUE;
  // A pitch or a height of 0 means that the box is as wide or as high as the copy.
  uint64_t pitch = e->pitch ? e->pitch : size->width, height = e->height ? e->height : size->height;
  bool has_slices = size->depth > 1 || e->z, has_rows = has_slices || size->height > 1 || e->y;
  if ((has_rows && e->x + size->width > pitch) || (has_slices && e->y + size->height > height))
    return CUDA_ERROR_INVALID_VALUE;
  uint64_t base = e->type == CU_MEMORYTYPE_HOST ? (uintptr_t)e->host : e->device;
  if (!base) return CUDA_ERROR_INVALID_VALUE;
  *box = (device_box){base + (e->z * height + e->y) * pitch + e->x, pitch, pitch * height};
  return CUDA_SUCCESS;
}

CUresult cuda_copy_transfer(const CUDA_MEMCPY3D *c, device_transfer *transfer) {
  if (!c) return CUDA_ERROR_INVALID_VALUE;
  *transfer = (device_transfer){.width = c->WidthInBytes, .height = c->Height, .depth = c->Depth};
  if (rt_transfer_is_empty(transfer)) return CUDA_SUCCESS;
  end to = {c->dstMemoryType, c->dstHost, c->dstDevice, c->dstArray, c->dstXInBytes,
            c->dstY,          c->dstZ,    c->dstPitch,  c->dstHeight};
  end from = {c->srcMemoryType, c->srcHost, c->srcDevice, c->srcArray, c->srcXInBytes,
              c->srcY,          c->srcZ,    c->srcPitch,  c->srcHeight};
  rt_side to_side, from_side;
  RT_TRY(locate(&to, transfer, &transfer->to, &to_side));
  RT_TRY(locate(&from, transfer, &transfer->from, &from_side));
  return rt_transfer_check(transfer, to_side, from_side);
}

CUresult cuda_transfer_submit(const device_transfer *transfer, CUstream stream) {
  rt_stream *found;
  RT_TRY(cuda_stream(stream == CUDA_SYNCHRONOUS ? NULL : stream, &found));
  return rt_transfer_submit(found, transfer, stream != CUDA_SYNCHRONOUS);
}

CUresult cuda_copy_submit(const CUDA_MEMCPY3D *copy, CUstream stream) {
  device_transfer transfer;
  RT_TRY(cuda_ready());
  RT_TRY(cuda_copy_transfer(copy, &transfer));
  return cuda_transfer_submit(&transfer, stream);
}
CUDA_ALIAS(cuMemcpy3DAsync_v2, cuda_copy_submit);
// The form for peers has contexts where the plain one has reserved members; addresses say as much.
CUDA_ALIAS(cuMemcpy3DPeerAsync, cuda_copy_submit);

CUresult cuMemcpy3D(const CUDA_MEMCPY3D *pCopy) {
  return cuda_copy_submit(pCopy, CUDA_SYNCHRONOUS);
}
CUDA_ALIAS(cuMemcpy3DPeer, cuMemcpy3D_v2);

CUresult cuMemcpy2DAsync(const CUDA_MEMCPY2D *pCopy, CUstream hStream) {
  if (!pCopy) return CUDA_ERROR_INVALID_VALUE;
  CUDA_MEMCPY3D copy = {.srcXInBytes = pCopy->srcXInBytes,
                        .srcY = pCopy->srcY,
                        .srcMemoryType = pCopy->srcMemoryType,
                        .srcHost = pCopy->srcHost,
                        .srcDevice = pCopy->srcDevice,
                        .srcArray = pCopy->srcArray,
                        .srcPitch = pCopy->srcPitch,
                        .dstXInBytes = pCopy->dstXInBytes,
                        .dstY = pCopy->dstY,
                        .dstMemoryType = pCopy->dstMemoryType,
                        .dstHost = pCopy->dstHost,
                        .dstDevice = pCopy->dstDevice,
                        .dstArray = pCopy->dstArray,
                        .dstPitch = pCopy->dstPitch,
                        .WidthInBytes = pCopy->WidthInBytes,
                        .Height = pCopy->Height,
                        .Depth = 1};
  return cuda_copy_submit(&copy, hStream);
}

CUresult cuMemcpy2D(const CUDA_MEMCPY2D *pCopy) {
  return cuMemcpy2DAsync(pCopy, CUDA_SYNCHRONOUS);
}
CUDA_ALIAS(cuMemcpy2DUnaligned_v2, cuMemcpy2D_v2);

static CUresult copy_bytes(CUdeviceptr to, CUdeviceptr from, size_t size, enum cudaMemcpyKind kind,
                           CUstream stream) {
  return cudaMemcpyAsync(cuda_pointer(to), cuda_pointer(from), size, kind, stream);
}

CUresult cuMemcpyAsync(CUdeviceptr dst, CUdeviceptr src, size_t ByteCount, CUstream hStream) {
  return copy_bytes(dst, src, ByteCount, cudaMemcpyDefault, hStream);
}

CUresult cuMemcpy(CUdeviceptr dst, CUdeviceptr src, size_t ByteCount) {
  return cuMemcpyAsync(dst, src, ByteCount, CUDA_SYNCHRONOUS);
}

CUresult cuMemcpyHtoDAsync(CUdeviceptr dstDevice, const void *srcHost, size_t ByteCount,
                           CUstream hStream) {
  return copy_bytes(dstDevice, (uintptr_t)srcHost, ByteCount, cudaMemcpyHostToDevice, hStream);
}

CUresult cuMemcpyHtoD(CUdeviceptr dstDevice, const void *srcHost, size_t ByteCount) {
  return cuMemcpyHtoDAsync(dstDevice, srcHost, ByteCount, CUDA_SYNCHRONOUS);
}

CUresult cuMemcpyDtoHAsync(void *dstHost, CUdeviceptr srcDevice, size_t ByteCount,
                           CUstream hStream) {
  return copy_bytes((uintptr_t)dstHost, srcDevice, ByteCount, cudaMemcpyDeviceToHost, hStream);
}

CUresult cuMemcpyDtoH(void *dstHost, CUdeviceptr srcDevice, size_t ByteCount) {
  return cuMemcpyDtoHAsync(dstHost, srcDevice, ByteCount, CUDA_SYNCHRONOUS);
}

CUresult cuMemcpyDtoDAsync(CUdeviceptr dstDevice, CUdeviceptr srcDevice, size_t ByteCount,
                           CUstream hStream) {
  return copy_bytes(dstDevice, srcDevice, ByteCount, cudaMemcpyDeviceToDevice, hStream);
}

CUresult cuMemcpyDtoD(CUdeviceptr dstDevice, CUdeviceptr srcDevice, size_t ByteCount) {
  return cuMemcpyDtoDAsync(dstDevice, srcDevice, ByteCount, CUDA_SYNCHRONOUS);
}
