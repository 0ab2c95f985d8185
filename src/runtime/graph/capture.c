#include "runtime/graph/capture.h"

#include <stdlib.h>

#include "runtime/event.h"
#include "runtime/graph/memory.h"
#include "runtime/stream.h"

static LIST_HEAD(, rt_capture) captures;
static _Thread_local CUstreamCaptureMode thread_mode = CU_STREAM_CAPTURE_MODE_GLOBAL;

static void enter(rt_capture *capture, rt_stream *stream) {
  capture->streams = rt_resize(capture->streams, capture->stream_count + 1, sizeof(rt_stream *));
  capture->streams[capture->stream_count++] = stream;
  stream->capture = capture;
}

static void leave(rt_stream *stream) {
  stream->capture = NULL;
  rt_edges_clear(&stream->frontier);
}

CUresult rt_capture_begin(rt_stream *stream, CUstreamCaptureMode mode, rt_graph *graph,
                          const rt_edges *after) {
  static uint64_t last_id;
  if (stream == stream->object.context->legacy_stream) return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
  if (stream->capture) return CUDA_ERROR_ILLEGAL_STATE;
  rt_capture *capture = RT_NEW(rt_capture);
  *capture = (rt_capture){.id = ++last_id,
                          .graph = graph ? graph : rt_graph_create(),
                          .owns_graph = !graph,
                          .mode = mode,
                          .thread = pthread_self()};
  capture->graph->references++; // the program may destroy it meanwhile
  LIST_INSERT_HEAD(&captures, capture, link);
  enter(capture, stream);
  if (after) rt_edges_add_all(&stream->frontier, after);
  return CUDA_SUCCESS;
}

// The program can destroy nodes of a graph that is being captured.
static bool has_frontier(const rt_stream *stream) {
  for (size_t i = 0; i < stream->frontier.count; i++) {
    const rt_node *node = stream->frontier.nodes[i];
    if (!rt_object_is(node, &rt_node_class) || node->graph != stream->capture->graph) return false;
  }
  return true;
}

static CUresult check_joined(const rt_capture *capture) {
  for (size_t i = 0; i < capture->stream_count; i++)
    if (!has_frontier(capture->streams[i])) return CUDA_ERROR_STREAM_CAPTURE_INVALIDATED;
  uint64_t joined = rt_graph_mark_ancestors(&capture->streams[0]->frontier);
  for (size_t i = 1; i < capture->stream_count; i++) {
    const rt_edges *frontier = &capture->streams[i]->frontier;
    for (size_t j = 0; j < frontier->count; j++)
      if (frontier->nodes[j]->visit != joined) return CUDA_ERROR_STREAM_CAPTURE_UNJOINED;
  }
  return CUDA_SUCCESS;
}

static void finish(rt_capture *capture, bool keeps_graph) {
  for (size_t i = 0; i < capture->stream_count; i++) leave(capture->streams[i]);
  if (capture->owns_graph && !keeps_graph && capture->graph->references > 1)
    rt_graph_release(capture->graph);
  rt_graph_release(capture->graph);
  LIST_REMOVE(capture, link);
  free(capture->streams);
  free(capture);
}

CUresult rt_capture_end(rt_stream *stream, rt_graph **graph) {
  rt_capture *capture = stream->capture;
  *graph = NULL;
  if (!capture) return CUDA_ERROR_ILLEGAL_STATE;
  if (stream != capture->streams[0])
    return rt_capture_spoil(capture, CUDA_ERROR_STREAM_CAPTURE_UNMATCHED);
  CUresult status =
      capture->is_invalid ? CUDA_ERROR_STREAM_CAPTURE_INVALIDATED : check_joined(capture);
  if (capture->mode != CU_STREAM_CAPTURE_MODE_RELAXED &&
      !pthread_equal(capture->thread, pthread_self()))
    status = CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD;
  if (status == CUDA_SUCCESS) *graph = capture->graph;
  finish(capture, status == CUDA_SUCCESS);
  return status;
}

void rt_capture_abandon(rt_stream *stream) {
  rt_capture *capture = stream->capture;
  if (stream == capture->streams[0]) {
    finish(capture, false);
    return;
  }
  for (size_t i = 1; i < capture->stream_count; i++)
    if (capture->streams[i] == stream)
      capture->streams[i] = capture->streams[--capture->stream_count];
  leave(stream);
}

CUresult rt_capture_spoil(rt_capture *capture, CUresult status) {
  capture->is_invalid = true;
  return status;
}

// Capturing work

static CUresult check_active(rt_stream *stream) {
  if (!has_frontier(stream)) stream->capture->is_invalid = true;
  return stream->capture->is_invalid ? CUDA_ERROR_STREAM_CAPTURE_INVALIDATED : CUDA_SUCCESS;
}

static CUresult advance(rt_stream *stream, rt_node *node) {
  rt_edges_clear(&stream->frontier);
  rt_edges_add(&stream->frontier, node, NULL);
  return CUDA_SUCCESS;
}

CUresult rt_capture_operation(rt_stream *stream, const rt_operation *operation) {
  RT_TRY(check_active(stream));
  if (operation->kind == RT_ACTION || operation->kind == RT_EXECUTE ||
      (operation->kind == RT_HOST_CALL && operation->host_call.callback))
    return rt_capture_spoil(stream->capture, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
  return advance(stream, rt_graph_add(stream->capture->graph, stream->object.context, operation,
                                      &stream->frontier));
}

CUresult rt_capture_allocate(rt_stream *stream, uint64_t size, uint64_t *address) {
  RT_TRY(check_active(stream));
  rt_node *node;
  RT_TRY(rt_graph_add_allocation(stream->capture->graph, stream->object.context, size,
                                 &stream->frontier, &node));
  *address = node->operation.memory.block->allocation->address;
  return advance(stream, node);
}

CUresult rt_capture_free(rt_stream *stream, uint64_t address) {
  RT_TRY(check_active(stream));
  rt_node *node;
  RT_TRY(rt_graph_add_free(stream->capture->graph, stream->object.context, address,
                           &stream->frontier, &node));
  return advance(stream, node);
}

CUresult rt_capture_record(rt_stream *stream, rt_event *event) {
  RT_TRY(check_active(stream));
  event->capture_id = stream->capture->id;
  rt_edges_clear(&event->frontier);
  rt_edges_add_all(&event->frontier, &stream->frontier);
  return CUDA_SUCCESS;
}

rt_capture *rt_capture_of(const rt_event *event) {
  rt_capture *capture;
  LIST_FOREACH(capture, &captures, link) {
    if (capture->id == event->capture_id) break;
  }
  return capture;
}

CUresult rt_capture_join(rt_stream *stream, const rt_event *event) {
  rt_capture *capture = rt_capture_of(event);
  if (!capture)
    return stream->capture ? rt_capture_spoil(stream->capture, CUDA_ERROR_INVALID_VALUE)
                           : CUDA_ERROR_INVALID_VALUE;
  if (stream == stream->object.context->legacy_stream)
    return rt_capture_spoil(capture, CUDA_ERROR_STREAM_CAPTURE_IMPLICIT);
  if (stream->capture && stream->capture != capture) {
    stream->capture->is_invalid = true;
    return rt_capture_spoil(capture, CUDA_ERROR_STREAM_CAPTURE_MERGE);
  }
  if (!stream->capture) enter(capture, stream);
  rt_edges_add_all(&stream->frontier, &event->frontier);
  return check_active(stream);
}

// What captures forbid

static bool has_stream(const rt_capture *capture, const rt_context *context, bool only_blocking) {
  for (size_t i = 0; i < capture->stream_count; i++) {
    const rt_stream *stream = capture->streams[i];
    if (stream->object.context == context && (!only_blocking || rt_stream_is_blocking(stream)))
      return true;
  }
  return false;
}

bool rt_capture_blocks_legacy(const rt_context *context) {
  const rt_capture *capture;
  LIST_FOREACH(capture, &captures, link) {
    if (has_stream(capture, context, true)) return true;
  }
  return false;
}

static CUresult spoil_in(const rt_context *context, bool only_blocking, CUresult failure) {
  CUresult status = CUDA_SUCCESS;
  rt_capture *capture;
  LIST_FOREACH(capture, &captures, link) {
    if (has_stream(capture, context, only_blocking)) status = rt_capture_spoil(capture, failure);
  }
  return status;
}

CUresult rt_capture_check_legacy(const rt_context *context) {
  return spoil_in(context, true, CUDA_ERROR_STREAM_CAPTURE_IMPLICIT);
}

CUresult rt_capture_check_context(const rt_context *context) {
  return spoil_in(context, false, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
}

static bool forbids_unsafe_calls(const rt_capture *capture) {
  if (thread_mode == CU_STREAM_CAPTURE_MODE_RELAXED) return false;
  if (pthread_equal(capture->thread, pthread_self()))
    return capture->mode != CU_STREAM_CAPTURE_MODE_RELAXED;
  return thread_mode == CU_STREAM_CAPTURE_MODE_GLOBAL &&
         capture->mode == CU_STREAM_CAPTURE_MODE_GLOBAL;
}

CUresult rt_capture_check_unsafe(void) {
  CUresult status = CUDA_SUCCESS;
  rt_capture *capture;
  LIST_FOREACH(capture, &captures, link) {
    if (forbids_unsafe_calls(capture))
      status = rt_capture_spoil(capture, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
  }
  return status;
}

CUstreamCaptureMode rt_capture_exchange_mode(CUstreamCaptureMode mode) {
  CUstreamCaptureMode earlier = thread_mode;
  thread_mode = mode;
  return earlier;
}
