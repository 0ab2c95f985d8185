#include "ir/passes/integer.h"
#include "ir/passes/passes.h"

// The blocks that can be reached from `start`, with or against the edges, strictly below `top` in
// the dominator tree.
static bool *reach(arena *scratch, const ir_function *function, const ir_cfg *cfg, ir_block *start,
                   const ir_block *top, bool forward) {
  bool *seen = ARENA_ARRAY(scratch, bool, function->blocks.count);
  ir_blocks work = {0};
  VEC_PUSH(scratch, &work, start);
  while (work.count) {
    ir_block *block = work.items[--work.count];
    if (seen[block->index] || block == top || !ir_dominates(cfg, top, block)) continue;
    seen[block->index] = true;
    const ir_blocks *edges = forward ? &block->succs : &block->preds;
    VEC_EACH (next, edges) VEC_PUSH(scratch, &work, *next);
  }
  return seen;
}

// The ways into the largest cycle through the edge `from` -> `to` that avoids their dominator.
static ir_blocks find_entries(arena *scratch, const ir_function *function, const ir_cfg *cfg,
                              ir_block *from, ir_block *to) {
  const ir_block *top = ir_common_dominator(cfg, from, to);
  const bool *after = reach(scratch, function, cfg, to, top, true);
  const bool *before = reach(scratch, function, cfg, to, top, false);
  ir_blocks entries = {0};
  VEC_EACH (block, &function->blocks) {
    if (!after[(*block)->index] || !before[(*block)->index]) continue;
    bool is_entry = false;
    VEC_EACH (pred, &(*block)->preds) is_entry |= !after[(*pred)->index] || !before[(*pred)->index];
    if (is_entry) VEC_PUSH(scratch, &entries, *block);
  }
  return entries;
}

// Every edge to an entry now notes which one it meant, and goes to a new header that sends it
// there.
static void dispatch(ir_program *program, ir_function *function, const ir_blocks *entries) {
  ir_operand which = ir_new_register(program, function, 32);
  ir_block *header = ir_new_block(program, function), *test = header;
  for (uint32_t i = 0; i < entries->count; i++) {
    ir_block *entry = entries->items[i];
    VEC_EACH (pred, &entry->preds) {
      ir_block *note = ir_new_block(program, function);
      ir_builder b = ir_builder_at_end(program, function, note);
      ir_emit_move(&b, which, ir_imm(i));
      ir_set_jump(program, note, header);
      VEC_EACH (succ, &(*pred)->succs) {
        if (*succ == entry) *succ = note;
      }
    }
    if (i + 1 == entries->count) {
      ir_set_jump(program, test, entry);
      break;
    }
    ir_builder b = ir_builder_at_end(program, function, test);
    ir_block *next = ir_new_block(program, function);
    ir_set_branch(program, test, ir_compare(&b, IR_W_EQ, IR_U32, which, ir_imm(i)), entry, next);
    test = next;
  }
}

static void mend_first_cycle(arena *scratch, ir_program *program, ir_function *function,
                             const ir_cfg *cfg) {
  VEC_EACH (block, &function->blocks) {
    VEC_EACH (pred, &(*block)->preds) {
      if ((*pred)->index < (*block)->index || ir_dominates(cfg, *block, *pred)) continue;
      ir_blocks entries = find_entries(scratch, function, cfg, *pred, *block);
      dispatch(program, function, &entries);
      return;
    }
  }
}

void ir_make_reducible(ir_program *program, ir_function *function) {
  for (bool done = false; !done;) {
    arena scratch = {0};
    ir_cfg cfg = ir_order_blocks(&scratch, program, function);
    done = cfg.is_reducible;
    if (!done) mend_first_cycle(&scratch, program, function, &cfg);
    arena_free(&scratch);
  }
}
