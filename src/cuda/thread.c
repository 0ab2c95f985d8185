// What each of the program's threads has for itself: its current context and its own streams.
#include <pthread.h>
#include <stdlib.h>

#include "cuda/api.h"
#include "runtime/event.h"
#include "runtime/helpers.h"

// The thread's default stream in one context.
typedef struct cuda_own_stream {
  struct cuda_own_stream *next;
  const rt_context *context;
  rt_stream *stream;
  uint64_t id; // the context may have been reset, and the stream's address used again
} own_stream;

_Thread_local cuda_thread cuda_this_thread;

static bool is_alive(const own_stream *own) {
  return rt_object_is(own->stream, &rt_stream_class) && own->stream->object.id == own->id;
}

static void end_thread(void *argument) {
  cuda_thread *thread = argument;
  rt_lock();
  for (own_stream *own; (own = thread->own_streams);) {
    thread->own_streams = own->next;
    if (is_alive(own)) rt_stream_destroy(own->stream);
    free(own);
  }
  rt_unlock();
  free((void *)thread->below);
  thread->below = NULL;
  thread->below_count = 0;
}

void cuda_thread_watch(void) {
  static pthread_key_t key;
  static bool has_key;
  if (!has_key) has_key = pthread_key_create(&key, end_thread) == 0;
  if (has_key) pthread_setspecific(key, &cuda_this_thread);
}

static rt_stream *own_stream_in(rt_context *context) {
  cuda_thread *thread = &cuda_this_thread;
  own_stream *own = thread->own_streams;
  while (own && own->context != context) own = own->next;
  if (!own) {
    own = rt_duplicate(&(own_stream){.next = thread->own_streams, .context = context}, sizeof *own);
    thread->own_streams = own;
    cuda_thread_watch();
  }
  if (!is_alive(own)) {
    own->stream = rt_stream_create(context, CU_STREAM_DEFAULT, 0);
    own->id = own->stream->object.id;
  }
  return own->stream;
}

CUresult cuda_device(int ordinal, rt_device **found) {
  RT_TRY(cuda_ready());
  return rt_device_get(ordinal, found);
}

static CUresult check_usable(const rt_context *context) {
  RT_TRY(rt_status());
  if (rt_is_in_host_call()) return CUDA_ERROR_NOT_PERMITTED;
  // This may be the synchronisation at which a failed kernel's last words are due.
  if (context->sticky != CUDA_SUCCESS) rt_output_flush();
  return context->is_active ? context->sticky : CUDA_ERROR_CONTEXT_IS_DESTROYED;
}

CUresult cuda_context(rt_context **found) {
  cuda_thread *thread = &cuda_this_thread;
  rt_context *context = thread->context;
  if (!context || !context->is_active) {
    RT_TRY(cuda_ready());
    if (cuda_is_runtime_call() && (!context || context == context->device->primary)) {
      rt_device *d;
      RT_TRY(rt_device_get(context ? context->device->ordinal : thread->device, &d));
      context = thread->context = cuda_primary_context(d);
    }
    if (!context) return CUDA_ERROR_INVALID_CONTEXT;
  }
  *found = context;
  return check_usable(context);
}

CUresult cuda_context_of(CUcontext handle, rt_context **found) {
  if (!handle) return cuda_context(found);
  RT_TRY(cuda_ready());
  if (!rt_object_is(handle, &rt_context_class)) return CUDA_ERROR_INVALID_CONTEXT;
  *found = handle;
  return check_usable(handle);
}

CUresult cuda_stream(CUstream handle, rt_stream **found) {
  if (!handle)
    handle = cuda_this_thread.call.per_thread_stream ? CU_STREAM_PER_THREAD : CU_STREAM_LEGACY;
  if (handle == CU_STREAM_LEGACY || handle == CU_STREAM_PER_THREAD) {
    rt_context *context;
    RT_TRY(cuda_context(&context));
    *found = handle == CU_STREAM_LEGACY ? context->legacy_stream : own_stream_in(context);
    return CUDA_SUCCESS;
  }
  RT_TRY(cuda_ready());
  if (!rt_object_is(handle, &rt_stream_class)) return CUDA_ERROR_INVALID_HANDLE;
  *found = handle;
  return check_usable(handle->object.context);
}

CUresult cuda_submit(CUstream handle, const rt_operation *operation) {
  rt_stream *stream;
  RT_TRY(cuda_stream(handle, &stream));
  return rt_stream_submit(stream, operation);
}

CUresult cuda_event(CUevent handle) {
  RT_TRY(cuda_ready());
  if (!rt_object_is(handle, &rt_event_class)) return CUDA_ERROR_INVALID_HANDLE;
  return check_usable(handle->object.context);
}
