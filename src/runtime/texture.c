#include "runtime/texture.h"

#include <stdlib.h>
#include <string.h>

#include "base/bits.h"
#include "runtime/attributes.h"
#include "runtime/table.h"

static CUresult describe_arrays(const CUarray *levels, unsigned count, ir_texture *t) {
  const CUDA_ARRAY3D_DESCRIPTOR *d = &levels[0]->descriptor;
  t->format = levels[0]->format;
  t->is_layered = d->Flags & CUDA_ARRAY3D_LAYERED;
  t->is_cube = d->Flags & CUDA_ARRAY3D_CUBEMAP;
  t->dimensions = 1 + (d->Height > 0) + (d->Depth > 0 && !t->is_layered && !t->is_cube);
  t->level_count = count;
  for (unsigned i = 0; i < count; i++) t->levels[i] = levels[i]->storage;
  return CUDA_SUCCESS;
}

// As on a GPU, nothing checks that the memory is as large as the program says.
static CUresult describe_memory(uint64_t address, uint64_t width, uint64_t height,
                                uint64_t row_texels, ir_texture *t) {
  if (!address || address % RT_LIMIT(TEXTURE_ALIGNMENT) || row_texels * height >= IR_MAX_TEXELS)
    return CUDA_ERROR_INVALID_VALUE;
  t->is_empty = !width || !height;
  t->level_count = 1;
  t->levels[0] =
      (ir_texture_level){address, {(uint32_t)width, (uint32_t)height, 1}, (uint32_t)row_texels};
  return CUDA_SUCCESS;
}

static CUresult describe_linear(const CUDA_RESOURCE_DESC *resource, ir_texture *t) {
  const __auto_type r = &resource->res.linear;
  RT_TRY(rt_texel_format(r->format, r->numChannels, &t->format));
  uint64_t width = r->sizeInBytes / ir_texel_bytes(t->format);
  if (width > RT_MOST_LINEAR_TEXELS) return CUDA_ERROR_INVALID_VALUE;
  return describe_memory(r->devPtr, width, 1, width, t);
}

static CUresult describe_pitched(const CUDA_RESOURCE_DESC *resource, ir_texture *t) {
  const __auto_type r = &resource->res.pitch2D;
  RT_TRY(rt_texel_format(r->format, r->numChannels, &t->format));
  if (r->width > RT_LIMIT(MAXIMUM_TEXTURE2D_LINEAR_WIDTH) ||
      r->height > RT_LIMIT(MAXIMUM_TEXTURE2D_LINEAR_HEIGHT) ||
      r->pitchInBytes > RT_LIMIT(MAXIMUM_TEXTURE2D_LINEAR_PITCH) ||
      r->pitchInBytes % RT_LIMIT(TEXTURE_PITCH_ALIGNMENT))
    return CUDA_ERROR_INVALID_VALUE;
  t->dimensions = 2;
  return describe_memory(r->devPtr, r->width, r->height,
                         r->pitchInBytes / ir_texel_bytes(t->format), t);
}

static CUresult describe_resource(const CUDA_RESOURCE_DESC *resource, ir_texture *t) {
  CUmipmappedArray mipmap = resource->res.mipmap.hMipmappedArray;
  switch (resource->resType) {
  case CU_RESOURCE_TYPE_ARRAY:
    if (!rt_object_is(resource->res.array.hArray, &rt_array_class))
      return CUDA_ERROR_INVALID_HANDLE;
    return describe_arrays(&resource->res.array.hArray, 1, t);
  case CU_RESOURCE_TYPE_MIPMAPPED_ARRAY:
    if (!rt_object_is(mipmap, &rt_mipmap_class)) return CUDA_ERROR_INVALID_HANDLE;
    return describe_arrays(mipmap->levels, mipmap->level_count, t);
  case CU_RESOURCE_TYPE_LINEAR: return describe_linear(resource, t);
  case CU_RESOURCE_TYPE_PITCH2D: return describe_pitched(resource, t);
  }
  return CUDA_ERROR_INVALID_VALUE;
}

CUresult rt_resource_format(const CUDA_RESOURCE_DESC *resource, ir_texel_format *format) {
  ir_texture t = {0};
  RT_TRY(describe_resource(resource, &t));
  *format = t.format;
  return CUDA_SUCCESS;
}

// The formats of views come in threes, of one, two and four channels.
static CUresult view_format(CUresourceViewFormat name, ir_texel_format *format) {
  static const ir_texel_format families[] = {
      {IR_TEXEL_UNSIGNED, 8, 0}, {IR_TEXEL_SIGNED, 8, 0},    {IR_TEXEL_UNSIGNED, 16, 0},
      {IR_TEXEL_SIGNED, 16, 0},  {IR_TEXEL_UNSIGNED, 32, 0}, {IR_TEXEL_SIGNED, 32, 0},
      {IR_TEXEL_FLOAT, 16, 0},   {IR_TEXEL_FLOAT, 32, 0},
  };
  if (name == CU_RES_VIEW_FORMAT_NONE) return CUDA_SUCCESS;
  if ((unsigned)name > CU_RES_VIEW_FORMAT_UNSIGNED_BC7) return CUDA_ERROR_INVALID_VALUE;
  if (name > CU_RES_VIEW_FORMAT_FLOAT_4X32) return CUDA_ERROR_NOT_SUPPORTED;
  unsigned bytes = ir_texel_bytes(*format);
  *format = families[(name - 1) / 3];
  format->channels = (uint8_t)(1U << (name - 1) % 3);
  return ir_texel_bytes(*format) == bytes ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

static CUresult apply_view(const CUDA_RESOURCE_VIEW_DESC *view, ir_texture *t) {
  RT_TRY(view_format(view->format, &t->format));
  const uint32_t *size = t->levels[0].size;
  uint32_t layers = t->is_layered || t->is_cube ? size[2] : 1; // each face of a cube is one
  if (view->width != size[0] || MAX_OF(view->height, 1) != size[1] ||
      view->firstMipmapLevel > view->lastMipmapLevel || view->lastMipmapLevel >= t->level_count ||
      view->firstLayer > view->lastLayer || view->lastLayer >= layers ||
      (t->is_cube && t->is_layered && (view->lastLayer - view->firstLayer + 1) % 6))
    return CUDA_ERROR_INVALID_VALUE;
  t->level_count = view->lastMipmapLevel - view->firstMipmapLevel + 1;
  memmove(t->levels, t->levels + view->firstMipmapLevel, t->level_count * sizeof *t->levels);
  for (unsigned i = 0; t->is_layered && i < t->level_count; i++) {
    ir_texture_level *level = &t->levels[i];
    uint64_t slice_bytes = (uint64_t)level->row_texels * level->size[1] * ir_texel_bytes(t->format);
    level->address += slice_bytes * view->firstLayer;
    level->size[2] = view->lastLayer - view->firstLayer + 1;
  }
  return CUDA_SUCCESS;
}

static ir_texel_kind kind_as_read(ir_texel_format format, unsigned flags) {
  ir_texel_kind kind = format.kind;
  bool is_promoted = format.bits < 32 && !(flags & CU_TRSF_READ_AS_INTEGER);
  if (is_promoted && kind == IR_TEXEL_UNSIGNED) kind = IR_TEXEL_UNORM;
  if (is_promoted && kind == IR_TEXEL_SIGNED) kind = IR_TEXEL_SNORM;
  return kind == IR_TEXEL_UNORM && format.bits == 8 && flags & CU_TRSF_SRGB ? IR_TEXEL_SRGB : kind;
}

static CUresult apply_sampling(const CUDA_TEXTURE_DESC *d, bool is_mipmapped, ir_texture *t) {
  if ((unsigned)d->filterMode > CU_TR_FILTER_MODE_LINEAR ||
      (unsigned)d->mipmapFilterMode > CU_TR_FILTER_MODE_LINEAR)
    return CUDA_ERROR_INVALID_VALUE;
  t->format.kind = kind_as_read(t->format, d->flags);
  bool gives_floats = t->format.kind != IR_TEXEL_UNSIGNED && t->format.kind != IR_TEXEL_SIGNED;
  t->blends_texels = gives_floats && d->filterMode == CU_TR_FILTER_MODE_LINEAR;
  t->blends_levels =
      gives_floats && is_mipmapped && d->mipmapFilterMode == CU_TR_FILTER_MODE_LINEAR;
  t->is_normalised = d->flags & CU_TRSF_NORMALIZED_COORDINATES || is_mipmapped || t->is_cube;
  t->is_seamless = d->flags & CU_TRSF_SEAMLESS_CUBEMAP;
  for (unsigned axis = 0; axis < 3; axis++) {
    if ((unsigned)d->addressMode[axis] > CU_TR_ADDRESS_MODE_BORDER) return CUDA_ERROR_INVALID_VALUE;
    bool is_kept = t->is_normalised || d->addressMode[axis] == CU_TR_ADDRESS_MODE_BORDER;
    t->edges[axis] = is_kept ? (ir_edge)d->addressMode[axis] : IR_EDGE_CLAMP;
  }
  t->level_bias = ir_fixed_level(d->mipmapLevelBias);
  t->least_level = ir_fixed_level(d->minMipmapLevelClamp);
  t->most_level = ir_fixed_level(d->maxMipmapLevelClamp);
  uint32_t colour[4];
  memcpy(colour, d->borderColor, sizeof colour);
  ir_encode_texel(t->format, colour, false, t->border);
  return CUDA_SUCCESS;
}

static CUresult describe(rt_texture *request, ir_texture *t) {
  CUresourcetype type = request->resource.resType;
  if (request->is_surface && type != CU_RESOURCE_TYPE_ARRAY) return CUDA_ERROR_INVALID_VALUE;
  RT_TRY(describe_resource(&request->resource, t));
  request->stored = t->format;
  if (request->is_surface) return CUDA_SUCCESS;
  if (request->view.width && type > CU_RESOURCE_TYPE_MIPMAPPED_ARRAY)
    return CUDA_ERROR_INVALID_VALUE;
  if (request->view.width) RT_TRY(apply_view(&request->view, t));
  return apply_sampling(&request->sampling, type == CU_RESOURCE_TYPE_MIPMAPPED_ARRAY, t);
}

typedef struct texture_object {
  rt_object object;
  uint64_t handle;
  rt_texture record;
} texture_object;

// A GPU numbers its textures and its surfaces apart.
static rt_table by_handle[2];

static void destroy(void *argument) {
  texture_object *texture = argument;
  device *backend = rt_backend(texture->object.context);
  bool is_surface = texture->record.is_surface;
  rt_table_remove(&by_handle[is_surface], (void *)(uintptr_t)texture->handle);
  if (backend->ops->textures)
    backend->ops->textures->destroy(backend, texture->handle, is_surface);
  else
    backend->ops->release(backend, texture->handle, sizeof(ir_texture));
  rt_object_remove(&texture->object);
  free(texture);
}

static const rt_class texture_class = {destroy};

static CUresult create_on_gpu(device *backend, const rt_texture *request, uint64_t *handle) {
  const CUDA_RESOURCE_DESC *resource = &request->resource;
  device_texture texture = {resource, .sampling = request->is_surface ? NULL : &request->sampling,
                            .view = request->view.width ? &request->view : NULL};
  if (resource->resType == CU_RESOURCE_TYPE_ARRAY)
    texture.array = resource->res.array.hArray->storage.address;
  if (resource->resType == CU_RESOURCE_TYPE_MIPMAPPED_ARRAY)
    texture.array = resource->res.mipmap.hMipmappedArray->levels[0]->storage.address;
  return backend->ops->textures->create(backend, &texture, handle);
}

static CUresult create_in_memory(device *backend, const ir_texture *t, uint64_t *handle) {
  *handle = backend->ops->allocate(backend, sizeof *t, DEVICE_MEMORY_PINNED);
  if (!*handle) return CUDA_ERROR_OUT_OF_MEMORY;
  memcpy((void *)(uintptr_t)*handle, t, sizeof *t);
  return CUDA_SUCCESS;
}

CUresult rt_texture_create(rt_context *context, const rt_texture *request,
                           unsigned long long *handle) {
  texture_object made = {.record = *request};
  ir_texture t = {.mark = IR_TEXTURE_MARK};
  if (!handle) return CUDA_ERROR_INVALID_VALUE;
  RT_TRY(describe(&made.record, &t));
  device *backend = rt_backend(context);
  RT_TRY(backend->ops->textures ? create_on_gpu(backend, request, &made.handle)
                                : create_in_memory(backend, &t, &made.handle));
  texture_object *texture = rt_duplicate(&made, sizeof made);
  rt_object_add(&texture->object, &texture_class, context);
  rt_table_put(&by_handle[request->is_surface], (void *)(uintptr_t)made.handle, texture);
  *handle = made.handle;
  return CUDA_SUCCESS;
}

static texture_object *find(uint64_t handle, bool is_surface) {
  return handle ? rt_table_get(&by_handle[is_surface], (void *)(uintptr_t)handle) : NULL;
}

CUresult rt_texture_find(uint64_t handle, bool is_surface, const rt_texture **found) {
  const texture_object *texture = find(handle, is_surface);
  if (!texture) return CUDA_ERROR_INVALID_VALUE;
  *found = &texture->record;
  return CUDA_SUCCESS;
}

CUresult rt_texture_destroy(uint64_t handle, bool is_surface) {
  if (!handle) return CUDA_SUCCESS;
  texture_object *texture = find(handle, is_surface);
  if (texture) RT_TRY(rt_context_synchronize(texture->object.context));
  texture = find(handle, is_surface); // another thread may have been first
  if (!texture) return CUDA_ERROR_INVALID_VALUE;
  destroy(texture);
  return CUDA_SUCCESS;
}
