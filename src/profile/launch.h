// A launch that is being profiled. Every block is counted; those that a few of the GPU's processors
// would get are also traced.
#pragma once

#include "model/pattern.h"
#include "profile/footprint.h"
#include "profile/trace.h"

enum { PROFILE_MOST_SAMPLES = 8, PROFILE_ATOMIC_SLOTS = 4096 };

// For one probe.
typedef union profile_counter {
  struct {
    uint64_t visits, lanes, divergences;
  };
  struct {
    uint64_t requests, lines, sectors, least_sectors, quarters; // of global memory
    uint64_t near_requests, passes, least_passes;               // of shared or constant memory
    uint64_t near_cycles, reads, reads_from_others;
    uint64_t updates, rounds, far_rounds;
  };
} profile_counter;

// What one thread of the host has counted.
typedef struct profile_tally {
  struct profile_tally *next;
  pthread_t thread;
  profile_footprint footprint;
  uint64_t *atomic_rounds; // by a hash of the address; NULL without atomics
  uint64_t weight, heaviest_warp;
  uint64_t longest_block, longest_warp; // in instructions
  model_patterns patterns;
  profile_counter counters[];
} profile_tally;

// The blocks of one processor, for some rounds of dealing.
typedef struct profile_sample {
  uint32_t processor;
  uint64_t first_round;
  profile_block_trace *blocks;
} profile_sample;

typedef struct profile_launch {
  profile_kernel *kernel;
  const model_gpu *gpu;
  uint64_t id;     // among all launches, from 1
  uint64_t number; // among its kernel's, from 0
  bool is_thorough;
  _Atomic bool has_faulted;
  model_occupancy shape;
  uint64_t waves;
  profile_sample samples[PROFILE_MOST_SAMPLES];
  uint32_t sample_count, sample_rounds, most_events; // the last for each warp
  pthread_mutex_t lock;
  profile_tally *tallies;
} profile_launch;

profile_launch *profile_launch_new(profile_kernel *kernel, const model_gpu *gpu,
                                   const model_launch *shape, uint64_t number);
void profile_launch_free(profile_launch *launch);

// The processor to which a block is dealt.
uint32_t profile_processor_of(const profile_launch *launch, uint64_t block);
// The traces for its warps, if the block is in a sample.
profile_warp_trace *profile_traces_of(profile_launch *launch, uint64_t block);
// The calling thread's.
profile_tally *profile_tally_of(profile_launch *launch);
// Adds them all into one, or gives NULL if no block has run.
const profile_tally *profile_merge_tallies(profile_launch *launch);

// listen.c, for the monitor.
void profile_start_block(ir_cta *cta);
void profile_end_block(ir_cta *cta);
void profile_drop_block(void *watcher);
void profile_listen(ir_event *event);

// finish.c: runs the models, and adds the launch to its kernel's record.
void profile_finish(profile_launch *launch);
