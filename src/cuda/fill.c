// Filling memory with a value.
#include "cuda/copy.h"
#include "runtime/transfer.h"

CUresult cuda_fill_transfer(const CUDA_MEMSET_NODE_PARAMS *fill, device_transfer *transfer) {
  if (!fill) return CUDA_ERROR_INVALID_VALUE;
  unsigned size = fill->elementSize;
  *transfer = (device_transfer){.to = {fill->dst, fill->pitch},
                                .height = fill->height,
                                .depth = 1,
                                .fill_size = size,
                                .fill = fill->value};
  if ((size != 1 && size != 2 && size != 4) ||
      __builtin_mul_overflow(fill->width, size, &transfer->width) ||
      (fill->height > 1 && (fill->pitch < transfer->width || fill->pitch % size)))
    return CUDA_ERROR_INVALID_VALUE;
  return rt_transfer_check(transfer, RT_SIDE_DEVICE, RT_SIDE_ANY);
}

static CUresult fill_rows(CUdeviceptr to, size_t pitch, unsigned value, unsigned element_size,
                          size_t width, size_t height, CUstream stream) {
  CUDA_MEMSET_NODE_PARAMS fill = {to, pitch, value, element_size, width, height};
  device_transfer transfer;
  RT_TRY(cuda_ready());
  RT_TRY(cuda_fill_transfer(&fill, &transfer));
  return cuda_transfer_submit(&transfer, stream);
}

// The driver API's four functions for elements of one size.
#define FILL_FUNCTIONS(bits, type, value)                                                          \
  CUresult cuMemsetD2D##bits##Async(CUdeviceptr dstDevice, size_t dstPitch, type value,            \
                                    size_t Width, size_t Height, CUstream hStream) {               \
    return fill_rows(dstDevice, dstPitch, value, sizeof(type), Width, Height, hStream);            \
  }                                                                                                \
  CUresult cuMemsetD2D##bits(CUdeviceptr dstDevice, size_t dstPitch, type value, size_t Width,     \
                             size_t Height) {                                                      \
    return fill_rows(dstDevice, dstPitch, value, sizeof(type), Width, Height, CUDA_SYNCHRONOUS);   \
  }                                                                                                \
  CUresult cuMemsetD##bits##Async(CUdeviceptr dstDevice, type value, size_t N, CUstream hStream) { \
    return fill_rows(dstDevice, 0, value, sizeof(type), N, 1, hStream);                            \
  }                                                                                                \
  CUresult cuMemsetD##bits(CUdeviceptr dstDevice, type value, size_t N) {                          \
    return fill_rows(dstDevice, 0, value, sizeof(type), N, 1, CUDA_SYNCHRONOUS);                   \
  }

FILL_FUNCTIONS(8, unsigned char, uc)
FILL_FUNCTIONS(16, unsigned short, us)
FILL_FUNCTIONS(32, unsigned, ui)

cudaError_t cudaMemset2DAsync(void *devPtr, size_t pitch, int value, size_t width, size_t height,
                              cudaStream_t stream) {
  return fill_rows((uintptr_t)devPtr, pitch, (unsigned char)value, 1, width, height, stream);
}

cudaError_t cudaMemset2D(void *devPtr, size_t pitch, int value, size_t width, size_t height) {
  return cudaMemset2DAsync(devPtr, pitch, value, width, height, CUDA_SYNCHRONOUS);
}

cudaError_t cudaMemsetAsync(void *devPtr, int value, size_t count, cudaStream_t stream) {
  return cudaMemset2DAsync(devPtr, 0, value, count, 1, stream);
}

cudaError_t cudaMemset(void *devPtr, int value, size_t count) {
  return cudaMemsetAsync(devPtr, value, count, CUDA_SYNCHRONOUS);
}

cudaError_t cudaMemset3DAsync(struct cudaPitchedPtr pitchedDevPtr, int value,
                              struct cudaExtent extent, cudaStream_t stream) {
  size_t pitch = pitchedDevPtr.pitch;
  device_transfer transfer = {
      .to = {(uintptr_t)pitchedDevPtr.ptr, pitch, pitch * pitchedDevPtr.ysize},
      .width = extent.width,
      .height = extent.height,
      .depth = extent.depth,
      .fill_size = 1,
      .fill = (unsigned char)value};
  RT_TRY(cuda_ready());
  bool has_slices = extent.depth > 1, has_rows = has_slices || extent.height > 1;
  if ((has_rows && extent.width > pitch) || (has_slices && extent.height > pitchedDevPtr.ysize))
    return cudaErrorInvalidValue;
  RT_TRY(rt_transfer_check(&transfer, RT_SIDE_DEVICE, RT_SIDE_ANY));
  return cuda_transfer_submit(&transfer, stream);
}

cudaError_t cudaMemset3D(struct cudaPitchedPtr pitchedDevPtr, int value, struct cudaExtent extent) {
  return cudaMemset3DAsync(pitchedDevPtr, value, extent, CUDA_SYNCHRONOUS);
}
