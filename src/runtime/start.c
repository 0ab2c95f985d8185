#include "runtime/start.h"

#include <string.h>

#include "runtime/event.h"
#include "runtime/graph/executable.h"
#include "runtime/helpers.h"
#include "runtime/lock.h"
#include "runtime/module.h"
#include "runtime/observer.h"
#include "runtime/stream.h"
#include "runtime/trace.h"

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
  if (result->driver_error) return (CUresult)result->driver_error;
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

static void end_work(rt_task *task) {
  const rt_operation *operation = &task->operation;
  // Whichever work wrote the value, it comes first.
  if (operation->kind == RT_WAIT_VALUE) clock_merge(&task->past, task->context->past);
  if (operation->kind == RT_WAIT_VALUE && !value_passes(&operation->wait_value, task->word) &&
      task->context->sticky == CUDA_SUCCESS)
    rt_poll_later(task);
  else if (operation->kind != RT_CONDITIONAL || !rt_plan_body(task))
    rt_task_finish(task);
}

static bool is_traced(const rt_task *task) {
  rt_operation_kind kind = task->operation.kind;
  return rt_get_options()->trace_path && (kind == RT_LAUNCH || kind == RT_TRANSFER);
}

static void trace(const rt_task *task, const device_result *result) {
  device_span span = {.place = result->place ? result->place : task->backend->name,
                      .start = result->start ? result->start : task->time,
                      .end = result->end ? result->end : device_now()};
  rt_trace_operation(&task->operation, span);
}

static void device_done(void *argument, device_result *result) {
  rt_task *task = argument;
  rt_lock();
  if (is_traced(task) && task->context->sticky == CUDA_SUCCESS) trace(task, result);
  if (task->operation.kind == RT_RECORD) task->time = result->end;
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
  if (task->is_being_given)
    task->ended_meanwhile = true;
  else
    end_work(task);
  rt_unlock();
}

static bool is_timed(const rt_task *task) {
  const rt_operation *operation = &task->operation;
  return operation->kind == RT_RECORD ? !(operation->event->flags & CU_EVENT_DISABLE_TIMING)
                                      : is_traced(task);
}

// Gives the backend a launch, a transfer or, with neither, a mark.
static void give(rt_task *task, const device_launch *launch, const device_transfer *transfer) {
  if (rt_get_observer()) task->tag = rt_get_observer()->start(&task->past, task->caller);
  if (is_traced(task)) task->time = device_now();
  device *backend = task->backend;
  bool keeps_order = task->is_being_given = backend->ops->mark;
  device_order order = {task->links, task->link_count, .is_timed = is_timed(task)};
  device_completion completion = {device_done, task, task->tag, keeps_order ? &order : NULL};
  pthread_mutex_unlock(&rt_mutex);
  if (launch)
    backend->ops->launch(backend, launch, completion);
  else if (transfer)
    backend->ops->transfer(backend, transfer, completion);
  else
    backend->ops->mark(backend, completion);
  pthread_mutex_lock(&rt_mutex);
  if (!keeps_order) return; // and the task may be gone
  task->is_being_given = false;
  rt_operation_kind kind = task->operation.kind;
  if (task->ended_meanwhile) {
    task->ended_meanwhile = false;
    end_work(task);
  } else if (kind != RT_WAIT_VALUE && kind != RT_CONDITIONAL) {
    rt_task_was_given(task, order.ticket);
  }
}

static void start_reading(rt_task *task, uint64_t address, unsigned size) {
  device_transfer read = device_copy((uintptr_t)&task->word, address, size);
  task->word = 0;
  give(task, NULL, &read);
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
  give(task, &request, NULL);
}

void rt_task_start(rt_task *task) {
  rt_operation *operation = &task->operation;
  bool survives_faults = operation->kind == RT_ACTION ||
                         (operation->kind == RT_HOST_CALL && operation->host_call.callback);
  switch (task->context->sticky == CUDA_SUCCESS || survives_faults ? operation->kind : RT_NOTHING) {
  case RT_LAUNCH: start_launch(task); break;
  case RT_TRANSFER: {
    device_transfer transfer = operation->transfer;
    if (operation->data_size) transfer.from.address = (uintptr_t)task->data;
    give(task, NULL, &transfer);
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
  default:
    if (task->link_count ||
        (operation->kind == RT_RECORD && task->backend->ops->mark && is_timed(task)))
      give(task, NULL, NULL);
    else
      rt_task_finish(task);
  }
}
