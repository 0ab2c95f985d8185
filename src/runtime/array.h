// CUDA arrays and mipmapped arrays. An array is device memory that holds rows of texels in order.
#pragma once

#include "ir/texture/texture.h"
#include "runtime/memory.h"

struct CUarray_st {
  rt_object object;
  CUDA_ARRAY3D_DESCRIPTOR descriptor;
  ir_texel_format format;
  ir_texture_level storage;
  rt_allocation *memory;
  bool is_level; // of a mipmapped array, which owns it
};

struct CUmipmappedArray_st {
  rt_object object;
  unsigned level_count;
  CUarray levels[IR_MAX_TEXTURE_LEVELS];
};

extern const rt_class rt_array_class, rt_mipmap_class;

// CUDA_ERROR_NOT_SUPPORTED for block-compressed and video formats.
CUresult rt_texel_format(CUarray_format format, unsigned channels, ir_texel_format *found);
// The reverse. 0 where there is no such format.
CUarray_format rt_array_format(ir_texel_format format);

CUresult rt_array_create(rt_context *context, const CUDA_ARRAY3D_DESCRIPTOR *descriptor,
                         CUarray *made);
// `levels` is brought into the range that the size allows.
CUresult rt_mipmap_create(rt_context *context, const CUDA_ARRAY3D_DESCRIPTOR *descriptor,
                          unsigned levels, CUmipmappedArray *made);
// Waits for the owner's work, then destroys an array or a mipmapped array. `handle` may be
// anything.
CUresult rt_array_destroy(void *handle, const rt_class *class);

static inline uint64_t rt_array_row_bytes(CUarray array) {
  return (uint64_t)array->storage.size[0] * ir_texel_bytes(array->format);
}

// Where a box of `size` starts, at byte `x` of a row. Fails unless all of it is in the array.
CUresult rt_array_box(CUarray array, uint64_t x, uint64_t y, uint64_t z,
                      const device_transfer *size, device_box *box);
