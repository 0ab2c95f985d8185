// Arrays and mipmapped arrays. The two APIs' handles and flags are the same.
#include "runtime/array.h"

#include "cuda/channels.h"

CUresult cuArray3DCreate(CUarray *pHandle, const CUDA_ARRAY3D_DESCRIPTOR *pAllocateArray) {
  rt_context *context;
  RT_TRY(cuda_context(&context));
  if (!pHandle) return CUDA_ERROR_INVALID_VALUE;
  return cuda_explain_array(rt_array_create(context, pAllocateArray, pHandle));
}

CUresult cuArrayCreate(CUarray *pHandle, const CUDA_ARRAY_DESCRIPTOR *pAllocateArray) {
  const CUDA_ARRAY_DESCRIPTOR *d = pAllocateArray;
  if (!d) return CUDA_ERROR_INVALID_VALUE;
  return cuArray3DCreate(
      pHandle, &(CUDA_ARRAY3D_DESCRIPTOR){d->Width, d->Height, 0, d->Format, d->NumChannels, 0});
}

CUresult cuMipmappedArrayCreate(CUmipmappedArray *pHandle,
                                const CUDA_ARRAY3D_DESCRIPTOR *pMipmappedArrayDesc,
                                unsigned numMipmapLevels) {
  rt_context *context;
  RT_TRY(cuda_context(&context));
  if (!pHandle) return CUDA_ERROR_INVALID_VALUE;
  return cuda_explain_array(
      rt_mipmap_create(context, pMipmappedArrayDesc, numMipmapLevels, pHandle));
}

static CUresult make_descriptor(const struct cudaChannelFormatDesc *channels,
                                struct cudaExtent extent, unsigned flags,
                                CUDA_ARRAY3D_DESCRIPTOR *d) {
  *d = (CUDA_ARRAY3D_DESCRIPTOR){extent.width, extent.height, extent.depth, .Flags = flags};
  return cuda_read_channels(channels, &d->Format, &d->NumChannels);
}

cudaError_t cudaMalloc3DArray(cudaArray_t *array, const struct cudaChannelFormatDesc *desc,
                              struct cudaExtent extent, unsigned flags) {
  CUDA_ARRAY3D_DESCRIPTOR d;
  RT_TRY(make_descriptor(desc, extent, flags, &d));
  return cuArray3DCreate((CUarray *)array, &d);
}

cudaError_t cudaMallocArray(cudaArray_t *array, const struct cudaChannelFormatDesc *desc,
                            size_t width, size_t height, unsigned flags) {
  return cudaMalloc3DArray(array, desc, (struct cudaExtent){width, height, 0}, flags);
}

cudaError_t cudaMallocMipmappedArray(cudaMipmappedArray_t *mipmappedArray,
                                     const struct cudaChannelFormatDesc *desc,
                                     struct cudaExtent extent, unsigned numLevels, unsigned flags) {
  CUDA_ARRAY3D_DESCRIPTOR d;
  RT_TRY(make_descriptor(desc, extent, flags, &d));
  return cuMipmappedArrayCreate((CUmipmappedArray *)mipmappedArray, &d, numLevels);
}

static CUresult destroy(void *handle, const rt_class *class) {
  RT_TRY(cuda_ready());
  return !handle && cuda_is_runtime_call() ? CUDA_SUCCESS : rt_array_destroy(handle, class);
}

CUresult cuArrayDestroy(CUarray hArray) {
  return destroy(hArray, &rt_array_class);
}
CUDA_ALIAS(cudaFreeArray, cuArrayDestroy);

CUresult cuMipmappedArrayDestroy(CUmipmappedArray hMipmappedArray) {
  return destroy(hMipmappedArray, &rt_mipmap_class);
}
CUDA_ALIAS(cudaFreeMipmappedArray, cuMipmappedArrayDestroy);

static CUresult check_handle(const void *handle, const rt_class *class) {
  RT_TRY(cuda_ready());
  return rt_object_is(handle, class) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_HANDLE;
}

CUresult cuMipmappedArrayGetLevel(CUarray *pLevelArray, CUmipmappedArray hMipmappedArray,
                                  unsigned level) {
  RT_TRY(check_handle(hMipmappedArray, &rt_mipmap_class));
  if (level >= hMipmappedArray->level_count) return CUDA_ERROR_INVALID_VALUE;
  return CUDA_GIVE(pLevelArray, hMipmappedArray->levels[level]);
}
CUDA_ALIAS(cudaGetMipmappedArrayLevel, cuMipmappedArrayGetLevel);

CUresult cuArray3DGetDescriptor(CUDA_ARRAY3D_DESCRIPTOR *pArrayDescriptor, CUarray hArray) {
  RT_TRY(check_handle(hArray, &rt_array_class));
  return CUDA_GIVE(pArrayDescriptor, hArray->descriptor);
}

CUresult cuArrayGetDescriptor(CUDA_ARRAY_DESCRIPTOR *pArrayDescriptor, CUarray hArray) {
  CUDA_ARRAY3D_DESCRIPTOR d;
  RT_TRY(cuArray3DGetDescriptor(&d, hArray));
  return CUDA_GIVE(pArrayDescriptor,
                   (CUDA_ARRAY_DESCRIPTOR){d.Width, d.Height, d.Format, d.NumChannels});
}

cudaError_t cudaGetChannelDesc(struct cudaChannelFormatDesc *desc, cudaArray_const_t array) {
  RT_TRY(check_handle(array, &rt_array_class));
  return CUDA_GIVE(desc, cuda_channels_of(((const struct CUarray_st *)array)->format));
}

cudaError_t cudaArrayGetInfo(struct cudaChannelFormatDesc *desc, struct cudaExtent *extent,
                             unsigned *flags, cudaArray_t array) {
  CUDA_ARRAY3D_DESCRIPTOR d;
  RT_TRY(cuArray3DGetDescriptor(&d, (CUarray)array));
  if (extent) *extent = (struct cudaExtent){d.Width, d.Height, d.Depth};
  if (flags) *flags = d.Flags;
  return desc ? cudaGetChannelDesc(desc, array) : cudaSuccess;
}
