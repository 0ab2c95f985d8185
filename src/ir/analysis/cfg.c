#include "ir/analysis/cfg.h"

#include <assert.h>

#include "ir/build.h"

enum { UNREACHED = UINT32_MAX };

unsigned ir_pred_index(const ir_block *to, const ir_block *from) {
  unsigned index = 0;
  while (index < to->preds.count && to->preds.items[index] != from) index++;
  assert(index < to->preds.count);
  return index;
}

void ir_remove_pred(ir_block *block, unsigned index) {
  unsigned last = --block->preds.count;
  block->preds.items[index] = block->preds.items[last];
  for (ir_instr *phi = block->first; phi && phi->form.op == IR_OP_PHI; phi = phi->next) {
    phi->src[index] = phi->src[last];
    phi->form.src_count--;
  }
}

// The unseen successor that is latest in the present order. Visiting it first keeps that order
// where it is already a valid one.
static ir_block *next_to_visit(const ir_block *block, const bool *seen) {
  ir_block *latest = NULL;
  VEC_EACH (succ, &block->succs) {
    if (!seen[(*succ)->index] && (!latest || (*succ)->index > latest->index)) latest = *succ;
  }
  return latest;
}

static void renumber(ir_function *function) {
  for (uint32_t i = 0; i < function->blocks.count; i++) function->blocks.items[i]->index = i;
}

static void sort_in_reverse_postorder(arena *scratch, ir_function *function) {
  ir_blocks *blocks = &function->blocks;
  bool *seen = ARENA_ARRAY(scratch, bool, blocks->count);
  ir_block **stack = ARENA_ARRAY(scratch, ir_block *, blocks->count);
  ir_block **finished = ARENA_ARRAY(scratch, ir_block *, blocks->count);
  uint32_t depth = 1, count = 0;
  stack[0] = blocks->items[0];
  seen[0] = true;
  while (depth) {
    ir_block *next = next_to_visit(stack[depth - 1], seen);
    if (next) {
      seen[next->index] = true;
      stack[depth++] = next;
    } else {
      finished[count++] = stack[--depth];
    }
  }
  VEC_EACH (block, blocks) (*block)->index = UNREACHED;
  blocks->count = count;
  for (uint32_t i = 0; i < count; i++) blocks->items[i] = finished[count - 1 - i];
  renumber(function);
}

static void forget_unreached_preds(ir_function *function) {
  VEC_EACH (block, &function->blocks) {
    for (unsigned i = (*block)->preds.count; i-- > 0;)
      if ((*block)->preds.items[i]->index == UNREACHED) ir_remove_pred(*block, i);
  }
}

ir_block *ir_common_dominator(const ir_cfg *cfg, ir_block *a, ir_block *b) {
  while (a != b) {
    if (a->index > b->index)
      a = cfg->idom[a->index];
    else
      b = cfg->idom[b->index];
  }
  return a;
}

bool ir_dominates(const ir_cfg *cfg, const ir_block *a, const ir_block *b) {
  while (b->index > a->index) b = cfg->idom[b->index];
  return a == b;
}

// Cooper, Harvey and Kennedy's iteration.
static void find_dominators(arena *scratch, const ir_function *function, ir_cfg *cfg) {
  cfg->idom = ARENA_ARRAY(scratch, ir_block *, function->blocks.count);
  for (bool changed = true; changed;) {
    changed = false;
    for (uint32_t i = 1; i < function->blocks.count; i++) {
      ir_block *idom = NULL;
      VEC_EACH (pred, &function->blocks.items[i]->preds) {
        if ((*pred)->index && !cfg->idom[(*pred)->index]) continue;
        idom = idom ? ir_common_dominator(cfg, idom, *pred) : *pred;
      }
      changed |= cfg->idom[i] != idom;
      cfg->idom[i] = idom;
    }
  }
}

static bool is_reducible(const ir_function *function, const ir_cfg *cfg) {
  VEC_EACH (block, &function->blocks) {
    VEC_EACH (succ, &(*block)->succs) {
      if ((*succ)->index <= (*block)->index && !ir_dominates(cfg, *succ, *block)) return false;
    }
  }
  return true;
}

// Outer headers come first, so an inner loop overwrites its blocks' `loop_of`.
static void find_loop(arena *scratch, ir_cfg *cfg, ir_block *header) {
  ir_blocks work = {0};
  VEC_EACH (pred, &header->preds) {
    if ((*pred)->index >= header->index) VEC_PUSH(scratch, &work, *pred);
  }
  if (!work.count) return;
  ir_loop *loop = ARENA_NEW(scratch, ir_loop);
  *loop = (ir_loop){cfg->loop_of[header->index], cfg->loops.count, header->index, header->index};
  VEC_PUSH(scratch, &cfg->loops, loop);
  cfg->loop_of[header->index] = loop;
  while (work.count) {
    ir_block *block = work.items[--work.count];
    if (cfg->loop_of[block->index] == loop) continue;
    cfg->loop_of[block->index] = loop;
    if (block->index > loop->last) loop->last = block->index;
    VEC_EACH (pred, &block->preds) VEC_PUSH(scratch, &work, *pred);
  }
}

static ir_cfg analyse(arena *scratch, const ir_function *function) {
  ir_cfg cfg = {.loop_of = ARENA_ARRAY(scratch, ir_loop *, function->blocks.count)};
  find_dominators(scratch, function, &cfg);
  cfg.is_reducible = is_reducible(function, &cfg);
  if (cfg.is_reducible) {
    VEC_EACH (block, &function->blocks) find_loop(scratch, &cfg, *block);
  }
  return cfg;
}

// Appends the blocks of `loop`, with each inner loop whole at the place of its header.
static void gather_loop(const ir_function *function, const ir_cfg *cfg, const ir_loop *loop,
                        ir_blocks *order) {
  uint32_t last = loop ? loop->last : function->blocks.count - 1;
  for (uint32_t i = loop ? loop->first : 0; i <= last; i++) {
    const ir_loop *inner = cfg->loop_of[i];
    if (inner == loop)
      order->items[order->count++] = function->blocks.items[i];
    else if (inner && inner->first == i && inner->parent == loop)
      gather_loop(function, cfg, inner, order);
  }
}

ir_cfg ir_order_blocks(arena *scratch, ir_program *program, ir_function *function) {
  renumber(function);
  sort_in_reverse_postorder(scratch, function);
  if (function->is_ssa)
    forget_unreached_preds(function);
  else
    ir_find_preds(program, function);
  ir_cfg cfg = analyse(scratch, function);
  if (!cfg.loops.count) return cfg;

  ir_blocks order = {.items = ARENA_ARRAY(scratch, ir_block *, function->blocks.count)};
  gather_loop(function, &cfg, NULL, &order);
  assert(order.count == function->blocks.count);
  for (uint32_t i = 0; i < order.count; i++) function->blocks.items[i] = order.items[i];
  renumber(function);
  return analyse(scratch, function);
}
