// A kernel launch, from its submission to its completion.
#pragma once

#include "device/host/fault.h"
#include "device/host/module.h"
#include "device/host/residents.h"
#include "device/host/share.h"
#include "device/host/text.h"

typedef struct host_family host_family;

// What is scheduled is a unit: a cluster, or a block where there are none.
typedef struct host_launch {
  host_job job;
  ir_grid grid;
  host_device *host;
  device_kernel *kernel;
  const host_code *_Atomic code; // for the units that start from now on
  _Atomic bool keeps_code;       // even if it is outdated
  uint32_t asked_stack_bytes;    // of the engine
  const device_monitor *monitor; // or NULL
  void *tag;                     // for the monitor
  uint64_t seed;                 // of the order of blocks and warps; 0 for the usual order
  uint32_t shared_end;
  uint32_t units[3]; // the grid's size in units
  uint32_t unit_blocks;
  bool is_ordered; // units may wait for each other, so they start one by one and in order
  _Atomic bool has_failed;
  device_completion completion;

  pthread_mutex_t result_lock;
  device_result *failure;      // the first, of this launch or of a child
  host_family *_Atomic family; // NULL unless its threads have used the CUDA runtime
  host_text output, error_output;

  uint32_t grid_workspace[2]; // of cooperative groups: its size, and the barrier
  host_residents residents;
  host_share share;
  host_range ranges[]; // one for each seat, and then the parameters
} host_launch;

// As in device_ops.
void host_launch_submit(device *d, const device_launch *request, device_completion completion);

// The code for a unit that is about to start. It may have to be compiled first.
const host_code *host_launch_code(host_launch *launch);

// Stops the launch. Only the first failure is reported. `cta` is NULL when out of memory.
void host_launch_fail(host_launch *launch, const ir_cta *cta, host_fault fault);
// Takes over the output of a child's work, and its failure.
void host_launch_adopt(host_launch *launch, device_result *result);
// Reports the result and frees the launch.
void host_launch_complete(host_launch *launch);
// Adds `text` to `output` or `error_output`, and frees it.
void host_launch_print(host_launch *launch, host_text *stream, host_text *text);

static inline host_launch *host_launch_of(const ir_cta *cta) {
  return (host_launch *)((char *)cta->grid - offsetof(host_launch, grid));
}
