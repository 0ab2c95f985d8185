#include "runtime/array.h"

#include <stdlib.h>

#include "base/bits.h"
#include "runtime/attributes.h"

// `channels` is 0 where the format goes with any number of them.
static const struct {
  CUarray_format name;
  ir_texel_format format;
} formats[] = {
    {CU_AD_FORMAT_UNSIGNED_INT8, {IR_TEXEL_UNSIGNED, 8, 0}},
    {CU_AD_FORMAT_UNSIGNED_INT16, {IR_TEXEL_UNSIGNED, 16, 0}},
    {CU_AD_FORMAT_UNSIGNED_INT32, {IR_TEXEL_UNSIGNED, 32, 0}},
    {CU_AD_FORMAT_SIGNED_INT8, {IR_TEXEL_SIGNED, 8, 0}},
    {CU_AD_FORMAT_SIGNED_INT16, {IR_TEXEL_SIGNED, 16, 0}},
    {CU_AD_FORMAT_SIGNED_INT32, {IR_TEXEL_SIGNED, 32, 0}},
    {CU_AD_FORMAT_HALF, {IR_TEXEL_FLOAT, 16, 0}},
    {CU_AD_FORMAT_FLOAT, {IR_TEXEL_FLOAT, 32, 0}},
    {CU_AD_FORMAT_UNORM_INT8X1, {IR_TEXEL_UNORM, 8, 1}},
    {CU_AD_FORMAT_UNORM_INT8X2, {IR_TEXEL_UNORM, 8, 2}},
    {CU_AD_FORMAT_UNORM_INT8X4, {IR_TEXEL_UNORM, 8, 4}},
    {CU_AD_FORMAT_UNORM_INT16X1, {IR_TEXEL_UNORM, 16, 1}},
    {CU_AD_FORMAT_UNORM_INT16X2, {IR_TEXEL_UNORM, 16, 2}},
    {CU_AD_FORMAT_UNORM_INT16X4, {IR_TEXEL_UNORM, 16, 4}},
    {CU_AD_FORMAT_SNORM_INT8X1, {IR_TEXEL_SNORM, 8, 1}},
    {CU_AD_FORMAT_SNORM_INT8X2, {IR_TEXEL_SNORM, 8, 2}},
    {CU_AD_FORMAT_SNORM_INT8X4, {IR_TEXEL_SNORM, 8, 4}},
    {CU_AD_FORMAT_SNORM_INT16X1, {IR_TEXEL_SNORM, 16, 1}},
    {CU_AD_FORMAT_SNORM_INT16X2, {IR_TEXEL_SNORM, 16, 2}},
    {CU_AD_FORMAT_SNORM_INT16X4, {IR_TEXEL_SNORM, 16, 4}},
    {CU_AD_FORMAT_UNORM_INT_101010_2, {IR_TEXEL_UNORM, 10, 4}},
};

static bool takes_channels(ir_texel_format format, unsigned channels) {
  return format.channels ? format.channels == channels : channels <= 4 && is_power_of_two(channels);
}

CUresult rt_texel_format(CUarray_format format, unsigned channels, ir_texel_format *found) {
  for (size_t i = 0; i < COUNT_OF(formats); i++) {
    if (formats[i].name != format) continue;
    *found = formats[i].format;
    if (!takes_channels(*found, channels)) return CUDA_ERROR_INVALID_VALUE;
    found->channels = (uint8_t)channels;
    return CUDA_SUCCESS;
  }
  bool is_known =
      format >= CU_AD_FORMAT_BC1_UNORM && format <= CU_AD_FORMAT_YUV444_16bit_SemiPlanar;
  return is_known ? CUDA_ERROR_NOT_SUPPORTED : CUDA_ERROR_INVALID_VALUE;
}

CUarray_format rt_array_format(ir_texel_format format) {
  for (size_t i = 0; i < COUNT_OF(formats); i++) {
    ir_texel_format listed = formats[i].format;
    if (listed.kind == format.kind && listed.bits == format.bits &&
        takes_channels(listed, format.channels))
      return formats[i].name;
  }
  return 0;
}

static bool is_within(const CUDA_ARRAY3D_DESCRIPTOR *d, size_t width, size_t height, size_t depth) {
  return d->Width <= width && d->Height <= height && d->Depth <= depth;
}

#define MOST(name) RT_LIMIT(MAXIMUM_##name)

static bool has_valid_shape(const CUDA_ARRAY3D_DESCRIPTOR *d) {
  bool is_layered = d->Flags & CUDA_ARRAY3D_LAYERED;
  if (d->Flags & CUDA_ARRAY3D_TEXTURE_GATHER)
    return d->Height && !is_layered && !(d->Flags & CUDA_ARRAY3D_CUBEMAP) &&
           is_within(d, MOST(TEXTURE2D_GATHER_WIDTH), MOST(TEXTURE2D_GATHER_HEIGHT), 0);
  if (d->Flags & CUDA_ARRAY3D_CUBEMAP)
    return d->Width == d->Height && d->Depth && d->Depth % 6 == 0 &&
           is_within(d, MOST(TEXTURECUBEMAP_WIDTH), MOST(TEXTURECUBEMAP_WIDTH),
                     is_layered ? 6 * MOST(TEXTURECUBEMAP_LAYERED_LAYERS) : 6);
  if (is_layered)
    return d->Depth && is_within(d, MOST(TEXTURE2D_LAYERED_WIDTH), MOST(TEXTURE2D_LAYERED_HEIGHT),
                                 MOST(TEXTURE2D_LAYERED_LAYERS));
  if (!d->Height)
    return is_within(
        d, d->Flags & CUDA_ARRAY3D_SURFACE_LDST ? MOST(SURFACE1D_WIDTH) : MOST(TEXTURE1D_WIDTH), 0,
        0);
  return is_within(d, MOST(TEXTURE2D_WIDTH), MOST(TEXTURE2D_HEIGHT), 0) ||
         is_within(d, MOST(TEXTURE3D_WIDTH), MOST(TEXTURE3D_HEIGHT), MOST(TEXTURE3D_DEPTH)) ||
         is_within(d, MOST(TEXTURE3D_WIDTH_ALTERNATE), MOST(TEXTURE3D_HEIGHT_ALTERNATE),
                   MOST(TEXTURE3D_DEPTH_ALTERNATE));
}

static CUresult check(const CUDA_ARRAY3D_DESCRIPTOR *d, ir_texel_format *format) {
  if (!d || !d->Width || d->Flags >= 2 * CUDA_ARRAY3D_VIDEO_ENCODE_DECODE || !has_valid_shape(d))
    return CUDA_ERROR_INVALID_VALUE;
  if (d->Flags & (CUDA_ARRAY3D_SPARSE | CUDA_ARRAY3D_DEFERRED_MAPPING))
    return CUDA_ERROR_NOT_SUPPORTED;
  return rt_texel_format(d->Format, d->NumChannels, format);
}

static void destroy_array(void *object) {
  CUarray array = object;
  rt_object_remove(&array->object);
  rt_memory_remove(array->memory);
  free(array);
}

static void destroy_mipmap(void *object) {
  CUmipmappedArray mipmap = object;
  rt_object_remove(&mipmap->object);
  for (unsigned i = 0; i < mipmap->level_count; i++) destroy_array(mipmap->levels[i]);
  free(mipmap);
}

const rt_class rt_array_class = {destroy_array}, rt_mipmap_class = {destroy_mipmap};

// Rows that are a large power of two apart would all fall in the same few sets of a cache.
static uint32_t padded_row(uint32_t width, unsigned texel_bytes) {
  enum { CACHE_LINE = 64, ALIASING_STRIDE = 1024 };
  return width * texel_bytes % ALIASING_STRIDE ? width : width + CACHE_LINE / texel_bytes;
}

// `shape` says which level this is.
static CUresult allocate(rt_context *context, CUarray array, device_array shape) {
  device *backend = rt_backend(context);
  shape.row_pitch = (uint64_t)array->storage.row_texels * ir_texel_bytes(array->format);
  shape.slice_pitch = shape.row_pitch * array->storage.size[1];
  shape.bytes = shape.slice_pitch * array->storage.size[2];
  if (!backend->ops->textures)
    return rt_memory_allocate(context, shape.bytes, RT_MEMORY_DEVICE, &array->memory);
  uint64_t address = backend->ops->textures->create_array(backend, &shape);
  return rt_memory_adopt(context, address, shape.bytes, RT_MEMORY_DEVICE, &array->memory);
}

static CUresult create(rt_context *context, device_array shape, CUarray *made) {
  const CUDA_ARRAY3D_DESCRIPTOR *descriptor = shape.descriptor;
  struct CUarray_st array = {0};
  RT_TRY(check(descriptor, &array.format));
  array.descriptor = *descriptor;
  uint32_t *size = array.storage.size;
  size[0] = (uint32_t)descriptor->Width;
  size[1] = (uint32_t)MAX_OF(descriptor->Height, 1);
  size[2] = (uint32_t)MAX_OF(descriptor->Depth, 1);
  array.storage.row_texels = padded_row(size[0], ir_texel_bytes(array.format));
  uint64_t texels = (uint64_t)array.storage.row_texels * size[1] * size[2];
  if (texels >= IR_MAX_TEXELS) return CUDA_ERROR_OUT_OF_MEMORY;
  RT_TRY(allocate(context, &array, shape));
  rt_memory_expose(array.memory);
  array.storage.address = array.memory->address;
  *made = RT_NEW(struct CUarray_st);
  **made = array;
  rt_object_add(&(*made)->object, &rt_array_class, context);
  return CUDA_SUCCESS;
}

CUresult rt_array_create(rt_context *context, const CUDA_ARRAY3D_DESCRIPTOR *descriptor,
                         CUarray *made) {
  return create(context, (device_array){.descriptor = descriptor}, made);
}

// Returns false if nothing was left to halve.
static bool halve(CUDA_ARRAY3D_DESCRIPTOR *d) {
  size_t *sizes[] = {&d->Width, &d->Height, &d->Depth};
  bool changed = false;
  for (unsigned i = 0; i < (d->Flags & (CUDA_ARRAY3D_LAYERED | CUDA_ARRAY3D_CUBEMAP) ? 2U : 3U);
       i++) {
    if (*sizes[i] <= 1) continue;
    *sizes[i] /= 2;
    changed = true;
  }
  return changed;
}

// The levels are older than the whole, so a context that ends destroys the whole first.
CUresult rt_mipmap_create(rt_context *context, const CUDA_ARRAY3D_DESCRIPTOR *descriptor,
                          unsigned levels, CUmipmappedArray *made) {
  if (!descriptor) return CUDA_ERROR_INVALID_VALUE;
  CUDA_ARRAY3D_DESCRIPTOR d = *descriptor;
  device_array shape = {&d, .level_count = 1};
  while (shape.level_count < levels && halve(&d)) shape.level_count++;
  d = *descriptor;
  CUmipmappedArray mipmap = RT_NEW(struct CUmipmappedArray_st);
  CUresult status = CUDA_SUCCESS;
  for (; shape.level < shape.level_count; shape.level++, halve(&d)) {
    status = create(context, shape, &mipmap->levels[shape.level]);
    if (status != CUDA_SUCCESS) break;
    mipmap->levels[mipmap->level_count++]->is_level = true;
    shape.first_level = mipmap->levels[0]->storage.address;
  }
  rt_object_add(&mipmap->object, &rt_mipmap_class, context);
  if (status == CUDA_SUCCESS)
    *made = mipmap;
  else
    destroy_mipmap(mipmap);
  return status;
}

CUresult rt_array_destroy(void *handle, const rt_class *class) {
  if (!rt_object_is(handle, class)) return CUDA_ERROR_INVALID_HANDLE;
  if (class == &rt_array_class && ((CUarray)handle)->is_level) return CUDA_SUCCESS;
  RT_TRY(rt_context_synchronize(((rt_object *)handle)->context));
  if (!rt_object_is(handle, class)) return CUDA_ERROR_INVALID_HANDLE; // another thread was first
  class->destroy(handle);
  return CUDA_SUCCESS;
}

static bool spans(uint64_t first, uint64_t count, uint64_t size) {
  return first <= size && count <= size - first;
}

CUresult rt_array_box(CUarray array, uint64_t x, uint64_t y, uint64_t z,
                      const device_transfer *size, device_box *box) {
  if (!rt_object_is(array, &rt_array_class)) return CUDA_ERROR_INVALID_HANDLE;
  const ir_texture_level *storage = &array->storage;
  if (!spans(x, size->width, rt_array_row_bytes(array)) ||
      !spans(y, size->height, storage->size[1]) || !spans(z, size->depth, storage->size[2]))
    return CUDA_ERROR_INVALID_VALUE;
  uint64_t row = (uint64_t)storage->row_texels * ir_texel_bytes(array->format);
  uint64_t slice = row * storage->size[1];
  *box = (device_box){storage->address + z * slice + y * row + x, row, slice};
  return CUDA_SUCCESS;
}
