// Texture and surface objects.
#include "runtime/texture.h"

#include <string.h>

#include "cuda/channels.h"

static CUresult create(unsigned long long *handle, const rt_texture *request) {
  rt_context *context;
  RT_TRY(cuda_context(&context));
  return cuda_explain_array(rt_texture_create(context, request, handle));
}

static CUresult find(uint64_t handle, bool is_surface, const void *result,
                     const rt_texture **found) {
  RT_TRY(cuda_ready());
  return result ? rt_texture_find(handle, is_surface, found) : CUDA_ERROR_INVALID_VALUE;
}

static void warn_of_anisotropy(void) {
  static bool has_warned;
  if (!has_warned)
    cuda_say("anisotropic filtering is not supported: fetches with gradients ignore maxAnisotropy");
  has_warned = true;
}

// The two APIs' views agree up to the reserved words, which CUDA 12's runtime does not have.
enum { VIEW_BYTES = offsetof(CUDA_RESOURCE_VIEW_DESC, reserved) };

CUresult cuTexObjectCreate(CUtexObject *pTexObject, const CUDA_RESOURCE_DESC *pResDesc,
                           const CUDA_TEXTURE_DESC *pTexDesc,
                           const CUDA_RESOURCE_VIEW_DESC *pResViewDesc) {
  if (!pResDesc || !pTexDesc || (pResViewDesc && !pResViewDesc->width))
    return CUDA_ERROR_INVALID_VALUE;
  if (pTexDesc->maxAnisotropy > 1 && pResDesc->resType == CU_RESOURCE_TYPE_MIPMAPPED_ARRAY)
    warn_of_anisotropy();
  rt_texture request = {.resource = *pResDesc, .sampling = *pTexDesc};
  if (pResViewDesc) memcpy(&request.view, pResViewDesc, VIEW_BYTES);
  return create(pTexObject, &request);
}

CUresult cuSurfObjectCreate(CUsurfObject *pSurfObject, const CUDA_RESOURCE_DESC *pResDesc) {
  if (!pResDesc) return CUDA_ERROR_INVALID_VALUE;
  return create(pSurfObject, &(rt_texture){.is_surface = true, .resource = *pResDesc});
}

CUresult cuTexObjectDestroy(CUtexObject texObject) {
  RT_TRY(cuda_ready());
  return rt_texture_destroy(texObject, false);
}
CUDA_ALIAS(cudaDestroyTextureObject, cuTexObjectDestroy);

CUresult cuSurfObjectDestroy(CUsurfObject surfObject) {
  RT_TRY(cuda_ready());
  return rt_texture_destroy(surfObject, true);
}
CUDA_ALIAS(cudaDestroySurfaceObject, cuSurfObjectDestroy);

CUresult cuTexObjectGetResourceDesc(CUDA_RESOURCE_DESC *pResDesc, CUtexObject texObject) {
  const rt_texture *texture;
  RT_TRY(find(texObject, false, pResDesc, &texture));
  *pResDesc = texture->resource;
  return CUDA_SUCCESS;
}

CUresult cuSurfObjectGetResourceDesc(CUDA_RESOURCE_DESC *pResDesc, CUsurfObject surfObject) {
  const rt_texture *surface;
  RT_TRY(find(surfObject, true, pResDesc, &surface));
  *pResDesc = surface->resource;
  return CUDA_SUCCESS;
}

CUresult cuTexObjectGetTextureDesc(CUDA_TEXTURE_DESC *pTexDesc, CUtexObject texObject) {
  const rt_texture *texture;
  RT_TRY(find(texObject, false, pTexDesc, &texture));
  *pTexDesc = texture->sampling;
  return CUDA_SUCCESS;
}

CUresult cuTexObjectGetResourceViewDesc(CUDA_RESOURCE_VIEW_DESC *pResViewDesc,
                                        CUtexObject texObject) {
  const rt_texture *texture;
  RT_TRY(find(texObject, false, pResViewDesc, &texture));
  memcpy(pResViewDesc, &texture->view, VIEW_BYTES);
  return CUDA_SUCCESS;
}
CUDA_ALIAS(cudaGetTextureObjectResourceViewDesc, cuTexObjectGetResourceViewDesc);

CUresult cuDeviceGetTexture1DLinearMaxWidth(size_t *maxWidthInElements, CUarray_format format,
                                            unsigned numChannels, CUdevice dev) {
  rt_device *d;
  ir_texel_format texel;
  RT_TRY(cuda_device(dev, &d));
  RT_TRY(cuda_explain_array(rt_texel_format(format, numChannels, &texel)));
  return CUDA_GIVE(maxWidthInElements, RT_MOST_LINEAR_TEXELS);
}

cudaError_t cudaDeviceGetTexture1DLinearMaxWidth(size_t *maxWidthInElements,
                                                 const struct cudaChannelFormatDesc *fmtDesc,
                                                 int device) {
  CUarray_format format;
  unsigned channels;
  RT_TRY(cuda_read_channels(fmtDesc, &format, &channels));
  return cuDeviceGetTexture1DLinearMaxWidth(maxWidthInElements, format, channels, device);
}

static CUresult read_resource(const struct cudaResourceDesc *from, CUDA_RESOURCE_DESC *to) {
  if (!from) return CUDA_ERROR_INVALID_VALUE;
  *to = (CUDA_RESOURCE_DESC){.resType = (CUresourcetype)from->resType};
  to->res.array.hArray =
      (CUarray)from->res.array.array; // each kind starts with a handle or address
  if (from->resType == cudaResourceTypeLinear) {
    to->res.linear.sizeInBytes = from->res.linear.sizeInBytes;
    return cuda_read_channels(&from->res.linear.desc, &to->res.linear.format,
                              &to->res.linear.numChannels);
  }
  if (from->resType != cudaResourceTypePitch2D) return CUDA_SUCCESS;
  to->res.pitch2D.width = from->res.pitch2D.width;
  to->res.pitch2D.height = from->res.pitch2D.height;
  to->res.pitch2D.pitchInBytes = from->res.pitch2D.pitchInBytes;
  return cuda_read_channels(&from->res.pitch2D.desc, &to->res.pitch2D.format,
                            &to->res.pitch2D.numChannels);
}

// Member by member, because the structure is shorter in CUDA 12.
static CUresult write_resource(struct cudaResourceDesc *to, uint64_t handle, bool is_surface) {
  const rt_texture *texture;
  RT_TRY(find(handle, is_surface, to, &texture));
  const CUDA_RESOURCE_DESC *from = &texture->resource;
  to->resType = (enum cudaResourceType)from->resType;
  to->res.array.array = (cudaArray_t)from->res.array.hArray;
  if (from->resType == CU_RESOURCE_TYPE_LINEAR) {
    to->res.linear.desc = cuda_channels_of(texture->stored);
    to->res.linear.sizeInBytes = from->res.linear.sizeInBytes;
  } else if (from->resType == CU_RESOURCE_TYPE_PITCH2D) {
    to->res.pitch2D.desc = cuda_channels_of(texture->stored);
    to->res.pitch2D.width = from->res.pitch2D.width;
    to->res.pitch2D.height = from->res.pitch2D.height;
    to->res.pitch2D.pitchInBytes = from->res.pitch2D.pitchInBytes;
  }
  return CUDA_SUCCESS;
}

static bool is_integer(ir_texel_format format) {
  return format.kind == IR_TEXEL_UNSIGNED || format.kind == IR_TEXEL_SIGNED;
}

// Whether texels can be read with cudaReadModeNormalizedFloat.
static bool can_be_normalised(ir_texel_format format) {
  return format.kind != IR_TEXEL_FLOAT && (format.bits == 8 || format.bits == 16);
}

static CUresult read_sampling(const struct cudaTextureDesc *from, ir_texel_format format,
                              CUDA_TEXTURE_DESC *to) {
  bool normalises = from->readMode == cudaReadModeNormalizedFloat;
  bool as_integer = is_integer(format) && !normalises;
  if (normalises != can_be_normalised(format) && !as_integer) return cudaErrorInvalidNormSetting;
  if (as_integer && from->filterMode == cudaFilterModeLinear) return cudaErrorInvalidFilterSetting;
  *to = (CUDA_TEXTURE_DESC){
      .filterMode = (CUfilter_mode)from->filterMode,
      .flags = (as_integer ? CU_TRSF_READ_AS_INTEGER : 0) | (from->sRGB ? CU_TRSF_SRGB : 0) |
               (from->normalizedCoords ? CU_TRSF_NORMALIZED_COORDINATES : 0) |
               (from->disableTrilinearOptimization ? CU_TRSF_DISABLE_TRILINEAR_OPTIMIZATION : 0) |
               (from->seamlessCubemap ? CU_TRSF_SEAMLESS_CUBEMAP : 0),
      .maxAnisotropy = from->maxAnisotropy,
      .mipmapFilterMode = (CUfilter_mode)from->mipmapFilterMode,
      .mipmapLevelBias = from->mipmapLevelBias,
      .minMipmapLevelClamp = from->minMipmapLevelClamp,
      .maxMipmapLevelClamp = from->maxMipmapLevelClamp};
  memcpy(to->addressMode, from->addressMode, sizeof to->addressMode);
  memcpy(to->borderColor, from->borderColor, sizeof to->borderColor);
  return CUDA_SUCCESS;
}

cudaError_t cudaCreateTextureObject(cudaTextureObject_t *pTexObject,
                                    const struct cudaResourceDesc *pResDesc,
                                    const struct cudaTextureDesc *pTexDesc,
                                    const struct cudaResourceViewDesc *pResViewDesc) {
  CUDA_RESOURCE_DESC resource;
  CUDA_TEXTURE_DESC sampling;
  ir_texel_format format;
  RT_TRY(cuda_ready());
  if (!pTexDesc) return cudaErrorInvalidValue;
  RT_TRY(read_resource(pResDesc, &resource));
  RT_TRY(rt_resource_format(&resource, &format));
  RT_TRY(read_sampling(pTexDesc, format, &sampling));
  return cuTexObjectCreate(pTexObject, &resource, &sampling,
                           (const CUDA_RESOURCE_VIEW_DESC *)pResViewDesc);
}

cudaError_t cudaCreateSurfaceObject(cudaSurfaceObject_t *pSurfObject,
                                    const struct cudaResourceDesc *pResDesc) {
  CUDA_RESOURCE_DESC resource;
  RT_TRY(read_resource(pResDesc, &resource));
  return cuSurfObjectCreate(pSurfObject, &resource);
}

cudaError_t cudaGetTextureObjectResourceDesc(struct cudaResourceDesc *pResDesc,
                                             cudaTextureObject_t texObject) {
  return write_resource(pResDesc, texObject, false);
}

cudaError_t cudaGetSurfaceObjectResourceDesc(struct cudaResourceDesc *pResDesc,
                                             cudaSurfaceObject_t surfObject) {
  return write_resource(pResDesc, surfObject, true);
}

cudaError_t cudaGetTextureObjectTextureDesc(struct cudaTextureDesc *pTexDesc,
                                            cudaTextureObject_t texObject) {
  const rt_texture *texture;
  RT_TRY(find(texObject, false, pTexDesc, &texture));
  const CUDA_TEXTURE_DESC *from = &texture->sampling;
  bool normalises = can_be_normalised(texture->stored) && !(from->flags & CU_TRSF_READ_AS_INTEGER);
  *pTexDesc = (struct cudaTextureDesc){
      .filterMode = (enum cudaTextureFilterMode)from->filterMode,
      .readMode = normalises ? cudaReadModeNormalizedFloat : cudaReadModeElementType,
      .sRGB = !!(from->flags & CU_TRSF_SRGB),
      .normalizedCoords = !!(from->flags & CU_TRSF_NORMALIZED_COORDINATES),
      .maxAnisotropy = from->maxAnisotropy,
      .mipmapFilterMode = (enum cudaTextureFilterMode)from->mipmapFilterMode,
      .mipmapLevelBias = from->mipmapLevelBias,
      .minMipmapLevelClamp = from->minMipmapLevelClamp,
      .maxMipmapLevelClamp = from->maxMipmapLevelClamp,
      .disableTrilinearOptimization = !!(from->flags & CU_TRSF_DISABLE_TRILINEAR_OPTIMIZATION),
      .seamlessCubemap = !!(from->flags & CU_TRSF_SEAMLESS_CUBEMAP)};
  memcpy(pTexDesc->addressMode, from->addressMode, sizeof from->addressMode);
  memcpy(pTexDesc->borderColor, from->borderColor, sizeof from->borderColor);
  return cudaSuccess;
}
