// Events.
#include "runtime/event.h"

#include "cuda/api.h"
#include "runtime/graph/capture.h"

CUresult cuEventCreate(CUevent *phEvent, unsigned Flags) {
  rt_context *context;
  RT_TRY(cuda_context(&context));
  if (Flags & ~(CU_EVENT_BLOCKING_SYNC | CU_EVENT_DISABLE_TIMING | CU_EVENT_INTERPROCESS))
    return CUDA_ERROR_INVALID_VALUE;
  if ((Flags & CU_EVENT_INTERPROCESS) && !(Flags & CU_EVENT_DISABLE_TIMING))
    return CUDA_ERROR_INVALID_VALUE;
  return CUDA_GIVE(phEvent, rt_event_create(context, Flags));
}
CUDA_ALIAS(cudaEventCreateWithFlags, cuEventCreate);

cudaError_t cudaEventCreate(cudaEvent_t *event) {
  return cuEventCreate(event, CU_EVENT_DEFAULT);
}

CUresult cuEventDestroy(CUevent hEvent) {
  RT_TRY(cuda_event(hEvent));
  rt_event_destroy(hEvent);
  return CUDA_SUCCESS;
}
CUDA_ALIAS(cuEventDestroy, cuEventDestroy_v2);
CUDA_ALIAS(cudaEventDestroy, cuEventDestroy_v2);

CUresult cuEventRecordWithFlags(CUevent hEvent, CUstream hStream, unsigned flags) {
  rt_stream *stream;
  RT_TRY(cuda_stream(hStream, &stream));
  RT_TRY(cuda_event(hEvent));
  if (flags & ~CU_EVENT_RECORD_EXTERNAL) return CUDA_ERROR_INVALID_VALUE;
  if (hEvent->object.context != stream->object.context) return CUDA_ERROR_INVALID_HANDLE;
  return rt_event_record(hEvent, stream, flags);
}
CUDA_ALIAS(cudaEventRecordWithFlags, cuEventRecordWithFlags);

CUresult cuEventRecord(CUevent hEvent, CUstream hStream) {
  return cuEventRecordWithFlags(hEvent, hStream, CU_EVENT_RECORD_DEFAULT);
}
CUDA_ALIAS(cudaEventRecord, cuEventRecord);

CUresult cuStreamWaitEvent(CUstream hStream, CUevent hEvent, unsigned Flags) {
  rt_stream *stream;
  RT_TRY(cuda_stream(hStream, &stream));
  RT_TRY(cuda_event(hEvent));
  if (Flags & ~CU_EVENT_WAIT_EXTERNAL) return CUDA_ERROR_INVALID_VALUE;
  return rt_event_block(hEvent, stream, Flags);
}
CUDA_ALIAS(cudaStreamWaitEvent, cuStreamWaitEvent);

CUresult cuCtxRecordEvent(CUcontext hCtx, CUevent hEvent) {
  rt_context *context;
  RT_TRY(cuda_context_of(hCtx, &context));
  RT_TRY(cuda_event(hEvent));
  if (hEvent->object.context != context) return CUDA_ERROR_INVALID_HANDLE;
  RT_TRY(rt_capture_check_context(context));
  rt_context_record(context, hEvent);
  return CUDA_SUCCESS;
}

CUresult cuCtxWaitEvent(CUcontext hCtx, CUevent hEvent) {
  rt_context *context;
  RT_TRY(cuda_context_of(hCtx, &context));
  RT_TRY(cuda_event(hEvent));
  RT_TRY(rt_capture_check_context(context));
  if (hEvent->capture_id) return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
  return rt_event_block(hEvent, context->barrier, false);
}

CUresult cuEventQuery(CUevent hEvent) {
  RT_TRY(cuda_event(hEvent));
  return rt_event_query(hEvent);
}
CUDA_ALIAS(cudaEventQuery, cuEventQuery);

CUresult cuEventSynchronize(CUevent hEvent) {
  RT_TRY(cuda_event(hEvent));
  return rt_event_synchronize(hEvent);
}
CUDA_ALIAS(cudaEventSynchronize, cuEventSynchronize);

CUresult cuEventElapsedTime(float *pMilliseconds, CUevent hStart, CUevent hEnd) {
  if (!pMilliseconds) return CUDA_ERROR_INVALID_VALUE;
  RT_TRY(cuda_event(hStart));
  RT_TRY(cuda_event(hEnd));
  return rt_event_elapsed(hStart, hEnd, pMilliseconds);
}
CUDA_ALIAS(cuEventElapsedTime, cuEventElapsedTime_v2);
CUDA_ALIAS(cudaEventElapsedTime, cuEventElapsedTime_v2);
CUDA_ALIAS(cudaEventElapsedTime_v2, cuEventElapsedTime_v2);
