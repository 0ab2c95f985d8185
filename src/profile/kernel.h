// What the profiler keeps of a kernel's code. It lasts as long as the process, and only `record`
// ever changes.
#pragma once

#include <pthread.h>

#include "ir/analysis/cfg.h"
#include "ir/probe.h"
#include "model/schedule.h"
#include "profile/record.h"

#define PROFILE_NO_NODE UINT32_MAX

// A node's instructions of one kind on one line.
typedef struct profile_part {
  uint32_t row, count;
  model_kind kind;
  float cycles;
} profile_part;

// A basic block. They are numbered through all the functions, and in priority order within each.
typedef struct profile_node {
  uint32_t instructions;
  VEC(profile_part) parts;
  uint32_t ending_row;
  bool branches, calls, returns, ends_in_barrier;
  bool waits_for_block; // at its barrier
  // It is in a loop that only waits for another thread, of which one turn is counted.
  bool spins;

  uint32_t post_dominator; // the immediate one; PROFILE_NO_NODE for the function's end
  uint32_t last_pred;      // of a loop's header, the loop's end
  uint32_t awaits_from;    // lanes from here up to this node may yet join those at it

  const model_phase *phases;
  uint32_t phase_count, turns;
  bool has_far_accesses;
  float cycles[MODEL_PIPES], shared_accesses;
  float flops, double_flops, matrix_flops; // of a lane
  uint32_t weight;                         // about the cycles that it takes a warp
} profile_node;

typedef enum profile_deed { PROFILE_LOAD, PROFILE_STORE, PROFILE_UPDATE } profile_deed;

// A probe.
typedef struct profile_site {
  bool is_node, is_ignored, spins;
  uint32_t node;
  // Of an access.
  uint32_t row, phase;
  profile_deed deed;
  ir_reach reach;
  ir_extent extent;
  uint32_t bytes, rows;
  bool skips_l1;
  bool is_awaited;  // its result is used
  bool is_combined; // its address is the same in all lanes, so ptxas makes one update for the warp
  bool only_counts; // it adds 1, which shared memory does for all lanes at once
  bool is_float;
  bool is_retried; // in shared memory it is a loop of compare-and-swaps
} profile_site;

typedef struct profile_kernel {
  arena arena;
  VEC(profile_node) nodes;
  profile_site *sites;
  uint32_t site_count;
  profile_places places; // of the rows
  bool has_atomics;
  pthread_mutex_t lock;   // for the record
  profile_record *record; // or NULL
} profile_kernel;

// The program has the probes of IR_PROBE_BLOCKS and IR_PROBE_ACCESSES. The record is left NULL.
profile_kernel *profile_describe(const ir_program *program, const model_gpu *gpu,
                                 uint32_t registers);

// flow.c: fills in what follows from a function's graph. `node_of` is by block index, with
// PROFILE_NO_NODE for a bare exit.
void profile_find_flow(profile_node *nodes, const ir_function *function, const ir_cfg *cfg,
                       const uint32_t *node_of);
