// A stock of the driver's events, and the times at which they happened. One thread at a time.
#pragma once

#include "base/vec.h"
#include "device/gpu/driver.h"

typedef struct gpu_event {
  CUevent handle; // NULL for no event
  bool is_timed;
} gpu_event;

// Zeroed, it is empty.
typedef struct gpu_events {
  arena arena;
  VEC(CUevent) spare[2]; // by `is_timed`
  // The driver only tells the time between two events, and that as a float. So times are counted
  // from a recent event.
  gpu_event base;
  uint64_t base_time;
} gpu_events;

gpu_event gpu_event_take(gpu_events *events, const gpu_driver *cu, bool is_timed);
void gpu_event_give(gpu_events *events, gpu_event event);
// Gives back a timed event that has happened, and returns when it did, as device_now counts.
uint64_t gpu_event_finish(gpu_events *events, const gpu_driver *cu, gpu_event event);
// For when their context is gone.
void gpu_events_forget(gpu_events *events);
