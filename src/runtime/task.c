#include "runtime/task.h"

#include <stdlib.h>
#include <string.h>

#include "runtime/event.h"
#include "runtime/graph/executable.h"
#include "runtime/lock.h"
#include "runtime/memory.h"
#include "runtime/memory/pool.h"
#include "runtime/memory/shared_event.h"
#include "runtime/observer.h"
#include "runtime/start.h"
#include "runtime/stream.h"

static rt_task_queue ready = STAILQ_HEAD_INITIALIZER(ready);

// Whether this thread is inside `drain`. A device may complete work before the submitting call
// returns; what that makes ready is left to the loop, so a long chain does not nest.
static _Thread_local bool draining;

static vector_clock *host_past;

void rt_host_learn(vector_clock *past) {
  clock_merge(&host_past, past);
}

// Only a device that keeps order reaches its own memory.
static device *backend_of(const rt_context *context, const rt_operation *operation) {
  if (!context) return NULL;
  if (operation->kind != RT_TRANSFER || !rt_backends()[1]) return rt_backend(context);
  const rt_allocation *ends[] = {rt_memory_find(operation->transfer.to.address),
                                 rt_memory_find(operation->transfer.from.address)};
  for (size_t i = 0; i < COUNT_OF(ends); i++)
    if (ends[i] && ends[i]->kind == RT_MEMORY_DEVICE && ends[i]->device->backend->ops->mark)
      return ends[i]->device->backend;
  return rt_backend(context);
}

static rt_task *new_task(rt_context *context, const rt_operation *operation) {
  rt_task *task = rt_resize(NULL, 1, sizeof(rt_task) + operation->data_size);
  *task = (rt_task){.operation = *operation, .context = context, .obstacles = 1};
  task->backend = backend_of(context, operation);
  task->links = &task->first_link;
  task->followers = task->first_followers;
  task->follower_capacity = sizeof task->first_followers / sizeof(rt_task *);
  task->operation.data = task->data;
  clock_merge(&task->past, host_past);
  if (operation->kind == RT_TRANSFER) task->caller = rt_observe_caller();
  if (operation->data_size) memcpy(task->data, operation->data, operation->data_size);
  return task;
}

rt_task *rt_task_marker(rt_context *context) {
  return new_task(context, &(rt_operation){.kind = RT_NOTHING});
}

rt_task *rt_task_to_await(rt_context *context) {
  rt_task *marker = rt_task_marker(context);
  marker->is_awaited = true;
  return marker;
}

static bool can_link(const rt_task *task, const rt_task *earlier) {
  if (!earlier->ticket || task->backend != earlier->backend || task->is_awaited) return false;
  rt_operation_kind kind = task->operation.kind;
  return kind == RT_LAUNCH || kind == RT_TRANSFER || kind == RT_RECORD || kind == RT_NOTHING ||
         kind == RT_WAIT_EVENT;
}

static void add_link(rt_task *task, const rt_task *earlier, bool has_other_followers) {
  if (task->link_count) {
    bool was_inline = task->links == &task->first_link;
    task->links =
        rt_resize(was_inline ? NULL : task->links, task->link_count + 1, sizeof *task->links);
    if (was_inline) task->links[0] = task->first_link;
  }
  task->links[task->link_count++] =
      (device_link){earlier->ticket, has_other_followers || earlier->stream != task->stream};
}

void rt_task_was_given(rt_task *task, device_ticket ticket) {
  task->ticket = ticket;
  unsigned count = task->follower_count;
  task->follower_count = 0;
  for (unsigned i = 0; i < count; i++) {
    rt_task *follower = task->followers[i];
    if (!can_link(follower, task)) {
      task->followers[task->follower_count++] = follower;
      continue;
    }
    add_link(follower, task, count > 1);
    rt_task_release(follower);
  }
}

void rt_task_follow(rt_task *task, rt_task *earlier) {
  if (!earlier) return;
  if (can_link(task, earlier)) {
    add_link(task, earlier, earlier->follower_count > 0);
    return;
  }
  if (earlier->follower_count == earlier->follower_capacity) {
    rt_task **old = earlier->followers;
    earlier->follower_capacity *= 4;
    earlier->followers = (rt_task **)rt_resize(NULL, earlier->follower_capacity, sizeof(rt_task *));
    for (unsigned i = 0; i < earlier->follower_count; i++) earlier->followers[i] = old[i];
    if (old != earlier->first_followers) free((void *)old);
  }
  earlier->followers[earlier->follower_count++] = task;
  task->obstacles++;
}

void rt_task_retry(rt_task *task) {
  STAILQ_INSERT_TAIL(&ready, task, link);
}

void rt_task_release(rt_task *task) {
  if (--task->obstacles == 0) rt_task_retry(task);
}

void rt_task_finish(rt_task *task) {
  if (task->operation.kind == RT_RECORD) rt_event_reached(task->operation.event, task);
  if (task->stream) rt_stream_advance(task->stream, task);
  for (unsigned i = 0; i < task->follower_count; i++) {
    clock_merge(&task->followers[i]->past, task->past);
    rt_task_release(task->followers[i]);
  }
  if (task->tells_host) rt_host_learn(task->past);
  clock_clear(&task->past);
  if (task->signal) {
    atomic_store_explicit(task->signal, true, memory_order_release);
    device *backend = rt_backend(task->context);
    backend->ops->wake(backend);
  }
  if (task->followers != task->first_followers) free((void *)task->followers);
  if (task->links != &task->first_link) free(task->links);
  free(task);
}

// Planning

static rt_operation value_step(const CUstreamBatchMemOpParams *step) {
  bool wide = step->operation == CU_STREAM_MEM_OP_WAIT_VALUE_64 ||
              step->operation == CU_STREAM_MEM_OP_WRITE_VALUE_64;
  unsigned size = wide ? 8 : 4;
  switch (step->operation) {
  case CU_STREAM_MEM_OP_WAIT_VALUE_32:
  case CU_STREAM_MEM_OP_WAIT_VALUE_64:
    return (rt_operation){
        .kind = RT_WAIT_VALUE,
        .wait_value = {.address = step->waitValue.address,
                       .value = wide ? step->waitValue.value64 : step->waitValue.value,
                       .size = size,
                       .test = step->waitValue.flags & ~CU_STREAM_WAIT_VALUE_FLUSH}};
  case CU_STREAM_MEM_OP_WRITE_VALUE_32:
  case CU_STREAM_MEM_OP_WRITE_VALUE_64:
    return (rt_operation){
        .kind = RT_TRANSFER,
        .transfer = {.to = {step->writeValue.address}, .width = size, .height = 1, .depth = 1},
        .data = &step->writeValue.value64,
        .data_size = size};
  default: return (rt_operation){.kind = RT_NOTHING}; // a barrier: every step is one already
  }
}

void rt_span_extend(rt_span *span, rt_context *context, const rt_operation *operation) {
  rt_span next = rt_task_plan(context, operation);
  rt_task_follow(next.first, span->last);
  rt_task_release(next.first);
  span->last = next.last;
}

static rt_span plan_value_batch(rt_context *context, const rt_operation *batch) {
  const CUstreamBatchMemOpParams *steps = batch->data;
  rt_span span = rt_task_plan(context, &(rt_operation){.kind = RT_NOTHING});
  for (size_t i = 0; i < batch->data_size / sizeof *steps; i++) {
    rt_operation step = value_step(&steps[i]);
    rt_span_extend(&span, context, &step);
  }
  return span;
}

rt_span rt_task_plan(rt_context *context, const rt_operation *operation) {
  if (operation->kind == RT_VALUE_BATCH) return plan_value_batch(context, operation);
  if (operation->kind == RT_EXECUTE) return rt_plan_executable(context, operation->executable);
  if (operation->kind == RT_GRAPH) return rt_plan_graph(context, operation->graph);
  if (operation->kind == RT_WAIT_EVENT && operation->event->shared) {
    rt_operation wait = rt_shared_event_wait(operation->event->shared);
    return rt_task_plan(context, &wait);
  }
  rt_task *task = new_task(context, operation);
  if (operation->kind == RT_RECORD) rt_event_expect(operation->event, task);
  if (operation->kind == RT_WAIT_EVENT) rt_event_follow(task, operation->event);
  return (rt_span){task, task};
}

// Waiting

static void drain(void) {
  if (STAILQ_EMPTY(&ready) || draining || rt_is_orphan()) return;
  draining = true;
  for (rt_task *task; (task = STAILQ_FIRST(&ready));) {
    STAILQ_REMOVE_HEAD(&ready, link);
    rt_task_start(task);
  }
  draining = false;
}

void rt_unlock(void) {
  drain();
  pthread_mutex_unlock(&rt_mutex);
}

static bool is_signalled(void *signal) {
  return atomic_load_explicit((atomic_bool *)signal, memory_order_acquire);
}

void rt_task_await(rt_task *marker) {
  marker->tells_host = true;
  rt_task_await_unseen(marker);
}

void rt_task_await_unseen(rt_task *marker) {
  if (marker->obstacles == 1) {
    rt_task_finish(marker);
  } else {
    device *backend = rt_backend(marker->context);
    atomic_bool signal = false;
    marker->signal = &signal;
    rt_task_release(marker);
    rt_unlock();
    if (!is_signalled(&signal)) backend->ops->wait(backend, is_signalled, &signal);
    rt_lock();
  }
  rt_output_flush();
  rt_pools_shrink();
}
