// Debug builds put a label before most instructions, and every ending starts a block that nothing
// may reach. What remains after this is the graph that the author meant, in the written order.
#include "ptx/body.h"

// Counts the edges into each block from blocks that the entry reaches. The entry has one.
static uint32_t *count_entries(arena *scratch, const ir_function *function) {
  uint32_t *entries = ARENA_ARRAY(scratch, uint32_t, function->blocks.count);
  ir_blocks pending = {0};
  entries[0] = 1;
  VEC_PUSH(scratch, &pending, function->blocks.items[0]);
  while (pending.count) {
    const ir_block *block = pending.items[--pending.count];
    VEC_EACH (succ, &block->succs) {
      if (entries[(*succ)->index]++ == 0) VEC_PUSH(scratch, &pending, *succ);
    }
  }
  return entries;
}

static void absorb(ir_program *program, ir_function *function, ir_block *block, ir_block *next) {
  ir_builder b = ir_builder_at_end(program, function, block);
  IR_EACH_INSTR (instr, next) ir_move(&b, instr);
  block->ending = next->ending;
  block->condition = next->condition;
  block->ending_place = next->ending_place;
  block->succs = next->succs;
}

void ptx_tidy_blocks(ir_program *program, ir_function *function) {
  arena scratch = {0};
  const uint32_t *entries = count_entries(&scratch, function);
  ir_block **blocks = function->blocks.items;
  uint32_t kept = 1;
  for (uint32_t i = 1; i < function->blocks.count; i++) {
    ir_block *previous = blocks[kept - 1], *block = blocks[i];
    if (entries[i] == 1 && previous->ending == IR_JUMP && previous->succs.items[0] == block) {
      absorb(program, function, previous, block);
    } else if (entries[i]) {
      block->index = kept;
      blocks[kept++] = block;
    }
  }
  function->blocks.count = kept;
  arena_free(&scratch);
}
