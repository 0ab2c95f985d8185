// Block order, dominators and loops. Any change to an edge outdates them.
#pragma once

#include "ir/ir.h"

// A natural loop: the blocks with indices `first` (its header) to `last`.
typedef struct ir_loop {
  struct ir_loop *parent;
  uint32_t index; // in ir_cfg.loops
  uint32_t first, last;
} ir_loop;

typedef struct ir_cfg {
  ir_block **idom;      // by block index; NULL for the entry
  ir_loop **loop_of;    // by block index: the innermost loop, or NULL
  VEC(ir_loop *) loops; // outer before inner
  bool is_reducible;    // if not, there are no `loops`
} ir_cfg;

// Drops unreachable blocks and puts the rest in priority order: each block after its predecessors,
// back edges aside, and each loop's blocks together. The result lives in `scratch`.
ir_cfg ir_order_blocks(arena *scratch, ir_program *program, ir_function *function);

bool ir_dominates(const ir_cfg *cfg, const ir_block *a, const ir_block *b);
ir_block *ir_common_dominator(const ir_cfg *cfg, ir_block *a, ir_block *b);

// A NULL loop stands for the whole function.
static inline bool ir_loop_contains(const ir_loop *loop, const ir_block *block) {
  return !loop || (block->index >= loop->first && block->index <= loop->last);
}

static inline bool ir_is_header(const ir_cfg *cfg, const ir_block *block) {
  const ir_loop *loop = cfg->loop_of[block->index];
  return loop && loop->first == block->index;
}

// A block that does nothing but exit. Lanes that branch to one are gone at once.
static inline bool ir_is_bare_exit(const ir_block *block) {
  return !block->first && block->ending == IR_EXIT && block->index != 0;
}

// The position of `from` among the predecessors of `to`.
unsigned ir_pred_index(const ir_block *to, const ir_block *from);
// Forgets one predecessor, with its source in each phi.
void ir_remove_pred(ir_block *block, unsigned index);
