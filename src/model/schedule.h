// How a basic block runs on a GPU. ptxas moves loads up as far as their addresses, earlier stores
// and the supply of registers allow. So a block is a few *phases*: each waits for the loads of the
// one before, computes, and then sends its own accesses to global memory.
#pragma once

#include "model/cost.h"

typedef struct model_phase {
  float cycles[MODEL_PIPES]; // for which it keeps each pipe busy
  float latency;             // of a warp that has the processor to itself
  float shared_accesses;
  bool has_far_accesses;
  bool fetches; // from a texture or surface, whose addresses are not watched
} model_phase;

typedef struct model_step {
  const ir_instr *instr;
  model_cost cost;
  uint32_t phase;
  // ptxas makes one vector of neighbouring shared accesses. This is how many times wider than
  // written the access becomes, or 0 if it is now part of another.
  uint8_t widening;
} model_step;

typedef struct model_schedule {
  VEC(model_step) steps;   // one for each instruction, in order
  VEC(model_phase) phases; // at least one; all but the first start by waiting
  // This many blocks in a row wait for their loads together: it is a loop that ptxas unrolls, or a
  // short branch that becomes guarded instructions.
  uint32_t turns;
} model_schedule;

// For the blocks of one function.
typedef struct model_scheduler {
  arena *arena;
  const model_gpu *gpu;
  model_values values;
  uint32_t spare_registers; // for loads in flight
  struct model_moment *ready;
} model_scheduler;

model_scheduler model_scheduler_new(arena *a, const model_gpu *gpu, const ir_function *function,
                                    uint32_t registers);
model_schedule model_schedule_block(const model_scheduler *s, const ir_block *block);
