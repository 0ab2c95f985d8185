// The executor's lanes, which are the driver's streams, and its marks, which are events.
#include "plan/run/executor.h"

#define QUEUE(lane, ...)                                                                           \
  ((lane)->has_failed = (lane)->has_failed || (!(lane)->executor->is_dry &&                        \
                                               !PLAN_CALL_DRIVER(&(lane)->executor->device,        \
                                                                 &(lane)->failure, __VA_ARGS__)))

bool plan_lane_open(plan_lane *lane, const plan_executor *x, diag *error) {
  *lane = (plan_lane){.executor = x};
  return PLAN_CALL_DRIVER(&x->device, error, cuStreamCreate, &lane->stream, CU_STREAM_NON_BLOCKING);
}

void plan_lane_close(plan_lane *lane) {
  if (lane->stream) lane->executor->device.cuStreamDestroy(lane->stream);
}

void plan_lane_enter(plan_lane *lane) {
  QUEUE(lane, cuCtxSetCurrent, lane->executor->device.context);
}

void plan_copy(plan_lane *lane, plan_address to, plan_address from, uint64_t bytes) {
  if (bytes) QUEUE(lane, cuMemcpyAsync, to, from, bytes, lane->stream);
}

void plan_clear(plan_lane *lane, plan_address at, uint64_t bytes) {
  if (bytes) QUEUE(lane, cuMemsetD8Async, at, 0, bytes, lane->stream);
}

void plan_launch(plan_lane *lane, CUfunction kernel, uint64_t blocks, uint32_t threads,
                 void **arguments) {
  if (blocks)
    QUEUE(lane, cuLaunchKernel, kernel, (unsigned)blocks, 1, 1, threads, 1, 1, 0, lane->stream,
          arguments, NULL);
}

// It waits even after a failure, since what was queued before may still use the caller's memory.
bool plan_finish(plan_lane *lane, diag *error) {
  bool is_done =
      PLAN_CALL_DRIVER(&lane->executor->device, error, cuStreamSynchronize, lane->stream);
  if (!lane->has_failed) return is_done;
  *error = lane->failure;
  lane->has_failed = false;
  return false;
}

bool plan_mark_open(plan_mark *mark, const plan_executor *x, bool is_timed, diag *error) {
  return PLAN_CALL_DRIVER(&x->device, error, cuEventCreate, &mark->event,
                          is_timed ? CU_EVENT_DEFAULT : CU_EVENT_DISABLE_TIMING);
}

void plan_mark_close(plan_mark *mark, const plan_executor *x) {
  if (mark->event) x->device.cuEventDestroy(mark->event);
}

void plan_set_mark(plan_lane *lane, plan_mark mark) {
  QUEUE(lane, cuEventRecord, mark.event, lane->stream);
}

void plan_await_mark(plan_lane *lane, plan_mark mark) {
  QUEUE(lane, cuStreamWaitEvent, lane->stream, mark.event, 0);
}

double plan_seconds_between(const plan_executor *x, plan_mark first, plan_mark second) {
  float milliseconds = 0;
  x->device.cuEventElapsedTime(&milliseconds, first.event, second.event);
  return 1e-3 * milliseconds;
}
