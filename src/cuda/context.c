// Contexts, and the runtime API's view of them as "the current device".
#include "cuda/api.h"
#include "cuda/registry.h"
#include "runtime/graph/capture.h"

// Whether the runtime API is one of the users of each device's primary context.
static bool runtime_uses[RT_MAX_DEVICES];

static CUresult check_flags(unsigned flags) {
  unsigned schedule = flags & CU_CTX_SCHED_MASK;
  bool valid = !(flags & ~CU_CTX_FLAGS_MASK) && !(schedule & (schedule - 1));
  return valid ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

// Primary contexts

rt_context *cuda_primary_context(rt_device *d) {
  d->primary_users += !runtime_uses[d->ordinal];
  runtime_uses[d->ordinal] = true;
  if (!d->primary->is_active) {
    rt_context_activate(d->primary);
    cuda_restore_managed_variables(d->primary);
  }
  return d->primary;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *pctx, CUdevice dev) {
  rt_device *d;
  RT_TRY(cuda_device(dev, &d));
  RT_TRY(CUDA_GIVE(pctx, d->primary));
  d->primary_users++;
  rt_context_activate(d->primary);
  return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRelease(CUdevice dev) {
  rt_device *d;
  RT_TRY(cuda_device(dev, &d));
  if (d->primary_users == 0) return CUDA_ERROR_INVALID_CONTEXT;
  if (--d->primary_users == 0) {
    runtime_uses[dev] = false;
    rt_context_reset(d->primary);
  }
  return CUDA_SUCCESS;
}
CUDA_ALIAS(cuDevicePrimaryCtxRelease, cuDevicePrimaryCtxRelease_v2);

CUresult cuDevicePrimaryCtxReset(CUdevice dev) {
  rt_device *d;
  RT_TRY(cuda_device(dev, &d));
  rt_context_reset(d->primary);
  d->primary->flags = 0;
  return CUDA_SUCCESS;
}
CUDA_ALIAS(cuDevicePrimaryCtxReset, cuDevicePrimaryCtxReset_v2);

CUresult cuDevicePrimaryCtxSetFlags(CUdevice dev, unsigned flags) {
  rt_device *d;
  RT_TRY(cuda_device(dev, &d));
  RT_TRY(check_flags(flags));
  d->primary->flags = flags & ~CU_CTX_MAP_HOST;
  return CUDA_SUCCESS;
}
CUDA_ALIAS(cuDevicePrimaryCtxSetFlags, cuDevicePrimaryCtxSetFlags_v2);

CUresult cuDevicePrimaryCtxGetState(CUdevice dev, unsigned *flags, int *active) {
  rt_device *d;
  RT_TRY(cuda_device(dev, &d));
  RT_TRY(CUDA_GIVE(flags, d->primary->flags));
  return CUDA_GIVE(active, d->primary->is_active);
}

// The stack of contexts

static CUresult check_handle(CUcontext handle) {
  RT_TRY(cuda_ready());
  if (!handle) return CUDA_ERROR_INVALID_VALUE;
  return rt_object_is(handle, &rt_context_class) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_CONTEXT;
}

CUresult cuCtxPushCurrent(CUcontext ctx) {
  RT_TRY(check_handle(ctx));
  cuda_thread *thread = &cuda_this_thread;
  if (thread->context) {
    cuda_thread_watch();
    thread->below = (rt_context **)rt_resize((void *)thread->below, thread->below_count + 1,
                                             sizeof(rt_context *));
    thread->below[thread->below_count++] = thread->context;
  }
  thread->context = ctx;
  return CUDA_SUCCESS;
}
CUDA_ALIAS(cuCtxPushCurrent, cuCtxPushCurrent_v2);

CUresult cuCtxPopCurrent(CUcontext *pctx) {
  RT_TRY(cuda_ready());
  cuda_thread *thread = &cuda_this_thread;
  if (!thread->context) return CUDA_ERROR_INVALID_CONTEXT;
  if (pctx) *pctx = thread->context;
  thread->context = thread->below_count ? thread->below[--thread->below_count] : NULL;
  return CUDA_SUCCESS;
}
CUDA_ALIAS(cuCtxPopCurrent, cuCtxPopCurrent_v2);

CUresult cuCtxSetCurrent(CUcontext ctx) {
  if (!ctx) return cuda_this_thread.context ? cuCtxPopCurrent(NULL) : cuda_ready();
  RT_TRY(check_handle(ctx));
  cuda_this_thread.context = ctx;
  return CUDA_SUCCESS;
}

CUresult cuCtxGetCurrent(CUcontext *pctx) {
  RT_TRY(cuda_ready());
  return CUDA_GIVE(pctx, cuda_this_thread.context);
}

// Contexts of the program's own

CUresult cuCtxCreate(CUcontext *pctx, CUctxCreateParams *ctxCreateParams, unsigned flags,
                     CUdevice dev) {
  rt_device *d;
  RT_TRY(cuda_device(dev, &d));
  RT_TRY(check_flags(flags));
  if (!pctx) return CUDA_ERROR_INVALID_VALUE;
  if (ctxCreateParams && ctxCreateParams->execAffinityParams)
    return CUDA_ERROR_UNSUPPORTED_EXEC_AFFINITY;
  if (ctxCreateParams && ctxCreateParams->cigParams) return CUDA_ERROR_NOT_SUPPORTED;
  *pctx = rt_context_new(d);
  (*pctx)->flags = flags;
  rt_context_activate(*pctx);
  return cuCtxPushCurrent(*pctx);
}

CUresult cuCtxCreate_v3(CUcontext *pctx, CUexecAffinityParam *paramsArray, int numParams,
                        unsigned flags, CUdevice dev) {
  CUctxCreateParams parameters = {numParams ? paramsArray : NULL, numParams, NULL};
  return cuCtxCreate(pctx, &parameters, flags, dev);
}

CUresult cuCtxCreate_v2(CUcontext *pctx, unsigned flags, CUdevice dev) {
  return cuCtxCreate(pctx, NULL, flags, dev);
}
CUDA_ALIAS(cuCtxCreate, cuCtxCreate_v2);

CUresult cuCtxDestroy(CUcontext ctx) {
  RT_TRY(check_handle(ctx));
  if (ctx == ctx->device->primary) return CUDA_ERROR_INVALID_CONTEXT;
  rt_object_remove(&ctx->object);
  rt_context_reset(ctx);
  return cuda_this_thread.context == ctx ? cuCtxPopCurrent(NULL) : CUDA_SUCCESS;
}
CUDA_ALIAS(cuCtxDestroy, cuCtxDestroy_v2);

CUresult cuCtxAttach(CUcontext *pctx, unsigned flags) {
  rt_context *context;
  RT_TRY(cuda_context(&context));
  if (flags) return CUDA_ERROR_INVALID_VALUE;
  RT_TRY(CUDA_GIVE(pctx, context));
  context->attachments++;
  return CUDA_SUCCESS;
}

CUresult cuCtxDetach(CUcontext ctx) {
  RT_TRY(check_handle(ctx));
  if (!ctx->attachments) return cuCtxDestroy(ctx);
  ctx->attachments--;
  return CUDA_SUCCESS;
}

// A context's state

CUresult cuCtxSynchronize_v2(CUcontext ctx) {
  rt_context *context;
  RT_TRY(cuda_context_of(ctx, &context));
  RT_TRY(rt_capture_check_context(context));
  return rt_context_synchronize(context);
}

CUresult cuCtxSynchronize(void) {
  return cuCtxSynchronize_v2(NULL);
}
CUDA_ALIAS(cudaDeviceSynchronize, cuCtxSynchronize);
CUDA_ALIAS(cudaThreadSynchronize, cuCtxSynchronize);

CUresult cuCtxGetDevice_v2(CUdevice *device, CUcontext ctx) {
  rt_context *context;
  RT_TRY(cuda_context_of(ctx, &context));
  return CUDA_GIVE(device, context->device->ordinal);
}

CUresult cuCtxGetDevice(CUdevice *device) {
  return cuCtxGetDevice_v2(device, NULL);
}

CUresult cuCtxGetId(CUcontext ctx, unsigned long long *ctxId) {
  rt_context *context;
  RT_TRY(cuda_context_of(ctx, &context));
  // A primary context keeps its handle across a reset, but not its legacy stream.
  return CUDA_GIVE(ctxId, context->legacy_stream->object.id);
}

CUresult cuCtxGetApiVersion(CUcontext ctx, unsigned *version) {
  enum { FIRST_WITH_WIDE_ADDRESSES = 3020 };
  rt_context *context;
  RT_TRY(cuda_context_of(ctx, &context));
  return CUDA_GIVE(version, FIRST_WITH_WIDE_ADDRESSES);
}

CUresult cuCtxGetFlags(unsigned *flags) {
  rt_context *context;
  RT_TRY(cuda_context(&context));
  return CUDA_GIVE(flags, context->flags);
}

CUresult cuCtxSetFlags(unsigned flags) {
  rt_context *context;
  RT_TRY(cuda_context(&context));
  RT_TRY(check_flags(flags));
  context->flags = flags;
  return CUDA_SUCCESS;
}

CUresult cuCtxSetLimit(CUlimit limit, size_t value) {
  rt_context *context;
  RT_TRY(cuda_context(&context));
  return rt_context_set_limit(context, limit, value);
}
CUDA_ALIAS(cudaDeviceSetLimit, cuCtxSetLimit);
CUDA_ALIAS(cudaThreadSetLimit, cuCtxSetLimit);

CUresult cuCtxGetLimit(size_t *pvalue, CUlimit limit) {
  rt_context *context;
  RT_TRY(cuda_context(&context));
  return pvalue ? rt_context_get_limit(context, limit, pvalue) : CUDA_ERROR_INVALID_VALUE;
}
CUDA_ALIAS(cudaDeviceGetLimit, cuCtxGetLimit);
CUDA_ALIAS(cudaThreadGetLimit, cuCtxGetLimit);

CUresult cuCtxGetCacheConfig(CUfunc_cache *pconfig) {
  rt_context *context;
  RT_TRY(cuda_context(&context));
  return CUDA_GIVE(pconfig, context->cache_config);
}
CUDA_ALIAS(cudaDeviceGetCacheConfig, cuCtxGetCacheConfig);
CUDA_ALIAS(cudaThreadGetCacheConfig, cuCtxGetCacheConfig);

CUresult cuCtxSetCacheConfig(CUfunc_cache config) {
  rt_context *context;
  RT_TRY(cuda_context(&context));
  if ((unsigned)config > CU_FUNC_CACHE_PREFER_EQUAL) return CUDA_ERROR_INVALID_VALUE;
  context->cache_config = config;
  return CUDA_SUCCESS;
}
CUDA_ALIAS(cudaDeviceSetCacheConfig, cuCtxSetCacheConfig);
CUDA_ALIAS(cudaThreadSetCacheConfig, cuCtxSetCacheConfig);

// An H100's banks of shared memory are four bytes wide, whatever is asked for.
CUresult cuCtxGetSharedMemConfig(CUsharedconfig *pConfig) {
  rt_context *context;
  RT_TRY(cuda_context(&context));
  return CUDA_GIVE(pConfig, CU_SHARED_MEM_CONFIG_FOUR_BYTE_BANK_SIZE);
}
CUDA_ALIAS(cudaDeviceGetSharedMemConfig, cuCtxGetSharedMemConfig);

CUresult cuCtxSetSharedMemConfig(CUsharedconfig config) {
  rt_context *context;
  RT_TRY(cuda_context(&context));
  return (unsigned)config > CU_SHARED_MEM_CONFIG_EIGHT_BYTE_BANK_SIZE ? CUDA_ERROR_INVALID_VALUE
                                                                      : CUDA_SUCCESS;
}
CUDA_ALIAS(cudaDeviceSetSharedMemConfig, cuCtxSetSharedMemConfig);

CUresult cuCtxGetStreamPriorityRange(int *leastPriority, int *greatestPriority) {
  rt_context *context;
  RT_TRY(cuda_context(&context));
  if (leastPriority) *leastPriority = RT_LOWEST_PRIORITY;
  if (greatestPriority) *greatestPriority = RT_HIGHEST_PRIORITY;
  return CUDA_SUCCESS;
}
CUDA_ALIAS(cudaDeviceGetStreamPriorityRange, cuCtxGetStreamPriorityRange);

// No line of a CPU's cache is ever marked as persisting.
CUresult cuCtxResetPersistingL2Cache(void) {
  rt_context *context;
  return cuda_context(&context);
}
CUDA_ALIAS(cudaCtxResetPersistingL2Cache, cuCtxResetPersistingL2Cache);

// The runtime API's current device

static int current_ordinal(void) {
  const cuda_thread *thread = &cuda_this_thread;
  return thread->context ? thread->context->device->ordinal : thread->device;
}

cudaError_t cudaGetDevice(int *device) {
  RT_TRY(cuda_ready());
  return CUDA_GIVE(device, current_ordinal());
}

cudaError_t cudaSetDevice(int device) {
  rt_device *d;
  RT_TRY(cuda_device(device, &d));
  cuda_this_thread.device = device;
  cuda_this_thread.context = cuda_primary_context(d);
  return cudaSuccess;
}

cudaError_t cudaSetValidDevices(int *device_arr, int len) {
  RT_TRY(cuda_ready());
  if (len < 0 || (len && !device_arr)) return cudaErrorInvalidValue;
  rt_device *d;
  for (int i = 0; i < len; i++) RT_TRY(cuda_device(device_arr[i], &d));
  cuda_this_thread.device = len ? device_arr[0] : 0;
  return cudaSuccess;
}

cudaError_t cudaInitDevice(int device, unsigned deviceFlags, unsigned flags) {
  rt_device *d;
  RT_TRY(cuda_device(device, &d));
  if (flags & ~cudaInitDeviceFlagsAreValid) return cudaErrorInvalidValue;
  if (flags) RT_TRY(cuDevicePrimaryCtxSetFlags(device, deviceFlags));
  cuda_primary_context(d);
  return cudaSuccess;
}

cudaError_t cudaSetDeviceFlags(unsigned flags) {
  return cuDevicePrimaryCtxSetFlags(current_ordinal(), flags);
}

cudaError_t cudaGetDeviceFlags(unsigned *flags) {
  rt_device *d;
  RT_TRY(cuda_device(current_ordinal(), &d));
  const rt_context *context = cuda_this_thread.context ? cuda_this_thread.context : d->primary;
  // Mapping is always on, which a GPU fails to say only just after a reset.
  bool was_reset = cuda_this_thread.context && !context->is_active;
  return CUDA_GIVE(flags, context->flags | (was_reset ? 0 : cudaDeviceMapHost));
}

cudaError_t cudaDeviceReset(void) {
  return cuDevicePrimaryCtxReset(current_ordinal());
}
CUDA_ALIAS(cudaThreadExit, cudaDeviceReset);
