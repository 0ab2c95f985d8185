#include "device/host/polls.h"

#include "ir/opcode.h"

static bool polls_directly(const ir_instr *instr) {
  if (instr->form.op == IR_OP_CALL) return false;
  if (instr->form.op == IR_OP_MOV && instr->src[0].kind == IR_SPECIAL)
    return ir_specials[instr->src[0].id].variation == IR_VARIES_WITH_TIME;
  // Programs also wait with a plain load and a fence, or with a load that skips a GPU's L1 cache.
  const ir_form *form = &instr->form;
  if (form->op == IR_OP_MEMBAR || form->op == IR_OP_FENCE) return true;
  if (form->op == IR_OP_LD && (ir_has(form, IR_W_CG) || ir_has(form, IR_W_CV))) return true;
  return ir_effects(form) & IR_POLLS;
}

static bool any_instr_polls(const ir_function *function) {
  VEC_EACH (block, &function->blocks) {
    IR_EACH_INSTR (instr, *block) {
      if (polls_directly(instr)) return true;
    }
  }
  return false;
}

static bool calls_poller(const host_polls *polls, const ir_function *function) {
  VEC_EACH (block, &function->blocks) {
    IR_EACH_INSTR (instr, *block) {
      if (instr->form.op == IR_OP_CALL && polls->by_symbol[instr->src[0].id]) return true;
    }
  }
  return false;
}

host_polls host_find_polls(arena *a, const ir_program *program) {
  host_polls polls = {ARENA_ARRAY(a, bool, program->module->symbols.count)};
  bool changed = false;
  VEC_EACH (function, &program->functions)
    changed |= polls.by_symbol[(*function)->symbol] = any_instr_polls(*function);
  while (changed) {
    changed = false;
    for (uint32_t i = program->functions.count; i-- > 0;) {
      const ir_function *function = program->functions.items[i];
      if (polls.by_symbol[function->symbol] || !calls_poller(&polls, function)) continue;
      changed = polls.by_symbol[function->symbol] = true;
    }
  }
  return polls;
}

bool host_block_polls(const host_polls *polls, const ir_block *block) {
  IR_EACH_INSTR (instr, block) {
    if (instr->form.op == IR_OP_CALL ? polls->by_symbol[instr->src[0].id] : polls_directly(instr))
      return true;
  }
  return false;
}

// Whatever the order of the blocks, one that is in a loop lies between the ends of a backward edge.
static bool polls_in_loop(const host_polls *polls, const ir_function *function) {
  uint32_t lowest_target = UINT32_MAX;
  for (uint32_t i = function->blocks.count; i-- > 0;) {
    const ir_block *block = function->blocks.items[i];
    VEC_EACH (succ, &block->succs) {
      if ((*succ)->index < lowest_target) lowest_target = (*succ)->index;
    }
    if (lowest_target <= i && host_block_polls(polls, block)) return true;
  }
  return false;
}

bool host_program_may_wait(const ir_program *program) {
  arena a = {0};
  host_polls polls = host_find_polls(&a, program);
  bool may_wait = false;
  VEC_EACH (function, &program->functions) may_wait |= polls_in_loop(&polls, *function);
  arena_free(&a);
  return may_wait;
}
