// Copies and fills.
#include "base/bits.h"
#include "device/gpu/gpu.h"
#include "device/gpu/queue.h"

// One end of a copy, as the driver wants it.
typedef struct side {
  CUmemorytype type;
  CUarray array;
  uint64_t address, x, y, z, pitch, height;
} side;

static side side_of(gpu_device *gpu, const device_transfer *t, const device_box *box,
                    uint64_t slice) {
  uint64_t address = box->address + slice * box->slice_pitch;
  gpu_block block = gpu_find_array(gpu, address);
  if (block.array) {
    uint64_t offset = address - block.address;
    return (side){CU_MEMORYTYPE_ARRAY, block.array, .x = offset % block.row_pitch,
                  .y = offset % block.slice_pitch / block.row_pitch,
                  .z = offset / block.slice_pitch};
  }
  unsigned type = 0; // stays so for pageable memory
  gpu->cu.cuPointerGetAttributes(1, &(CUpointer_attribute){CU_POINTER_ATTRIBUTE_MEMORY_TYPE},
                                 &(void *){&type}, address);
  uint64_t pitch = t->height > 1 ? box->row_pitch : MAX_OF(box->slice_pitch, t->width);
  if (t->height == 1 && t->depth == 1) pitch = t->width;
  return (side){type == CU_MEMORYTYPE_DEVICE ? CU_MEMORYTYPE_DEVICE : CU_MEMORYTYPE_HOST,
                .address = address, .pitch = pitch,
                .height = MAX_OF(box->slice_pitch / pitch, t->height)};
}

static bool stacks_evenly(const side *s, const device_box *box) {
  return s->array || s->pitch * s->height == box->slice_pitch;
}

static CUresult copy_box(gpu_device *gpu, const device_transfer *t, CUstream stream) {
  CUresult status = CUDA_SUCCESS;
  for (uint64_t slice = 0, depth = 1; slice < t->depth && !status; slice += depth) {
    side from = side_of(gpu, t, &t->from, slice), to = side_of(gpu, t, &t->to, slice);
    if (stacks_evenly(&from, &t->from) && stacks_evenly(&to, &t->to)) depth = t->depth - slice;
#define SIDE(end, s)                                                                               \
  .end##MemoryType = (s).type, .end##Array = (s).array, .end##Host = (void *)(s).address,          \
  .end##Device = (s).address, .end##XInBytes = (s).x, .end##Y = (s).y, .end##Z = (s).z,            \
  .end##Pitch = (s).pitch, .end##Height = (s).height
    CUDA_MEMCPY3D copy = {SIDE(src, from), SIDE(dst, to), .WidthInBytes = t->width,
                          .Height = t->height, .Depth = depth};
#undef SIDE
    status = gpu->cu.cuMemcpy3DAsync(&copy, stream);
  }
  return status;
}

static CUresult fill_slice(const gpu_driver *cu, const device_transfer *t, CUdeviceptr to,
                           CUstream stream) {
  size_t count = t->width / t->fill_size, pitch = t->to.row_pitch, rows = t->height;
  bool is_flat = rows == 1 || pitch == t->width;
  switch (t->fill_size) {
  case 1:
    return is_flat ? cu->cuMemsetD8Async(to, (uint8_t)t->fill, count * rows, stream)
                   : cu->cuMemsetD2D8Async(to, pitch, (uint8_t)t->fill, count, rows, stream);
  case 2:
    return is_flat ? cu->cuMemsetD16Async(to, (uint16_t)t->fill, count * rows, stream)
                   : cu->cuMemsetD2D16Async(to, pitch, (uint16_t)t->fill, count, rows, stream);
  default:
    return is_flat ? cu->cuMemsetD32Async(to, t->fill, count * rows, stream)
                   : cu->cuMemsetD2D32Async(to, pitch, t->fill, count, rows, stream);
  }
}

static CUresult fill(const gpu_driver *cu, device_transfer t, CUstream stream) {
  if (t.depth > 1 && t.to.slice_pitch == t.to.row_pitch * t.height) {
    t.height *= t.depth;
    t.depth = 1;
  }
  CUresult status = CUDA_SUCCESS;
  for (uint64_t slice = 0; slice < t.depth && !status; slice++)
    status = fill_slice(cu, &t, t.to.address + slice * t.to.slice_pitch, stream);
  return status;
}

static CUresult issue(gpu_device *gpu, const void *request, CUstream stream) {
  const device_transfer *t = request;
  if (t->fill_size) return fill(&gpu->cu, *t, stream);
  if (t->height > 1 || t->depth > 1 || gpu_find_array(gpu, t->to.address).array ||
      gpu_find_array(gpu, t->from.address).array)
    return copy_box(gpu, t, stream);
  return gpu->cu.cuMemcpyAsync(t->to.address, t->from.address, t->width, stream);
}

void gpu_transfer(device *d, const device_transfer *transfer, device_completion completion) {
  gpu_queue_submit(gpu_of(d)->queue, &(gpu_step){issue, transfer, .name = "a copy or fill"},
                   completion);
}
