// Texture and surface objects. On a host device, a handle is the address of an ir_texture in memory
// that kernels read.
#pragma once

#include "runtime/array.h"

enum { RT_MOST_LINEAR_TEXELS = 1 << 30 };

// What an object was made from. A surface has only a resource, and `view` is zero if none was
// given.
typedef struct rt_texture {
  bool is_surface;
  CUDA_RESOURCE_DESC resource;
  CUDA_TEXTURE_DESC sampling;
  CUDA_RESOURCE_VIEW_DESC view;
  ir_texel_format stored; // set by rt_texture_create
} rt_texture;

// The format of a resource's texels, before any view.
CUresult rt_resource_format(const CUDA_RESOURCE_DESC *resource, ir_texel_format *format);

CUresult rt_texture_create(rt_context *context, const rt_texture *request,
                           unsigned long long *handle);
CUresult rt_texture_find(uint64_t handle, bool is_surface, const rt_texture **found);
// Waits for the work that may still use the object. The handle 0 is ignored.
CUresult rt_texture_destroy(uint64_t handle, bool is_surface);
