// The driver's first way to launch, which PyCUDA still uses in part: the block's shape and the
// parameters are kept with the function, and set a piece at a time.
#include <string.h>

#include "cuda/registry.h"
#include "runtime/launch.h"

struct rt_next_launch {
  unsigned block[3], shared_bytes;
  size_t size;
  char parameters[4096];
};

static CUresult next_launch(CUfunction handle, struct rt_next_launch **found) {
  rt_function *function;
  RT_TRY(cuda_function(handle, &function));
  if (!function->next_launch) function->next_launch = RT_NEW(struct rt_next_launch);
  *found = function->next_launch;
  return CUDA_SUCCESS;
}

CUresult cuFuncSetBlockShape(CUfunction hfunc, int x, int y, int z) {
  struct rt_next_launch *next;
  RT_TRY(next_launch(hfunc, &next));
  if (x < 1 || y < 1 || z < 1) return CUDA_ERROR_INVALID_VALUE;
  memcpy(next->block, (unsigned[]){x, y, z}, sizeof next->block);
  return CUDA_SUCCESS;
}

CUresult cuFuncSetSharedSize(CUfunction hfunc, unsigned bytes) {
  struct rt_next_launch *next;
  RT_TRY(next_launch(hfunc, &next));
  next->shared_bytes = bytes;
  return CUDA_SUCCESS;
}

CUresult cuParamSetSize(CUfunction hfunc, unsigned numbytes) {
  struct rt_next_launch *next;
  RT_TRY(next_launch(hfunc, &next));
  if (numbytes > sizeof next->parameters) return CUDA_ERROR_INVALID_VALUE;
  next->size = numbytes;
  return CUDA_SUCCESS;
}

CUresult cuParamSetv(CUfunction hfunc, int offset, void *ptr, unsigned numbytes) {
  struct rt_next_launch *next;
  RT_TRY(next_launch(hfunc, &next));
  if (!ptr || offset < 0 || (size_t)offset + numbytes > sizeof next->parameters)
    return CUDA_ERROR_INVALID_VALUE;
  memcpy(next->parameters + offset, ptr, numbytes);
  return CUDA_SUCCESS;
}

CUresult cuParamSeti(CUfunction hfunc, int offset, unsigned value) {
  return cuParamSetv(hfunc, offset, &value, sizeof value);
}

CUresult cuLaunchGridAsync(CUfunction f, int grid_width, int grid_height, CUstream hStream) {
  struct rt_next_launch *next;
  RT_TRY(next_launch(f, &next));
  void *extra[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, next->parameters, CU_LAUNCH_PARAM_BUFFER_SIZE,
                   &next->size, CU_LAUNCH_PARAM_END};
  return cuLaunchKernel(f, grid_width, grid_height, 1, next->block[0], next->block[1],
                        next->block[2], next->shared_bytes, hStream, NULL, extra);
}

CUresult cuLaunchGrid(CUfunction f, int grid_width, int grid_height) {
  return cuLaunchGridAsync(f, grid_width, grid_height, NULL);
}

CUresult cuLaunch(CUfunction f) {
  return cuLaunchGrid(f, 1, 1);
}
