// An indexed branch becomes a binary search. An index past the list, which PTX leaves undefined,
// takes the last target.
#include "ir/lower/lower.h"

static bool is_one_target(ir_block *const *targets, uint32_t first, uint32_t end) {
  for (uint32_t i = first + 1; i < end; i++)
    if (targets[i] != targets[first]) return false;
  return true;
}

static void emit_search(ir_builder b, ir_operand index, ir_block *const *targets, uint32_t first,
                        uint32_t end) {
  uint32_t middle = first + (end - first) / 2, bounds[] = {first, middle, end};
  ir_block *halves[2];
  for (unsigned i = 0; i < 2; i++) {
    halves[i] = targets[bounds[i]];
    if (is_one_target(targets, bounds[i], bounds[i + 1])) continue;
    halves[i] = ir_new_block(b.program, b.function);
    halves[i]->ending_place = b.place;
    emit_search(ir_builder_at_end(b.program, b.function, halves[i]), index, targets, bounds[i],
                bounds[i + 1]);
  }
  ir_operand is_low = IR_VALUE(&b, IR_FORM(SETP, IR_U32, IR_W_LT), 1, index, ir_imm(middle));
  ir_set_branch(b.program, b.block, is_low, halves[0], halves[1]);
}

bool ir_lower_switches(ir_lowering *l, ir_function *function) {
  for (uint32_t i = 0; i < function->blocks.count; i++) {
    ir_block *block = function->blocks.items[i];
    if (block->ending != IR_SWITCH) continue;
    ir_blocks targets = block->succs;
    if (is_one_target(targets.items, 0, targets.count))
      ir_set_jump(l->program, block, targets.items[0]);
    else
      emit_search(ir_builder_at_end(l->program, function, block), block->condition, targets.items,
                  0, targets.count);
  }
  return true;
}
