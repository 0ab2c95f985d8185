// What can be known of a launch before it runs. A few of its warps are followed through the kernel
// without touching memory: whatever depends only on the parameters and the thread's place is
// computed, loops are skipped through by their trip counts, and the rest is left to chance.
#pragma once

#include "model/cost.h"

typedef struct model_metrics {
  model_launch launch; // without its parameters
  double code_size;    // instructions
  double bytes;        // of global memory that the launch touches

  // Of the average warp.
  double kinds[MODEL_KINDS]; // instructions
  // Those that a CPU does with vectors: their sources are not the same in all lanes, nor evenly
  // spaced integers. Of branches, those that may go both ways.
  double varying[MODEL_KINDS];
  double uses[MODEL_PIPES];
  double lines, sectors; // of global memory, counting repeats
  double stored_lines;
  double scattered;      // accesses whose lanes are neither side by side nor at one address
  double passes;         // over the banks of shared memory and the L1
  double far_updates;    // atomics on global memory, by lanes
  double waits, latency; // of the longest: trips to global memory one after another; other cycles
} model_metrics;

// The program is lowered, and is not changed.
model_metrics model_survey(const ir_program *program, const model_launch *launch);
