// Streams and host callbacks.
#include "cuda/api.h"
#include "runtime/graph/capture.h"

CUresult cuStreamCreateWithPriority(CUstream *phStream, unsigned flags, int priority) {
  rt_context *context;
  RT_TRY(cuda_context(&context));
  if (flags & ~CU_STREAM_NON_BLOCKING) return CUDA_ERROR_INVALID_VALUE;
  return CUDA_GIVE(phStream, rt_stream_create(context, flags, priority));
}
CUDA_ALIAS(cudaStreamCreateWithPriority, cuStreamCreateWithPriority);

CUresult cuStreamCreate(CUstream *phStream, unsigned Flags) {
  return cuStreamCreateWithPriority(phStream, Flags, 0);
}
CUDA_ALIAS(cudaStreamCreateWithFlags, cuStreamCreate);

cudaError_t cudaStreamCreate(cudaStream_t *pStream) {
  return cuStreamCreate(pStream, CU_STREAM_DEFAULT);
}

CUresult cuStreamDestroy(CUstream hStream) {
  rt_stream *stream;
  RT_TRY(cuda_stream(hStream, &stream));
  if (stream != hStream) return CUDA_ERROR_INVALID_HANDLE; // a default stream
  rt_stream_destroy(stream);
  return CUDA_SUCCESS;
}
CUDA_ALIAS(cuStreamDestroy, cuStreamDestroy_v2);
CUDA_ALIAS(cudaStreamDestroy, cuStreamDestroy_v2);

CUresult cuStreamQuery(CUstream hStream) {
  rt_stream *stream;
  RT_TRY(cuda_stream(hStream, &stream));
  return rt_stream_query(stream);
}
CUDA_ALIAS(cudaStreamQuery, cuStreamQuery);

CUresult cuStreamSynchronize(CUstream hStream) {
  rt_stream *stream;
  RT_TRY(cuda_stream(hStream, &stream));
  RT_TRY(rt_capture_check_unsafe());
  return rt_stream_synchronize(stream);
}
CUDA_ALIAS(cudaStreamSynchronize, cuStreamSynchronize);

CUresult cuLaunchHostFunc(CUstream hStream, CUhostFn fn, void *userData) {
  if (!fn) return CUDA_ERROR_INVALID_VALUE;
  rt_host_call call = {.function = fn, .argument = userData};
  return cuda_submit(hStream, &(rt_operation){.kind = RT_HOST_CALL, .host_call = call});
}
CUDA_ALIAS(cudaLaunchHostFunc, cuLaunchHostFunc);

CUresult cuStreamAddCallback(CUstream hStream, CUstreamCallback callback, void *userData,
                             unsigned flags) {
  if (!callback || flags) return CUDA_ERROR_INVALID_VALUE;
  rt_host_call call = {.callback = callback, .stream = hStream, .argument = userData};
  return cuda_submit(hStream, &(rt_operation){.kind = RT_HOST_CALL, .host_call = call});
}
CUDA_ALIAS(cudaStreamAddCallback, cuStreamAddCallback);

// Asking about a stream

CUresult cuStreamGetPriority(CUstream hStream, int *priority) {
  rt_stream *stream;
  RT_TRY(cuda_stream(hStream, &stream));
  return CUDA_GIVE(priority, stream->priority);
}
CUDA_ALIAS(cudaStreamGetPriority, cuStreamGetPriority);

CUresult cuStreamGetFlags(CUstream hStream, unsigned *flags) {
  rt_stream *stream;
  RT_TRY(cuda_stream(hStream, &stream));
  return CUDA_GIVE(flags, stream->flags);
}
CUDA_ALIAS(cudaStreamGetFlags, cuStreamGetFlags);

CUresult cuStreamGetId(CUstream hStream, unsigned long long *streamId) {
  rt_stream *stream;
  RT_TRY(cuda_stream(hStream, &stream));
  return CUDA_GIVE(streamId, stream->object.id);
}
CUDA_ALIAS(cudaStreamGetId, cuStreamGetId);

CUresult cuStreamGetDevice(CUstream hStream, CUdevice *device) {
  rt_stream *stream;
  RT_TRY(cuda_stream(hStream, &stream));
  return CUDA_GIVE(device, stream->object.context->device->ordinal);
}
CUDA_ALIAS(cudaStreamGetDevice, cuStreamGetDevice);

CUresult cuStreamGetCtx(CUstream hStream, CUcontext *pctx) {
  rt_stream *stream;
  RT_TRY(cuda_stream(hStream, &stream));
  return CUDA_GIVE(pctx, stream->object.context);
}

CUresult cuStreamGetCtx_v2(CUstream hStream, CUcontext *pCtx, CUgreenCtx *pGreenCtx) {
  if (pGreenCtx) *pGreenCtx = NULL;
  return cuStreamGetCtx(hStream, pCtx);
}

// Attributes

CUresult cuStreamGetAttribute(CUstream hStream, CUstreamAttrID attr, CUstreamAttrValue *value_out) {
  rt_stream *stream;
  RT_TRY(cuda_stream(hStream, &stream));
  if (!value_out) return CUDA_ERROR_INVALID_VALUE;
  const rt_stream_hints *hints = &stream->hints;
  switch (attr) {
  case CU_LAUNCH_ATTRIBUTE_ACCESS_POLICY_WINDOW:
    value_out->accessPolicyWindow = hints->window;
    break;
  case CU_LAUNCH_ATTRIBUTE_SYNCHRONIZATION_POLICY:
    value_out->syncPolicy = hints->synchronization;
    break;
  case CU_LAUNCH_ATTRIBUTE_PRIORITY: value_out->priority = stream->priority; break;
  case CU_LAUNCH_ATTRIBUTE_MEM_SYNC_DOMAIN_MAP:
    value_out->memSyncDomainMap = hints->domain_map;
    break;
  case CU_LAUNCH_ATTRIBUTE_MEM_SYNC_DOMAIN: value_out->memSyncDomain = hints->domain; break;
  default: return CUDA_ERROR_INVALID_VALUE;
  }
  return CUDA_SUCCESS;
}
CUDA_ALIAS(cudaStreamGetAttribute, cuStreamGetAttribute);

CUresult cuStreamSetAttribute(CUstream hStream, CUstreamAttrID attr,
                              const CUstreamAttrValue *value) {
  rt_stream *stream;
  RT_TRY(cuda_stream(hStream, &stream));
  if (!value) return CUDA_ERROR_INVALID_VALUE;
  rt_stream_hints *hints = &stream->hints;
  switch (attr) {
  case CU_LAUNCH_ATTRIBUTE_ACCESS_POLICY_WINDOW: hints->window = value->accessPolicyWindow; break;
  case CU_LAUNCH_ATTRIBUTE_SYNCHRONIZATION_POLICY:
    hints->synchronization = value->syncPolicy;
    break;
  case CU_LAUNCH_ATTRIBUTE_PRIORITY: stream->priority = rt_clamp_priority(value->priority); break;
  case CU_LAUNCH_ATTRIBUTE_MEM_SYNC_DOMAIN_MAP: hints->domain_map = value->memSyncDomainMap; break;
  case CU_LAUNCH_ATTRIBUTE_MEM_SYNC_DOMAIN: hints->domain = value->memSyncDomain; break;
  default: return CUDA_ERROR_INVALID_VALUE;
  }
  return CUDA_SUCCESS;
}
CUDA_ALIAS(cudaStreamSetAttribute, cuStreamSetAttribute);

CUresult cuStreamCopyAttributes(CUstream dst, CUstream src) {
  rt_stream *to, *from;
  RT_TRY(cuda_stream(dst, &to));
  RT_TRY(cuda_stream(src, &from));
  to->hints = from->hints;
  to->priority = from->priority;
  return CUDA_SUCCESS;
}
CUDA_ALIAS(cudaStreamCopyAttributes, cuStreamCopyAttributes);
