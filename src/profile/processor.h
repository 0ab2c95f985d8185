// One of the GPU's processors, simulated on the traces of the blocks that it would get. As many
// blocks as fit are resident. Their warps compete for the pipes, meet at barriers, and wait for
// loads, whose latency depends on whether the L1 has the data. That in turn decides the order in
// which the L1 sees accesses.
#pragma once

#include "profile/trace.h"

typedef struct profile_site_times {
  double outcomes[MODEL_OUTCOMES]; // sectors read
  double cycles;                   // for which warps waited for it
} profile_site_times;

// What the simulations of a launch share. They add to the fields after `far_chances`.
typedef struct profile_simulation {
  const profile_kernel *kernel;
  const model_gpu *gpu;
  model_occupancy shape;
  const double *far_chances; // by site: that a sector new to this L1 must come from device memory
  profile_site_times *sites;
  double *node_cycles; // that warps spent in each, apart from waiting for loads
  double distances[MODEL_BUCKETS];
  double missed_lines, missed_sectors;
  double warp_cycles, memory_cycles; // all that warps lived; and waited for device memory
} profile_simulation;

// Returns the cycles from the first block's start to the last one's end.
double profile_simulate(profile_simulation *s, const profile_block_trace *blocks, uint32_t count);
