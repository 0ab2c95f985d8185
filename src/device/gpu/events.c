#include "device/gpu/events.h"

#include "device/device.h"

// At this distance from the base a float still resolves a tenth of a microsecond.
#define FARTHEST_MILLISECONDS 1000.0F

// Ties the GPU's clock to the host's. The lanes do not block the null stream, so that is idle.
static void set_base(gpu_events *events, const gpu_driver *cu) {
  events->base.is_timed = true;
  cu->cuEventCreate(&events->base.handle, CU_EVENT_DEFAULT);
  cu->cuEventRecord(events->base.handle, NULL);
  cu->cuEventSynchronize(events->base.handle);
  events->base_time = device_now();
}

gpu_event gpu_event_take(gpu_events *events, const gpu_driver *cu, bool is_timed) {
  gpu_event event = {.is_timed = is_timed};
  if (is_timed && !events->base.handle) set_base(events, cu);
  if (events->spare[is_timed].count)
    event.handle = events->spare[is_timed].items[--events->spare[is_timed].count];
  else
    cu->cuEventCreate(&event.handle, is_timed ? CU_EVENT_DEFAULT : CU_EVENT_DISABLE_TIMING);
  return event;
}

void gpu_event_give(gpu_events *events, gpu_event event) {
  if (event.handle) VEC_PUSH(&events->arena, &events->spare[event.is_timed], event.handle);
}

uint64_t gpu_event_finish(gpu_events *events, const gpu_driver *cu, gpu_event event) {
  float milliseconds = 0;
  bool is_known = cu->cuEventElapsedTime(&milliseconds, events->base.handle, event.handle) == 0;
  uint64_t time = events->base_time + (uint64_t)(int64_t)(1e6 * milliseconds);
  if (is_known && milliseconds > FARTHEST_MILLISECONDS) {
    gpu_event_give(events, events->base);
    events->base = event;
    events->base_time = time;
  } else {
    gpu_event_give(events, event);
  }
  return is_known ? time : device_now();
}

void gpu_events_forget(gpu_events *events) {
  arena_free(&events->arena);
  *events = (gpu_events){0};
}
