// Stream capture: what is submitted to a stream becomes nodes of a graph instead of running.
#pragma once

#include <pthread.h>

#include "runtime/graph/graph.h"

struct rt_capture {
  LIST_ENTRY(rt_capture) link;
  uint64_t id;
  rt_graph *graph;
  bool owns_graph, is_invalid;
  CUstreamCaptureMode mode;
  pthread_t thread;
  rt_stream **streams; // the first is where it began
  size_t stream_count;
};

// `graph` is NULL for a new one; otherwise the first nodes follow `after`.
CUresult rt_capture_begin(rt_stream *stream, CUstreamCaptureMode mode, rt_graph *graph,
                          const rt_edges *after);
// `*graph` is NULL on failure.
CUresult rt_capture_end(rt_stream *stream, rt_graph **graph);
// Takes a stream that is being destroyed out of its capture.
void rt_capture_abandon(rt_stream *stream);
// Spoils a capture because of a call that it does not allow. Returns `status`.
CUresult rt_capture_spoil(rt_capture *capture, CUresult status);

// These are for a capturing stream.
CUresult rt_capture_operation(rt_stream *stream, const rt_operation *operation);
CUresult rt_capture_allocate(rt_stream *stream, uint64_t size, uint64_t *address);
CUresult rt_capture_free(rt_stream *stream, uint64_t address);
CUresult rt_capture_record(rt_stream *stream, rt_event *event);

// Waits for an event that was last recorded in a capture; the stream joins that capture.
CUresult rt_capture_join(rt_stream *stream, const rt_event *event);
// The capture, if it is still going, in which an event was last recorded.
rt_capture *rt_capture_of(const rt_event *event);

// Fails, and spoils them, if captures forbid using the legacy stream of a context.
CUresult rt_capture_check_legacy(const rt_context *context);
// Whether they do, without spoiling anything.
bool rt_capture_blocks_legacy(const rt_context *context);
// The same for waiting for a whole context.
CUresult rt_capture_check_context(const rt_context *context);
// The same for a call, such as cudaMalloc, that a replay of the graph would not repeat.
CUresult rt_capture_check_unsafe(void);
// Sets how strict rt_capture_check_unsafe is with the calling thread. Returns the earlier mode.
CUstreamCaptureMode rt_capture_exchange_mode(CUstreamCaptureMode mode);
