// A device whose kernels run on the host's processors, with an engine to run each block.
#pragma once

#include "device/host/heap.h"
#include "device/host/scheduler.h"
#include "device/host/slot.h"

// What belongs to the thread in one of the scheduler's seats.
typedef struct host_seat {
  host_slot *slot; // kept from launch to launch, so that its memory stays in this core's caches
} host_seat;

typedef struct host_device {
  device base;
  const host_engine *engine;
  device_options options; // with its own copies of the strings
  host_memory *memory;
  host_heap heap;
  host_slots slots;
  host_scheduler *scheduler;
  _Atomic uint64_t stack_limit, printf_limit;
  _Atomic uint64_t child_limit; // only kept, to be asked for
  _Atomic uint64_t launch_count;
  _Atomic unsigned pending_children;
  _Atomic uint64_t mapped_bytes; // of virtual memory
  _Atomic bool has_bare_memory;  // as in host_request
  host_seat seats[];
} host_device;

device *host_open(const char *name, const host_engine *engine, const device_options *options,
                  diag *error);

static inline host_device *host_of(device *d) {
  return (host_device *)d;
}
