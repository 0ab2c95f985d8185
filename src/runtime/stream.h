// Streams: work in order. Work in the legacy stream also follows, and is followed by, the work of
// every blocking stream of its context.
#pragma once

#include "base/bits.h"
#include "runtime/context.h"
#include "runtime/graph/graph.h"

enum { RT_LOWEST_PRIORITY = 0, RT_HIGHEST_PRIORITY = -5 };

static inline int rt_clamp_priority(int priority) {
  return MAX_OF(RT_HIGHEST_PRIORITY, MIN_OF(priority, RT_LOWEST_PRIORITY));
}

// What a program may say about a stream that changes nothing on a CPU.
typedef struct rt_stream_hints {
  CUaccessPolicyWindow window;
  CUsynchronizationPolicy synchronization;
  CUlaunchMemSyncDomainMap domain_map;
  CUlaunchMemSyncDomain domain;
} rt_stream_hints;

struct CUstream_st {
  rt_object object;
  unsigned flags;
  int priority;
  rt_stream_hints hints;
  rt_task *last;      // NULL when the stream is idle
  vector_clock *past; // of its finished work
  unsigned depth;     // how many operations are unfinished
  LIST_ENTRY(CUstream_st) busy_link;
  rt_capture *capture; // or NULL
  rt_edges frontier;   // the nodes that the next captured one follows
};

static inline bool rt_stream_is_blocking(const rt_stream *stream) {
  return !(stream->flags & CU_STREAM_NON_BLOCKING);
}

extern const rt_class rt_stream_class;

// The priority is clamped to the device's range.
rt_stream *rt_stream_create(rt_context *context, unsigned flags, int priority);
// The handle dies at once, and the stream when its work is done.
void rt_stream_destroy(rt_stream *stream);

// Queues a copy of an operation whose arguments have been checked. Waits if the queue is very long.
CUresult rt_stream_submit(rt_stream *stream, const rt_operation *operation);
// The same, and waits for it unless it is captured.
CUresult rt_stream_run(rt_stream *stream, const rt_operation *operation);
// Likewise, but waits as rt_task_await_unseen does.
CUresult rt_stream_run_unseen(rt_stream *stream, const rt_operation *operation);
// These never wait, and fail in a capture. The first queues an action, and gives its task; the
// others make later work follow an unfinished task, or all that another context's legacy stream
// would.
CUresult rt_stream_act(rt_stream *stream, rt_action action, rt_task **task);
CUresult rt_stream_follow(rt_stream *stream, rt_task *earlier);
CUresult rt_stream_follow_legacy(rt_stream *stream, const rt_context *other);
// Whether an operation submitted now would start at once.
bool rt_stream_is_idle(const rt_stream *stream);
// CUDA_ERROR_NOT_READY while there is work.
CUresult rt_stream_query(rt_stream *stream);
// Waits for the work submitted so far. Returns the sticky error.
CUresult rt_stream_synchronize(rt_stream *stream);

// For the scheduler: one of the stream's operations has finished.
void rt_stream_advance(rt_stream *stream, const rt_task *task);
