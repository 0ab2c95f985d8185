// Events: named points in streams.
#pragma once

#include "runtime/graph/graph.h"

struct CUevent_st {
  rt_object object;
  unsigned flags;
  unsigned references; // the handle, unfinished records, and nodes of graphs
  bool was_recorded;
  rt_task *pending;     // the latest record, until it is reached
  uint64_t nanoseconds; // when it was reached
  vector_clock *past;   // of that record, once it has been reached
  // If the latest record was captured: in which capture, and after which nodes. Otherwise 0.
  uint64_t capture_id;
  rt_edges frontier;
  rt_shared_event *shared; // NULL unless other processes may record it too
};

extern const rt_class rt_event_class;

rt_event *rt_event_create(rt_context *context, unsigned flags);
void rt_event_destroy(rt_event *event);
void rt_event_release(rt_event *event);

// Marks the present end of a stream. `external` makes a capture keep this as a node of its own.
CUresult rt_event_record(rt_event *event, rt_stream *stream, bool external);
// Makes a stream's later work wait for the event's latest record.
CUresult rt_event_block(rt_event *event, rt_stream *stream, bool external);

// CUDA_ERROR_NOT_READY until the latest record is reached.
CUresult rt_event_query(const rt_event *event);
// Waits for the latest record.
CUresult rt_event_synchronize(rt_event *event);
CUresult rt_event_elapsed(const rt_event *start, const rt_event *end, float *milliseconds);

// Makes a task follow the latest record.
void rt_event_follow(rt_task *task, const rt_event *event);
// For the scheduler: a record has been planned, or has finished.
void rt_event_expect(rt_event *event, rt_task *record);
void rt_event_reached(rt_event *event, const rt_task *record);
