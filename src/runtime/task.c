#include "runtime/task.h"

#include <stdlib.h>
#include <string.h>

#include "runtime/event.h"
#include "runtime/graph/executable.h"
#include "runtime/helpers.h"
#include "runtime/lock.h"
#include "runtime/memory/pool.h"
#include "runtime/memory/shared_event.h"
#include "runtime/module.h"
#include "runtime/observer.h"
#include "runtime/stream.h"

static rt_task_queue ready = STAILQ_HEAD_INITIALIZER(ready);

// Whether this thread is inside `drain`. A device may complete work before the submitting call
// returns; what that makes ready is left to the loop, so a long chain does not nest.
static _Thread_local bool draining;

static vector_clock *host_past;

void rt_host_learn(vector_clock *past) {
  clock_merge(&host_past, past);
}

static rt_task *new_task(rt_context *context, const rt_operation *operation) {
  rt_task *task = rt_resize(NULL, 1, sizeof(rt_task) + operation->data_size);
  *task = (rt_task){.operation = *operation, .context = context, .obstacles = 1};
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

void rt_task_follow(rt_task *task, rt_task *earlier) {
  if (!earlier) return;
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

// Running

static CUresult status_of(const device_result *result) {
  static const CUresult of_fault[] = {
      [IR_FAULT_NONE] = CUDA_SUCCESS,
      [IR_FAULT_ADDRESS] = CUDA_ERROR_ILLEGAL_ADDRESS,
      [IR_FAULT_MISALIGNED] = CUDA_ERROR_MISALIGNED_ADDRESS,
      [IR_FAULT_STACK] = CUDA_ERROR_ILLEGAL_ADDRESS,
      [IR_FAULT_TRAP] = CUDA_ERROR_LAUNCH_FAILED,
      [IR_FAULT_ASSERT] = CUDA_ERROR_ASSERT,
      [IR_FAULT_INSTRUCTION] = CUDA_ERROR_ILLEGAL_INSTRUCTION,
      [IR_FAULT_DEADLOCK] = CUDA_ERROR_LAUNCH_FAILED,
  };
  return result->not_compiled ? CUDA_ERROR_LAUNCH_FAILED : of_fault[result->fault];
}

static bool value_passes(const rt_wait_value *wait, uint64_t word) {
  unsigned spare = 64 - 8 * wait->size;
  switch (wait->test) {
  case CU_STREAM_WAIT_VALUE_EQ: return word == wait->value;
  case CU_STREAM_WAIT_VALUE_AND: return (word & wait->value) != 0;
  case CU_STREAM_WAIT_VALUE_NOR: return ~(word | wait->value) << spare != 0;
  default: return (int64_t)((word - wait->value) << spare) >= 0; // cyclic "at least"
  }
}

static void device_done(void *argument, device_result *result) {
  rt_task *task = argument;
  rt_lock();
  if (task->tag) rt_get_observer()->finish(task->tag);
  task->tag = NULL;
  rt_output_keep(result->output, result->output_length, false);
  if (result->error_output)
    rt_output_keep(result->error_output, strlen(result->error_output), true);
  CUresult status = status_of(result);
  if (status != CUDA_SUCCESS && task->context->sticky == CUDA_SUCCESS) {
    task->context->sticky = status;
    // A failed assertion has said what it has to say.
    if (status != CUDA_ERROR_ASSERT) rt_fail(status, "%s", result->message.text);
  }
  const rt_operation *operation = &task->operation;
  // Whichever work wrote the value, it comes first.
  if (operation->kind == RT_WAIT_VALUE) clock_merge(&task->past, task->context->past);
  if (operation->kind == RT_WAIT_VALUE && !value_passes(&operation->wait_value, task->word))
    rt_poll_later(task);
  else if (operation->kind != RT_CONDITIONAL || !rt_plan_body(task))
    rt_task_finish(task);
  rt_unlock();
}

static device_completion begin_work(rt_task *task) {
  if (rt_get_observer()) task->tag = rt_get_observer()->start(&task->past, task->caller);
  return (device_completion){device_done, task, task->tag};
}

static void start_transfer(rt_task *task, const device_transfer *transfer) {
  device_completion completion = begin_work(task);
  device *backend = rt_backend(task->context);
  pthread_mutex_unlock(&rt_mutex);
  backend->ops->transfer(backend, transfer, completion);
  pthread_mutex_lock(&rt_mutex);
}

static void start_reading(rt_task *task, uint64_t address, unsigned size) {
  device_transfer read = {
      .to = {(uintptr_t)&task->word}, .from = {address}, .width = size, .height = 1, .depth = 1};
  task->word = 0;
  start_transfer(task, &read);
}

static void start_launch(rt_task *task) {
  const rt_launch *launch = &task->operation.launch;
  device_launch request = {.kernel = launch->function->code,
                           .dynamic_shared = launch->dynamic_shared,
                           .registers = launch->function->registers,
                           .cooperative = launch->cooperative,
                           .allows_misaligned = task->context->allows_misaligned,
                           .priority = launch->priority,
                           .params = task->data};
  memcpy(request.grid, launch->grid, sizeof request.grid);
  memcpy(request.block, launch->block, sizeof request.block);
  memcpy(request.cluster, launch->cluster, sizeof request.cluster);
  if (launch->function->declared->blocks_are_clusters)
    for (int i = 0; i < 3; i++) request.grid[i] *= MAX_OF(request.cluster[i], 1);
  device *backend = rt_backend(task->context);
  device_completion completion = begin_work(task);
  pthread_mutex_unlock(&rt_mutex);
  backend->ops->launch(backend, &request, completion);
  pthread_mutex_lock(&rt_mutex);
}

static void start(rt_task *task) {
  rt_operation *operation = &task->operation;
  bool survives_faults = operation->kind == RT_ACTION ||
                         (operation->kind == RT_HOST_CALL && operation->host_call.callback);
  switch (task->context->sticky == CUDA_SUCCESS || survives_faults ? operation->kind : RT_NOTHING) {
  case RT_LAUNCH: start_launch(task); break;
  case RT_TRANSFER: {
    device_transfer transfer = operation->transfer;
    if (operation->data_size) transfer.from.address = (uintptr_t)task->data;
    start_transfer(task, &transfer);
    break;
  }
  case RT_HOST_CALL:
    rt_host_learn(task->past);
    rt_call_host(task);
    break;
  case RT_WAIT_VALUE:
    start_reading(task, operation->wait_value.address, operation->wait_value.size);
    break;
  case RT_CONDITIONAL: start_reading(task, operation->conditional.handle, sizeof(uint32_t)); break;
  case RT_ACTION:
    if (operation->action.run(operation->action.argument))
      rt_task_finish(task);
    else
      rt_poll_later(task);
    break;
  default: rt_task_finish(task);
  }
}

static void drain(void) {
  if (STAILQ_EMPTY(&ready) || draining || rt_is_orphan()) return;
  draining = true;
  for (rt_task *task; (task = STAILQ_FIRST(&ready));) {
    STAILQ_REMOVE_HEAD(&ready, link);
    start(task);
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
