// Running the blocks of a launch on the scheduler's workers.
#pragma once

#include "device/host/launch.h"

// How many blocks one of an H100's processors holds, registers apart.
unsigned host_blocks_per_sm(uint32_t threads, uint64_t shared_end);

// Divides the grid, which is otherwise ready.
void host_dispatch_start(host_launch *launch, bool is_cooperative);
// Gives back the slots of blocks that a failure has left waiting.
void host_dispatch_end(host_launch *launch);

// As in host_job_ops.
host_progress host_dispatch_work(host_job *job, host_visit *visit);
bool host_dispatch_has_work(host_job *job);
