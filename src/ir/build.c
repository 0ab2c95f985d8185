#include "ir/build.h"

#include <assert.h>

ir_builder ir_builder_before(ir_program *program, ir_function *function, ir_instr *instr) {
  return (ir_builder){program, function, instr->block, instr, instr->place};
}

ir_builder ir_builder_after(ir_program *program, ir_function *function, ir_instr *instr) {
  return (ir_builder){program, function, instr->block, instr->next, instr->place};
}

ir_builder ir_builder_at_start(ir_program *program, ir_function *function, ir_block *block) {
  return (ir_builder){program, function, block, block->first, {0}};
}

ir_builder ir_builder_at_end(ir_program *program, ir_function *function, ir_block *block) {
  return (ir_builder){program, function, block, NULL, block->ending_place};
}

ir_operand ir_new_register(ir_program *program, ir_function *function, unsigned bits) {
  VEC_PUSH(&program->arena, &function->registers, (ir_register){.bits = (uint8_t)bits});
  return ir_reg(function->registers.count - 1);
}

ir_block *ir_new_block(ir_program *program, ir_function *function) {
  ir_block *block = ARENA_NEW(&program->arena, ir_block);
  block->index = function->blocks.count;
  block->ending = IR_EXIT;
  VEC_PUSH(&program->arena, &function->blocks, block);
  return block;
}

void ir_remove(ir_instr *instr) {
  ir_block *block = instr->block;
  *(instr->previous ? &instr->previous->next : &block->first) = instr->next;
  *(instr->next ? &instr->next->previous : &block->last) = instr->previous;
  instr->block = NULL;
}

void ir_move(ir_builder *b, ir_instr *instr) {
  assert(instr != b->before);
  if (instr->block) ir_remove(instr);
  instr->block = b->block;
  instr->next = b->before;
  instr->previous = b->before ? b->before->previous : b->block->last;
  *(instr->previous ? &instr->previous->next : &b->block->first) = instr;
  *(instr->next ? &instr->next->previous : &b->block->last) = instr;
}

ir_instr *ir_emit(ir_builder *b, const ir_form *form) {
  ir_instr *instr = ARENA_NEW(&b->program->arena, ir_instr);
  instr->form = *form;
  instr->dst = ARENA_ARRAY(&b->program->arena, ir_operand, form->dst_count + form->src_count);
  instr->src = instr->dst + form->dst_count;
  instr->place = b->place;
  ir_move(b, instr);
  return instr;
}

ir_operand ir_emit_value(ir_builder *b, ir_form form, unsigned bits, unsigned count,
                         const ir_operand *sources) {
  form.dst_count = 1;
  form.src_count = (uint16_t)count;
  ir_instr *instr = ir_emit(b, &form);
  for (unsigned i = 0; i < count; i++) instr->src[i] = sources[i];
  instr->dst[0] = ir_new_register(b->program, b->function, bits);
  return instr->dst[0];
}

ir_instr *ir_emit_move(ir_builder *b, ir_operand to, ir_operand from) {
  ir_form form = IR_FORM(MOV, ir_bits_type(b->function->registers.items[to.id].bits));
  form.dst_count = form.src_count = 1;
  ir_instr *instr = ir_emit(b, &form);
  instr->dst[0] = to;
  instr->src[0] = from;
  return instr;
}

ir_type ir_bits_type(unsigned bits) {
  switch (bits) {
  case 1: return IR_PRED;
  case 8: return IR_B8;
  case 16: return IR_B16;
  case 32: return IR_B32;
  default: return IR_B64;
  }
}

ir_type ir_integer_type(unsigned bits, bool is_signed) {
  switch (bits) {
  case 8: return is_signed ? IR_S8 : IR_U8;
  case 16: return is_signed ? IR_S16 : IR_U16;
  case 32: return is_signed ? IR_S32 : IR_U32;
  default: return is_signed ? IR_S64 : IR_U64;
  }
}

void ir_set_jump(ir_program *program, ir_block *block, ir_block *target) {
  block->ending = IR_JUMP;
  block->condition = (ir_operand){0};
  block->succs = (ir_blocks){0};
  VEC_PUSH(&program->arena, &block->succs, target);
}

void ir_set_branch(ir_program *program, ir_block *block, ir_operand condition, ir_block *if_true,
                   ir_block *if_false) {
  ir_set_jump(program, block, if_true);
  VEC_PUSH(&program->arena, &block->succs, if_false);
  block->ending = IR_BRANCH;
  block->condition = condition;
}

ir_block *ir_split_block(ir_program *program, ir_function *function, ir_block *block,
                         ir_instr *first) {
  ir_block *rest = ir_new_block(program, function);
  ir_builder b = ir_builder_at_end(program, function, rest);
  for (ir_instr *instr = first, *next = NULL; instr; instr = next) {
    next = instr->next;
    ir_move(&b, instr);
  }
  rest->ending = block->ending;
  rest->condition = block->condition;
  rest->ending_place = block->ending_place;
  rest->succs = block->succs;
  VEC_EACH (succ, &rest->succs) {
    VEC_EACH (pred, &(*succ)->preds) {
      if (*pred == block) *pred = rest;
    }
  }
  ir_set_jump(program, block, rest);
  block->ending_place = (ir_place){0};
  VEC_PUSH(&program->arena, &rest->preds, block);
  return rest;
}

void ir_find_preds(ir_program *program, ir_function *function) {
  VEC_EACH (block, &function->blocks) (*block)->preds.count = 0;
  VEC_EACH (block, &function->blocks) {
    VEC_EACH (succ, &(*block)->succs) VEC_PUSH(&program->arena, &(*succ)->preds, *block);
  }
}
