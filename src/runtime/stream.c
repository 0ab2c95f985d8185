#include "runtime/stream.h"

#include <stdlib.h>

#include "runtime/graph/capture.h"
#include "runtime/task.h"

// A GPU's queue holds about a thousand launches, so no program can count on more.
enum { MOST_QUEUED = 8192 };

static void destroy(void *stream) {
  rt_stream_destroy(stream);
}

const rt_class rt_stream_class = {destroy};

rt_stream *rt_stream_create(rt_context *context, unsigned flags, int priority) {
  rt_stream *stream = RT_NEW(rt_stream);
  rt_object_add(&stream->object, &rt_stream_class, context);
  stream->flags = flags;
  stream->priority = rt_clamp_priority(priority);
  stream->hints.synchronization = CU_SYNC_POLICY_AUTO;
  stream->hints.domain_map.remote = 1;
  return stream;
}

static void free_stream(rt_stream *stream) {
  clock_clear(&stream->past);
  free(stream);
}

void rt_stream_destroy(rt_stream *stream) {
  if (stream->capture) rt_capture_abandon(stream);
  rt_object_remove(&stream->object);
  if (!stream->last) free_stream(stream);
}

// Whether captures let the stream really be used.
static CUresult check_captures(rt_stream *stream) {
  const rt_context *context = stream->object.context;
  if (stream->capture)
    return rt_capture_spoil(stream->capture, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
  return stream == context->legacy_stream ? rt_capture_check_legacy(context) : CUDA_SUCCESS;
}

static void follow_own_work(rt_task *task, const rt_stream *stream) {
  clock_merge(&task->past, stream->past);
  rt_task_follow(task, stream->last);
}

// Makes `task` follow all that new work in the stream must.
static void follow_stream(rt_task *task, const rt_stream *stream) {
  const rt_context *context = stream->object.context;
  if (stream == context->legacy_stream) {
    clock_merge(&task->past, context->blocking_past);
    const rt_stream *other;
    LIST_FOREACH(other, &context->busy_streams, busy_link) {
      if (rt_stream_is_blocking(other)) rt_task_follow(task, other->last);
    }
    return;
  }
  follow_own_work(task, stream);
  if (rt_stream_is_blocking(stream)) follow_own_work(task, context->legacy_stream);
}

bool rt_stream_is_idle(const rt_stream *stream) {
  const rt_context *context = stream->object.context;
  if (context->barrier->last) return false;
  if (stream != context->legacy_stream)
    return !stream->last && !(rt_stream_is_blocking(stream) && context->legacy_stream->last);
  const rt_stream *other;
  LIST_FOREACH(other, &context->busy_streams, busy_link) {
    if (rt_stream_is_blocking(other)) return false;
  }
  return true;
}

static void append(rt_stream *stream, rt_span span) {
  rt_context *context = stream->object.context;
  span.last->stream = stream;
  follow_stream(span.first, stream);
  follow_own_work(span.first, context->barrier);
  if (!stream->last) LIST_INSERT_HEAD(&context->busy_streams, stream, busy_link);
  stream->last = span.last;
  rt_task_release(span.first);
  stream->depth++;
}

static CUresult await_stream(rt_stream *stream, void (*await)(rt_task *marker)) {
  rt_context *context = stream->object.context;
  rt_task *join = rt_task_to_await(context);
  if (stream == context->legacy_stream)
    follow_stream(join, stream);
  else
    follow_own_work(join, stream);
  await(join);
  return context->sticky;
}

// `await` is NULL not to wait.
static CUresult submit(rt_stream *stream, const rt_operation *operation,
                       void (*await)(rt_task *marker)) {
  rt_context *context = stream->object.context;
  RT_TRY(context->sticky);
  if (stream->capture) return rt_capture_operation(stream, operation);
  RT_TRY(check_captures(stream));
  append(stream, rt_task_plan(context, operation));
  if (!await && stream->depth >= MOST_QUEUED) await = rt_task_await_unseen;
  return await ? await_stream(stream, await) : CUDA_SUCCESS;
}

CUresult rt_stream_act(rt_stream *stream, rt_action action, rt_task **task) {
  RT_TRY(check_captures(stream));
  append(stream, rt_task_plan(stream->object.context,
                              &(rt_operation){.kind = RT_ACTION, .action = action}));
  *task = stream->last;
  return CUDA_SUCCESS;
}

CUresult rt_stream_follow(rt_stream *stream, rt_task *earlier) {
  RT_TRY(check_captures(stream));
  rt_task *join = rt_task_marker(stream->object.context);
  rt_task_follow(join, earlier);
  append(stream, (rt_span){join, join});
  return CUDA_SUCCESS;
}

CUresult rt_stream_follow_legacy(rt_stream *stream, const rt_context *other) {
  RT_TRY(check_captures(stream));
  rt_task *join = rt_task_marker(stream->object.context);
  follow_stream(join, other->legacy_stream);
  append(stream, (rt_span){join, join});
  return CUDA_SUCCESS;
}

CUresult rt_stream_submit(rt_stream *stream, const rt_operation *operation) {
  return submit(stream, operation, NULL);
}

CUresult rt_stream_run(rt_stream *stream, const rt_operation *operation) {
  return submit(stream, operation, rt_task_await);
}

CUresult rt_stream_run_unseen(rt_stream *stream, const rt_operation *operation) {
  return submit(stream, operation, rt_task_await_unseen);
}

void rt_stream_advance(rt_stream *stream, const rt_task *task) {
  stream->depth--;
  rt_context *context = stream->object.context;
  clock_merge(&stream->past, task->past);
  clock_merge(&context->past, task->past);
  if (rt_stream_is_blocking(stream)) clock_merge(&context->blocking_past, task->past);
  if (stream->last != task) return;
  stream->last = NULL;
  LIST_REMOVE(stream, busy_link);
  if (!stream->object.class) free_stream(stream);
}

CUresult rt_stream_query(rt_stream *stream) {
  const rt_context *context = stream->object.context;
  RT_TRY(context->sticky);
  RT_TRY(check_captures(stream));
  RT_TRY(rt_capture_check_unsafe());
  bool done = stream == context->legacy_stream ? rt_stream_is_idle(stream) : !stream->last;
  if (!done) return CUDA_ERROR_NOT_READY;
  rt_host_learn(stream == context->legacy_stream ? context->blocking_past : stream->past);
  rt_output_flush();
  return CUDA_SUCCESS;
}

CUresult rt_stream_synchronize(rt_stream *stream) {
  RT_TRY(check_captures(stream));
  return await_stream(stream, rt_task_await);
}
