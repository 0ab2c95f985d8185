#include "ir/analysis/frontier.h"

#include "ir/analysis/cfg.h"

ir_frontiers ir_frontiers_new(arena *scratch, const ir_function *function) {
  uint32_t count = function->blocks.count;
  ir_frontiers frontiers = {ARENA_ARRAY(scratch, bool, count), ARENA_ARRAY(scratch, bitset, count),
                            ARENA_ARRAY(scratch, bool, count), bitset_new(scratch, count)};
  for (uint32_t i = 0; i < count; i++) frontiers.waiting[i] = bitset_new(scratch, count);
  return frontiers;
}

// Lanes leave `block` for `count` targets. The earliest place with lanes is looked at next, and the
// other places are in its frontier. Returns whether the frontier of a block already passed grew.
static bool pass_on(ir_frontiers *f, const ir_block *block, ir_block *const *targets,
                    unsigned count) {
  bitset_copy(f->scratch, f->waiting[block->index]);
  for (unsigned i = 0; i < count; i++)
    if (!ir_is_bare_exit(targets[i])) bitset_add(f->scratch, targets[i]->index);
  bool grew_behind = false;
  for (int next = bitset_next(f->scratch, 0); next != BITSET_END;
       next = bitset_next(f->scratch, 0)) {
    bitset_remove(f->scratch, (uint32_t)next);
    bool grew = bitset_merge(f->waiting[next], f->scratch);
    if ((uint32_t)next > block->index) break;
    grew_behind |= grew; // and if no lane takes the back edge, the next place is looked at
  }
  return grew_behind;
}

static bool leave_block(ir_frontiers *f, const ir_block *block) {
  bool again = pass_on(f, block, NULL, 0); // the block itself may turn out to have no lanes
  if (f->divergent[block->index])
    again |= pass_on(f, block, block->succs.items, block->succs.count);
  VEC_EACH (succ, &block->succs) {
    if (!f->divergent[block->index]) again |= pass_on(f, block, succ, 1);
    if (bitset_has(f->waiting[block->index], (*succ)->index)) f->is_join[(*succ)->index] = true;
  }
  return again;
}

void ir_frontiers_update(ir_frontiers *frontiers, const ir_function *function) {
  for (bool again = true; again;) {
    again = false;
    VEC_EACH (block, &function->blocks) again |= leave_block(frontiers, *block);
  }
}
