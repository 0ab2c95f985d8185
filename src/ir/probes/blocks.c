// Probes of basic blocks, from which a listener can tell every thread's path.
#include "ir/opcode.h"
#include "ir/probes/prober.h"

static bool is_stop(const ir_program *program, const ir_instr *instr) {
  if (instr->form.op == IR_OP_CALL) return ir_find_function(program, instr->src[0].id);
  return ir_effects(&instr->form) & IR_BLOCK_SYNC;
}

void ir_split_at_stops(ir_program *program, ir_function *function) {
  for (uint32_t i = 0; i < function->blocks.count; i++) {
    IR_EACH_INSTR (instr, function->blocks.items[i]) {
      if (!is_stop(program, instr)) continue;
      ir_split_block(program, function, instr->block, instr->next);
      break; // the rest is a new block at the end
    }
  }
}

void ir_probe_block_end(ir_prober *p, ir_block *block) {
  if (ir_is_bare_exit(block)) return;
  ir_builder b = ir_builder_at_end(p->program, p->function, block);
  if (block->last && is_stop(p->program, block->last))
    b = ir_builder_before(p->program, p->function, block->last);
  ir_emit_probe(&b, (ir_site){IR_AT_BLOCK, .mark_count = block->ending == IR_BRANCH},
                &(ir_probe_operands){.marks = {block->condition}});
}
