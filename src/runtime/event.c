#include "runtime/event.h"

#include <stdlib.h>

#include "runtime/graph/capture.h"
#include "runtime/memory/shared_event.h"
#include "runtime/stream.h"
#include "runtime/task.h"

static void destroy(void *event) {
  rt_event_destroy(event);
}

const rt_class rt_event_class = {destroy};

rt_event *rt_event_create(rt_context *context, unsigned flags) {
  rt_event *event = RT_NEW(rt_event);
  rt_object_add(&event->object, &rt_event_class, context);
  event->flags = flags;
  event->references = 1;
  return event;
}

void rt_event_destroy(rt_event *event) {
  rt_object_remove(&event->object);
  rt_event_release(event);
}

void rt_event_release(rt_event *event) {
  if (--event->references) return;
  rt_edges_clear(&event->frontier);
  clock_clear(&event->past);
  free(event);
}

CUresult rt_event_record(rt_event *event, rt_stream *stream, bool external) {
  if (external && !stream->capture) return CUDA_ERROR_ILLEGAL_STATE;
  if (stream->capture && !external) return rt_capture_record(stream, event);
  return rt_stream_submit(stream, &(rt_operation){.kind = RT_RECORD, .event = event});
}

CUresult rt_event_block(rt_event *event, rt_stream *stream, bool external) {
  if (external && !stream->capture) return CUDA_ERROR_ILLEGAL_STATE;
  if (event->capture_id && !external) return rt_capture_join(stream, event);
  if (stream->capture && !external)
    return event->was_recorded
               ? rt_capture_spoil(stream->capture, CUDA_ERROR_STREAM_CAPTURE_ISOLATION)
               : CUDA_SUCCESS;
  return rt_stream_submit(stream, &(rt_operation){.kind = RT_WAIT_EVENT, .event = event});
}

void rt_event_follow(rt_task *task, const rt_event *event) {
  clock_merge(&task->past, event->past);
  rt_task_follow(task, event->pending);
}

void rt_event_expect(rt_event *event, rt_task *record) {
  event->references++;
  event->was_recorded = true;
  event->capture_id = 0;
  event->pending = record;
  clock_clear(&event->past);
  if (event->shared) record->word = rt_shared_event_expect(event->shared);
}

void rt_event_reached(rt_event *event, const rt_task *record) {
  if (event->shared) rt_shared_event_reached(event->shared, record->word);
  if (event->pending == record) {
    event->nanoseconds = record->time ? record->time : device_now();
    event->pending = NULL;
    clock_merge(&event->past, record->past);
  }
  rt_event_release(event);
}

static CUresult check_captures(const rt_event *event) {
  if (!event->capture_id) return rt_capture_check_unsafe();
  rt_capture *capture = rt_capture_of(event);
  return capture ? rt_capture_spoil(capture, CUDA_ERROR_CAPTURED_EVENT) : CUDA_ERROR_INVALID_VALUE;
}

CUresult rt_event_query(const rt_event *event) {
  RT_TRY(check_captures(event));
  RT_TRY(event->object.context->sticky);
  if (event->shared ? !rt_shared_event_is_reached(event->shared) : event->pending != NULL)
    return CUDA_ERROR_NOT_READY;
  rt_host_learn(event->shared ? event->object.context->past : event->past);
  rt_output_flush();
  return CUDA_SUCCESS;
}

CUresult rt_event_synchronize(rt_event *event) {
  rt_context *context = event->object.context;
  RT_TRY(check_captures(event));
  rt_task *join = rt_task_to_await(context);
  if (event->shared) {
    rt_span wait = rt_task_plan(context, &(rt_operation){.kind = RT_WAIT_EVENT, .event = event});
    rt_task_follow(join, wait.last);
    rt_task_release(wait.first);
  } else {
    rt_event_follow(join, event);
  }
  rt_task_await(join);
  return context->sticky;
}

static bool has_time(const rt_event *event) {
  return event->was_recorded && !(event->flags & CU_EVENT_DISABLE_TIMING);
}

CUresult rt_event_elapsed(const rt_event *start, const rt_event *end, float *milliseconds) {
  RT_TRY(start->object.context->sticky);
  if (start->capture_id || end->capture_id) return check_captures(start->capture_id ? start : end);
  if (!has_time(start) || !has_time(end)) return CUDA_ERROR_INVALID_HANDLE;
  if (start->pending || end->pending) return CUDA_ERROR_NOT_READY;
  *milliseconds = (float)((double)(int64_t)(end->nanoseconds - start->nanoseconds) / 1e6);
  return CUDA_SUCCESS;
}
