// Running PTX on a device and waiting for it. Whatever is not the point of a test aborts on
// failure.
#pragma once

#include <stdatomic.h>

#include "device/device.h"

// `threads` is as in device_options. The cpu device compiles every kernel and has no cache.
device *rig_open(const char *name, unsigned threads);
device *rig_open_monitored(const char *name, unsigned threads, const device_monitor *monitor);

typedef struct rig_module {
  device *device;
  ptx_module *source;
  device_module *loaded;
} rig_module;

rig_module rig_load(device *d, const char *ptx);
void rig_unload(rig_module *module);
device_kernel *rig_kernel(const rig_module *module, const char *name);

// Work in flight. A zeroed one is ready for use.
typedef struct rig_work {
  device_result result;
  _Atomic bool is_done;
} rig_work;

device_completion rig_completion(rig_work *work);
void rig_wait(device *d, rig_work *work);

// Dimensions that are 0 count as 1.
void rig_start(device *d, device_launch launch, rig_work *work);
device_result rig_run(device *d, device_launch launch);

// Device memory that the test can read and write too.
void *rig_allocate(device *d, size_t bytes);
void rig_release(device *d, void *memory, size_t bytes);
