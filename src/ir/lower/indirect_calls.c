// A call through a pointer becomes a chain of comparisons, each guarding a direct call, so that
// devices and the inliner see only direct calls. Any other pointer traps.
#include <string.h>

#include "ir/lower/lower.h"

static bool is_candidate(const ir_function *callee, const ir_instr *call) {
  return callee->is_address_taken && callee->params.count + 1 == call->form.src_count &&
         callee->results.count == call->form.dst_count;
}

static void emit_direct_call(ir_builder *b, const ir_instr *call, uint32_t callee) {
  ir_instr *direct = ir_emit(b, &call->form);
  memcpy(direct->dst, call->dst, call->form.dst_count * sizeof *call->dst);
  memcpy(direct->src, call->src, call->form.src_count * sizeof *call->src);
  direct->src[0] = (ir_operand){.kind = IR_SYMBOL, .id = callee};
}

static ir_builder new_block(ir_program *program, ir_function *function, ir_place place) {
  ir_block *block = ir_new_block(program, function);
  block->ending_place = place;
  return ir_builder_at_end(program, function, block);
}

static void expand(ir_program *program, ir_function *function, ir_instr *call) {
  ir_block *block = call->block, *rest = ir_split_block(program, function, block, call->next);
  ir_remove(call);
  block->ending_place = call->place;
  ir_builder b = ir_builder_at_end(program, function, block);
  if (call->guard.kind != IR_NONE) {
    b = new_block(program, function, call->place);
    ir_set_branch(program, block, call->guard, call->guard_negated ? rest : b.block,
                  call->guard_negated ? b.block : rest);
  }
  ir_type type = ir_bits_type(ir_register_bits(function, call->src[0]));
  VEC_EACH (callee, &program->functions) {
    if (!is_candidate(*callee, call)) continue;
    ir_operand address = ir_imm((int64_t)ir_function_address((*callee)->symbol));
    ir_operand is_it = IR_VALUE(&b, IR_FORM(SETP, type, IR_W_EQ), 1, call->src[0], address);
    ir_builder match = new_block(program, function, call->place);
    ir_builder other = new_block(program, function, call->place);
    ir_set_branch(program, b.block, is_it, match.block, other.block);
    emit_direct_call(&match, call, (*callee)->symbol);
    ir_set_jump(program, match.block, rest);
    b = other;
  }
  ir_emit(&b, &IR_FORM(TRAP, IR_NO_TYPE));
  ir_set_jump(program, b.block, rest); // keeps `rest` reachable where there is no candidate
}

bool ir_lower_indirect_calls(ir_lowering *l, ir_function *function) {
  for (uint32_t i = 0; i < function->blocks.count; i++) {
    ir_instr *instr = function->blocks.items[i]->first;
    while (instr && (instr->form.op != IR_OP_CALL || instr->src[0].kind == IR_SYMBOL))
      instr = instr->next;
    if (instr) expand(l->program, function, instr);
  }
  return true;
}
