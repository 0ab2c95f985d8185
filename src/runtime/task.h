// The scheduler. A task is one run of an operation; it starts when the tasks that it follows have
// finished, and is freed when it has. Streams and graphs are only ways of saying what follows what.
//
// A device that keeps order is given a task as soon as it has been given those that the task
// follows.
#pragma once

#include <stdatomic.h>
#include <sys/queue.h>

#include "runtime/operation.h"

struct rt_task {
  rt_operation operation;
  rt_context *context;
  device *backend;     // the one that does the work, if it is a device's
  rt_stream *stream;   // told when the task finishes; or NULL
  atomic_bool *signal; // set when the task finishes; or NULL
  unsigned obstacles;  // unfinished tasks that it follows, and one more until it is released
  unsigned follower_count, follower_capacity;
  rt_task **followers, *first_followers[2];
  STAILQ_ENTRY(rt_task) link; // in at most one queue
  vector_clock *past;         // see observer.h
  const void *caller;         // likewise
  void *tag;                  // likewise
  bool is_awaited;
  bool tells_host; // the program will know that its past is done
  uint64_t word;   // read from the device; or the number of a shared event's record
  uint64_t time;   // when it began; of a record, when a device reached it; or 0
  // For a backend that keeps order.
  device_ticket ticket; // once it has been given the task
  bool is_being_given, ended_meanwhile;
  unsigned link_count;
  device_link *links, first_link;
  _Alignas(16) char data[];
};

typedef STAILQ_HEAD(rt_task_queue, rt_task) rt_task_queue;

// The tasks of one operation: all follow `first`, and `last` follows all.
typedef struct rt_span {
  rt_task *first, *last;
} rt_span;

// Makes the tasks of an operation. Nothing starts until `first` is released.
rt_span rt_task_plan(rt_context *context, const rt_operation *operation);
// Plans an operation to follow a span, which grows by it.
void rt_span_extend(rt_span *span, rt_context *context, const rt_operation *operation);
// An unreleased task that does nothing.
rt_task *rt_task_marker(rt_context *context);
// The same, for rt_task_await.
rt_task *rt_task_to_await(rt_context *context);
// `task` has not started. `earlier` is unfinished, or NULL for nothing.
void rt_task_follow(rt_task *task, rt_task *earlier);
void rt_task_release(rt_task *task);
// Releases a marker and waits for it. This is a point of synchronisation, so kernels' output
// appears.
void rt_task_await(rt_task *marker);
// The same, where a GPU would not have waited, so the program may not count on it.
void rt_task_await_unseen(rt_task *marker);

// The program has seen that this work is done.
void rt_host_learn(vector_clock *past);

// For whoever was handed a started task.
void rt_task_was_given(rt_task *task, device_ticket ticket);
void rt_task_finish(rt_task *task);
void rt_task_retry(rt_task *task);
