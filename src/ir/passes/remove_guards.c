#include "ir/passes/integer.h"
#include "ir/passes/passes.h"

// Computes into new registers, and selects between those and the old values.
static void select_results(ir_program *program, ir_function *function, ir_instr *instr) {
  ir_builder before = ir_builder_before(program, function, instr);
  ir_builder after = ir_builder_after(program, function, instr);
  ir_operand guard = IR_VALUE(&before, IR_FORM(MOV, IR_PRED), 1, instr->guard);
  for (unsigned i = 0; i < instr->form.dst_count; i++) {
    ir_operand old = instr->dst[i];
    if (old.kind != IR_REG) continue;
    unsigned bits = ir_register_bits(function, old);
    ir_operand fresh = instr->dst[i] = ir_new_register(program, function, bits);
    ir_emit_move(&after, old,
                 instr->guard_negated ? ir_select(&after, bits, guard, old, fresh)
                                      : ir_select(&after, bits, guard, fresh, old));
  }
  instr->guard = (ir_operand){0};
}

static bool writes(const ir_instr *instr, ir_operand reg) {
  for (unsigned i = 0; i < instr->form.dst_count; i++)
    if (ir_same_operand(instr->dst[i], reg)) return true;
  return false;
}

// Branches around `first` and the instructions after it that have the same guard.
static void branch_around(ir_program *program, ir_function *function, ir_instr *first) {
  ir_operand guard = first->guard;
  bool negated = first->guard_negated;
  ir_instr *end = first;
  for (bool changed = false;
       end && !changed && ir_same_operand(end->guard, guard) && end->guard_negated == negated;
       end = end->next) {
    changed = writes(end, guard);
    end->guard = (ir_operand){0};
  }
  ir_block *block = first->block;
  ir_block *guarded = ir_split_block(program, function, block, first);
  ir_block *rest = ir_split_block(program, function, guarded, end);
  block->ending_place = first->place;
  ir_set_branch(program, block, guard, negated ? rest : guarded, negated ? guarded : rest);
}

void ir_remove_guards(ir_program *program, ir_function *function) {
  for (uint32_t i = 0; i < function->blocks.count; i++) {
    IR_EACH_INSTR (instr, function->blocks.items[i]) {
      if (instr->guard.kind == IR_NONE) continue;
      if (instr->form.op == IR_OP_LD || !ir_is_pure(instr)) {
        branch_around(program, function, instr);
        break; // the rest is a new block at the end
      }
      select_results(program, function, instr);
    }
  }
}
