// The survey's walk of one warp through a kernel. walk.c follows its control flow, and survey.c
// counts what it meets.
#pragma once

#include "ir/analysis/cfg.h"
#include "ir/execute.h"

typedef struct model_value {
  bool is_known;
  uint64_t lanes[IR_WARP_SIZE];
} model_value;

typedef struct model_walk model_walk;

typedef struct model_walker {
  const ir_function *function; // in the order of `cfg`
  const ir_cfg *cfg;
  const ir_cta *cta;
  uint32_t param_bytes;
  uint32_t first_thread, lanes;
  // Before each instruction and, with NULL, each block's ending. `times` is for how many
  // executions this one stands.
  void (*visit)(void *context, const model_walk *walk, const ir_block *block, const ir_instr *instr,
                uint32_t lanes, double times);
  void *context;
} model_walker;

void model_walk_warp(const model_walker *walker);
// For an address, with its offset.
model_value model_walk_value(const model_walk *w, ir_operand x);
