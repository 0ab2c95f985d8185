#include "device/gpu/gpu.h"

#include <stdlib.h>

#include "base/fatal.h"
#include "device/gpu/open.h"
#include "device/gpu/queue.h"

static const CUlimit limit_names[DEVICE_LIMIT_COUNT] = {
    [DEVICE_LIMIT_STACK] = CU_LIMIT_STACK_SIZE,
    [DEVICE_LIMIT_HEAP] = CU_LIMIT_MALLOC_HEAP_SIZE,
    [DEVICE_LIMIT_PRINTF] = CU_LIMIT_PRINTF_FIFO_SIZE,
    [DEVICE_LIMIT_CHILD_LAUNCHES] = CU_LIMIT_DEV_RUNTIME_PENDING_LAUNCH_COUNT,
};

const gpu_driver *gpu_enter(gpu_device *gpu) {
  static _Atomic uint64_t epochs;
  static _Thread_local uint64_t entered;
  if (entered && entered == gpu->epoch) return &gpu->cu;
  pthread_mutex_lock(&gpu->lock);
  if (!gpu->epoch && gpu->cu.cuDevicePrimaryCtxRetain(&gpu->context, gpu->handle) == CUDA_SUCCESS)
    gpu->epoch = ++epochs;
  entered = gpu->epoch;
  gpu->cu.cuCtxSetCurrent(entered ? gpu->context : NULL);
  pthread_mutex_unlock(&gpu->lock);
  return &gpu->cu;
}

static void drop_context(gpu_device *gpu) {
  if (!gpu->epoch) return;
  gpu_free_doomed(gpu);
  gpu_queue_forget(gpu->queue);
  gpu->cu.cuDevicePrimaryCtxRelease(gpu->handle);
  gpu->cu.cuDevicePrimaryCtxReset(gpu->handle);
  gpu->epoch = 0;
}

static void reset(device *d) {
  if (atomic_exchange(&gpu_of(d)->needs_reset, false)) drop_context(gpu_of(d));
}

static void close_device(device *d) {
  gpu_device *gpu = gpu_of(d);
  gpu_queue_stop(gpu->queue);
  drop_context(gpu);
  free(gpu->queue);
  free(gpu);
}

// Listing the devices must not make a context.
static void memory_info(device *d, uint64_t *free_bytes, uint64_t *total_bytes) {
  gpu_device *gpu = gpu_of(d);
  size_t left = 0, total = 0;
  if (free_bytes) {
    if (gpu_queue_is_idle(gpu->queue)) gpu_free_doomed(gpu);
    gpu_enter(gpu)->cuMemGetInfo(&left, &total);
    *free_bytes = left;
  } else {
    gpu->cu.cuDeviceTotalMem(&total, gpu->handle);
  }
  *total_bytes = total;
}

static bool set_limit(device *d, device_limit limit, uint64_t bytes) {
  gpu_of(d)->needs_reset = true;
  return gpu_enter(gpu_of(d))->cuCtxSetLimit(limit_names[limit], bytes) == CUDA_SUCCESS;
}

static uint64_t get_limit(device *d, device_limit limit) {
  size_t bytes = 0;
  gpu_enter(gpu_of(d))->cuCtxGetLimit(&bytes, limit_names[limit]);
  return bytes;
}

static void mark(device *d, device_completion completion) {
  gpu_queue_submit(gpu_of(d)->queue, &(gpu_step){0}, completion);
}

static void flush(device *d) {
  gpu_queue_flush(gpu_of(d)->queue);
}

static void wait_until(device *d, bool (*ready)(void *context), void *context) {
  gpu_queue_wait(gpu_of(d)->queue, ready, context);
}

// A waiting thread never sleeps for long.
static void wake(device *d) {
  (void)d;
}

static const device_ops gpu_ops = {
    .close = close_device,
    .memory_info = memory_info,
    .set_limit = set_limit,
    .get_limit = get_limit,
    .reset = reset,
    .allocate = gpu_allocate,
    .release = gpu_release,
    .mapping = &gpu_mapping_ops,
    .textures = &gpu_texture_ops,
    .load = gpu_load,
    .unload = gpu_unload,
    .variable_address = gpu_variable_address,
    .kernel = gpu_kernel,
    .launch = gpu_launch,
    .transfer = gpu_transfer,
    .mark = mark,
    .flush = flush,
    .wait = wait_until,
    .wake = wake,
};

static bool find_gpu(gpu_device *gpu, diag *error) {
  const gpu_driver *cu = &gpu->cu;
  if (!gpu_driver_load(&gpu->cu, error)) return false;
  CUresult status = cu->cuInit(0);
  if (status == CUDA_SUCCESS) status = cu->cuDeviceGet(&gpu->handle, 0);
  if (status != CUDA_SUCCESS)
    return diag_fail(error, "there is no GPU: NVIDIA's driver says \"%s\"",
                     gpu_error_text(cu, status));
  cu->cuDeviceGetName(gpu->name, sizeof gpu->name, gpu->handle);
  for (int i = 1; i < CU_DEVICE_ATTRIBUTE_MAX; i++)
    if (cu->cuDeviceGetAttribute(&gpu->attributes[i], i, gpu->handle) != CUDA_SUCCESS)
      gpu->attributes[i] = 0;
  return true;
}

device *gpu_open(const device_options *options, diag *error) {
  gpu_device *gpu = calloc(1, sizeof *gpu);
  if (!gpu) fatal_no_memory();
  if (!find_gpu(gpu, error)) {
    free(gpu);
    return NULL;
  }
  gpu->base = (device){
      .ops = &gpu_ops, .name = "gpu", .gpu_name = gpu->name, .gpu_attributes = gpu->attributes};
  gpu->log = options->log;
  pthread_mutex_init(&gpu->lock, NULL);
  gpu->queue = gpu_queue_open(gpu);
  return &gpu->base;
}
