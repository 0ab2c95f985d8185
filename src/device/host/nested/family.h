// Dynamic parallelism: the work that one launch's threads submit. The launch is complete when its
// blocks have ended and all of that work is complete.
#pragma once

#include "base/map.h"
#include "device/host/launch.h"

// The streams that have fixed handles. Others are made by host_family_new_handle.
enum {
  HOST_STREAM_BLOCK = 0, // one for each block
  HOST_STREAM_LEGACY = 1,
  HOST_STREAM_THREAD = 2,
  HOST_STREAM_TAIL = 3,     // starts after everything else
  HOST_STREAM_DETACHED = 4, // "fire and forget": no order
};

// A thread of the launch.
typedef struct host_caller {
  host_launch *launch;
  uint32_t block[3], thread;
} host_caller;

// Exactly one of the two is used: `launch` if it has a kernel.
typedef struct host_child_work {
  device_launch launch;
  device_transfer transfer;
} host_child_work;

// Zeroed memory that lasts as long as the launch.
void *host_family_allocate(host_launch *launch, size_t bytes);

// Streams and events share their handles: both name the latest work that was put in them.
uint64_t host_family_new_handle(host_launch *launch);
bool host_family_is_handle(host_launch *launch, uint64_t handle);

// `work` is from host_family_allocate. False if too much is pending on the device.
bool host_family_add(const host_caller *caller, uint64_t stream, const host_child_work *work);
void host_family_record(const host_caller *caller, uint64_t event, uint64_t stream);
void host_family_await(const host_caller *caller, uint64_t stream, uint64_t event);

// The thread's last error.
uint32_t host_family_error(const host_caller *caller);
void host_family_set_error(const host_caller *caller, uint32_t error);

// The launch has a family, and its blocks have ended. Calls host_launch_complete in due course.
void host_family_blocks_ended(host_launch *launch);
