#include "cuda/launch.h"

#include <string.h>

#include "cuda/registry.h"
#include "runtime/graph/capture.h"

CUresult cuda_launch_attribute(rt_launch *launch, CUlaunchAttributeID id,
                               const CUlaunchAttributeValue *value) {
  switch (id) {
  case CU_LAUNCH_ATTRIBUTE_COOPERATIVE: launch->cooperative = value->cooperative; break;
  case CU_LAUNCH_ATTRIBUTE_PRIORITY: launch->priority = rt_clamp_priority(value->priority); break;
  case CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION:
    launch->cluster[0] = value->clusterDim.x;
    launch->cluster[1] = value->clusterDim.y;
    launch->cluster[2] = value->clusterDim.z;
    break;
  case CU_LAUNCH_ATTRIBUTE_DEVICE_UPDATABLE_KERNEL_NODE:
    if (!value->deviceUpdatableKernelNode.deviceUpdatable) break;
    return rt_fail(CUDA_ERROR_NOT_SUPPORTED,
                   "kernel nodes that a kernel updates are not supported");
  default:
    if ((unsigned)id > CU_LAUNCH_ATTRIBUTE_NVLINK_UTIL_CENTRIC_SCHEDULING)
      return CUDA_ERROR_INVALID_VALUE;
  }
  return CUDA_SUCCESS;
}

static CUresult shape(const CUlaunchConfig *config, int priority, rt_launch *launch) {
  *launch = (rt_launch){.grid = {config->gridDimX, config->gridDimY, config->gridDimZ},
                        .block = {config->blockDimX, config->blockDimY, config->blockDimZ},
                        .dynamic_shared = config->sharedMemBytes,
                        .priority = priority};
  if (config->numAttrs && !config->attrs) return CUDA_ERROR_INVALID_VALUE;
  for (unsigned i = 0; i < config->numAttrs; i++)
    RT_TRY(cuda_launch_attribute(launch, config->attrs[i].id, &config->attrs[i].value));
  return CUDA_SUCCESS;
}

CUresult cuda_launch_shape(const CUlaunchConfig *config, rt_launch *launch) {
  return config ? shape(config, 0, launch) : CUDA_ERROR_INVALID_VALUE;
}

CUlaunchConfig cuda_launch_config(const cudaLaunchConfig_t *config) {
  size_t shared = config->dynamicSmemBytes;
  return (CUlaunchConfig){config->gridDim.x,
                          config->gridDim.y,
                          config->gridDim.z,
                          config->blockDim.x,
                          config->blockDim.y,
                          config->blockDim.z,
                          shared > UINT32_MAX ? UINT32_MAX : (unsigned)shared,
                          config->stream,
                          (CUlaunchAttribute *)config->attrs,
                          config->numAttrs};
}

static CUresult unpack_extra(void **extra, char *bytes, size_t needed) {
  const void *buffer = NULL;
  const size_t *size = NULL;
  for (; extra[0] != CU_LAUNCH_PARAM_END; extra += 2) {
    if (extra[0] == CU_LAUNCH_PARAM_BUFFER_POINTER)
      buffer = extra[1];
    else if (extra[0] == CU_LAUNCH_PARAM_BUFFER_SIZE)
      size = extra[1];
    else
      return CUDA_ERROR_INVALID_VALUE;
  }
  if (needed == 0) return CUDA_SUCCESS;
  if (!buffer || !size || needed > RT_MAX_PARAMETER_BYTES) return CUDA_ERROR_INVALID_VALUE;
  if (*size > needed) return CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES;
  memset(bytes, 0, needed);
  memcpy(bytes, buffer, *size);
  return CUDA_SUCCESS;
}

CUresult cuda_launch_operation(const rt_launch *launch, void **arguments, void **extra,
                               rt_operation *operation) {
  // Too large for the stack of any thread that may call.
  static char bytes[RT_MAX_PARAMETER_BYTES];
  size_t size = launch->function->declared->param_bytes;
  *operation =
      (rt_operation){.kind = RT_LAUNCH, .launch = *launch, .data = bytes, .data_size = size};
  if (cuda_this_thread.call.api == CUDA_RUNTIME_12 && !rt_launch_fits_device(launch))
    return cudaErrorInvalidConfiguration;
  RT_TRY(rt_launch_check(&operation->launch));
  if (!extra) return rt_launch_pack(launch->function, arguments, bytes);
  return arguments ? CUDA_ERROR_INVALID_VALUE : unpack_extra(extra, bytes, size);
}

// An event that a launch is to fire early may as well fire when the kernel has ended.
static CUresult record_events(const CUlaunchConfig *config) {
  for (unsigned i = 0; i < config->numAttrs; i++) {
    const CUlaunchAttribute *attribute = &config->attrs[i];
    if (attribute->id == CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_EVENT)
      RT_TRY(cuEventRecord(attribute->value.programmaticEvent.event, config->hStream));
    if (attribute->id == CU_LAUNCH_ATTRIBUTE_LAUNCH_COMPLETION_EVENT)
      RT_TRY(cuEventRecord(attribute->value.launchCompletionEvent.event, config->hStream));
  }
  return CUDA_SUCCESS;
}

static CUresult describe(const rt_stream *stream, const CUlaunchConfig *config, CUfunction f,
                         void **arguments, void **extra, rt_operation *operation) {
  rt_context *context = stream->object.context;
  const rt_context *current = cuda_this_thread.context;
  if (cuda_is_runtime_call() && current && current->device != context->device)
    return CUDA_ERROR_INVALID_HANDLE;
  rt_launch launch;
  RT_TRY(shape(config, stream->priority, &launch));
  RT_TRY(cuda_function_in(context, f, &launch.function));
  if (launch.function->module->object.context != context) return CUDA_ERROR_INVALID_HANDLE;
  return cuda_launch_operation(&launch, arguments, extra, operation);
}

CUresult cuLaunchKernelEx(const CUlaunchConfig *config, CUfunction f, void **kernelParams,
                          void **extra) {
  if (!config) return CUDA_ERROR_INVALID_VALUE;
  rt_stream *stream;
  RT_TRY(cuda_stream(config->hStream, &stream));
  rt_operation operation;
  CUresult status = describe(stream, config, f, kernelParams, extra, &operation);
  if (status != CUDA_SUCCESS)
    return stream->capture ? rt_capture_spoil(stream->capture, status) : status;
  RT_TRY(rt_get_options()->blocking_launches ? rt_stream_run(stream, &operation)
                                             : rt_stream_submit(stream, &operation));
  return record_events(config);
}

CUresult cuLaunchKernel(CUfunction f, unsigned gridDimX, unsigned gridDimY, unsigned gridDimZ,
                        unsigned blockDimX, unsigned blockDimY, unsigned blockDimZ,
                        unsigned sharedMemBytes, CUstream hStream, void **kernelParams,
                        void **extra) {
  CUlaunchConfig config = {gridDimX,  gridDimY,       gridDimZ, blockDimX, blockDimY,
                           blockDimZ, sharedMemBytes, hStream,  NULL,      0};
  return cuLaunchKernelEx(&config, f, kernelParams, extra);
}

CUresult cuLaunchCooperativeKernel(CUfunction f, unsigned gridDimX, unsigned gridDimY,
                                   unsigned gridDimZ, unsigned blockDimX, unsigned blockDimY,
                                   unsigned blockDimZ, unsigned sharedMemBytes, CUstream hStream,
                                   void **kernelParams) {
  return cudaLaunchCooperativeKernel(f, (dim3){gridDimX, gridDimY, gridDimZ},
                                     (dim3){blockDimX, blockDimY, blockDimZ}, kernelParams,
                                     sharedMemBytes, hStream);
}

cudaError_t cudaLaunchKernelExC(const cudaLaunchConfig_t *config, const void *func, void **args) {
  if (!config) return cudaErrorInvalidValue;
  CUlaunchConfig converted = cuda_launch_config(config);
  return cuLaunchKernelEx(&converted, (CUfunction)func, args, NULL);
}

cudaError_t cudaLaunchKernel(const void *func, dim3 gridDim, dim3 blockDim, void **args,
                             size_t sharedMem, cudaStream_t stream) {
  cudaLaunchConfig_t config = {gridDim, blockDim, sharedMem, stream, NULL, 0};
  return cudaLaunchKernelExC(&config, func, args);
}
CUDA_ALIAS(__cudaLaunchKernel, cudaLaunchKernel);

cudaError_t cudaLaunchCooperativeKernel(const void *func, dim3 gridDim, dim3 blockDim, void **args,
                                        size_t sharedMem, cudaStream_t stream) {
  cudaLaunchAttribute cooperative = {.id = cudaLaunchAttributeCooperative, .val.cooperative = 1};
  cudaLaunchConfig_t config = {gridDim, blockDim, sharedMem, stream, &cooperative, 1};
  return cudaLaunchKernelExC(&config, func, args);
}

// kernel<<<...>>>(arguments) pushes its configuration, evaluates the arguments, which may launch
// kernels themselves, and pops it. If an argument throws, the configuration is never popped: so
// this is a ring, in which the oldest give way.
enum { NESTED_LAUNCHES = 16 };
static _Thread_local struct {
  cudaLaunchConfig_t ring[NESTED_LAUNCHES];
  unsigned depth;
} pushed;

unsigned __cudaPushCallConfiguration(dim3 gridDim, dim3 blockDim, size_t sharedMem,
                                     cudaStream_t stream) {
  pushed.ring[pushed.depth++ % NESTED_LAUNCHES] =
      (cudaLaunchConfig_t){gridDim, blockDim, sharedMem, stream, NULL, 0};
  return 0;
}

cudaError_t __cudaPopCallConfiguration(dim3 *gridDim, dim3 *blockDim, size_t *sharedMem,
                                       cudaStream_t *stream) {
  if (pushed.depth == 0) return cuda_this_thread.last_error = cudaErrorMissingConfiguration;
  const cudaLaunchConfig_t *config = &pushed.ring[--pushed.depth % NESTED_LAUNCHES];
  *gridDim = config->gridDim;
  *blockDim = config->blockDim;
  *sharedMem = config->dynamicSmemBytes;
  *stream = config->stream;
  return cudaSuccess;
}
