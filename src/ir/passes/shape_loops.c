#include "ir/passes/integer.h"
#include "ir/passes/passes.h"

// Sends the header's back edges, or else its other edges, through one new block.
static void funnel(ir_program *program, ir_function *function, ir_block *header, bool back_edges) {
  ir_block *funnel = ir_new_block(program, function);
  ir_set_jump(program, funnel, header);
  VEC_EACH (pred, &header->preds) {
    if (((*pred)->index >= header->index) != back_edges) continue;
    VEC_EACH (succ, &(*pred)->succs) {
      if (*succ == header) *succ = funnel;
    }
  }
}

// A back edge from inside an inner loop, too, needs a block of its own to be last in the order.
static bool has_proper_latch(const ir_cfg *cfg, const ir_loop *loop, const ir_block *header) {
  unsigned count = 0;
  VEC_EACH (pred, &header->preds) count += ir_loop_contains(loop, *pred);
  return count == 1 && cfg->loop_of[loop->last] == loop;
}

static void unify_returns(ir_program *program, ir_function *function) {
  ir_block *only = ir_new_block(program, function);
  VEC_EACH (block, &function->blocks) {
    if ((*block)->ending == IR_RETURN) ir_set_jump(program, *block, only);
  }
  only->ending = IR_RETURN;
}

// Also cuts what follows a trap, so that failure paths do not seem to rejoin the others.
static void tidy_ending(ir_program *program, ir_block *block) {
  if (block->ending == IR_BRANCH && block->succs.items[0] == block->succs.items[1])
    ir_set_jump(program, block, block->succs.items[0]);
  IR_EACH_INSTR (instr, block) {
    if (instr->form.op != IR_OP_TRAP) continue;
    while (instr->next) ir_remove(instr->next);
    block->ending = IR_EXIT;
    block->condition = (ir_operand){0};
    block->succs.count = 0;
    break;
  }
}

void ir_shape_loops(ir_program *program, ir_function *function) {
  VEC_EACH (block, &function->blocks) tidy_ending(program, *block);
  unify_returns(program, function);
  arena scratch = {0};
  ir_cfg cfg = ir_order_blocks(&scratch, program, function);
  VEC_EACH (loop, &cfg.loops) {
    ir_block *header = function->blocks.items[(*loop)->first];
    if (!has_proper_latch(&cfg, *loop, header)) funnel(program, function, header, true);
    funnel(program, function, header, false);
  }
  arena_free(&scratch);
}
