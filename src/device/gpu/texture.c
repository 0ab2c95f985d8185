// Arrays, textures and surfaces. An array's addresses are reserved and have nothing behind them.
#include <sys/mman.h>

#include "device/gpu/gpu.h"

static CUresult make_array(gpu_device *gpu, const device_array *array, gpu_block *block) {
  const gpu_driver *cu = gpu_enter(gpu);
  if (!array->level_count) return cu->cuArray3DCreate(&block->array, array->descriptor);
  block->is_level = true;
  if (array->level)
    return cu->cuMipmappedArrayGetLevel(
        &block->array, gpu_find_array(gpu, array->first_level).mipmap, array->level);
  CUresult status =
      cu->cuMipmappedArrayCreate(&block->mipmap, array->descriptor, array->level_count);
  return status ? status : cu->cuMipmappedArrayGetLevel(&block->array, block->mipmap, 0);
}

static uint64_t create_array(device *d, const device_array *array) {
  void *start =
      mmap(NULL, array->bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (start == MAP_FAILED) return 0;
  gpu_block block = {.address = (uintptr_t)start,
                     .bytes = array->bytes,
                     .row_pitch = array->row_pitch,
                     .slice_pitch = array->slice_pitch};
  if (make_array(gpu_of(d), array, &block) != CUDA_SUCCESS) {
    munmap(start, array->bytes);
    return 0;
  }
  gpu_add_block(gpu_of(d), block);
  return block.address;
}

static CUresult create(device *d, const device_texture *texture, uint64_t *handle) {
  const gpu_driver *cu = gpu_enter(gpu_of(d));
  CUDA_RESOURCE_DESC resource = *texture->resource;
  gpu_block block = gpu_find_array(gpu_of(d), texture->array);
  if (resource.resType == CU_RESOURCE_TYPE_ARRAY) resource.res.array.hArray = block.array;
  if (resource.resType == CU_RESOURCE_TYPE_MIPMAPPED_ARRAY)
    resource.res.mipmap.hMipmappedArray = block.mipmap;
  unsigned long long made = 0;
  CUresult status = texture->sampling
                        ? cu->cuTexObjectCreate(&made, &resource, texture->sampling, texture->view)
                        : cu->cuSurfObjectCreate(&made, &resource);
  *handle = made;
  return status;
}

static void destroy(device *d, uint64_t handle, bool is_surface) {
  const gpu_driver *cu = gpu_enter(gpu_of(d));
  (is_surface ? cu->cuSurfObjectDestroy : cu->cuTexObjectDestroy)(handle);
}

const device_texture_ops gpu_texture_ops = {create_array, create, destroy};
