#include "ptx/counters/inline.h"

#include "ir/analysis/values.h"
#include "ir/build.h"

enum { MOST_DEPTH = 4 };

typedef struct copier {
  ir_program *program;
  ir_function *caller;
  const ir_function *callee;
  const ir_instr *call;
  uint32_t first_register, first_variable; // the caller's, for the callee's 0
} copier;

// The call's operand for one of the callee's parameters or results, or NULL.
static const ir_operand *passed_as(const copier *c, ir_operand x) {
  for (uint32_t i = 0; x.kind == IR_VARIABLE && i < c->callee->params.count; i++)
    if (c->callee->params.items[i].id == x.id) return &c->call->src[1 + i];
  for (uint32_t i = 0; x.kind == IR_VARIABLE && i < c->callee->results.count; i++)
    if (c->callee->results.items[i].id == x.id) return &c->call->dst[i];
  return NULL;
}

static bool is_whole_access(const ir_instr *instr, unsigned index) {
  bool is_scalar = instr->form.dst_count + instr->form.src_count == 2;
  return index == 0 && !instr->src[0].value && is_scalar &&
         (instr->form.op == IR_OP_LD || instr->form.op == IR_OP_ST);
}

static bool all_are(ir_operand_kind kind, const ir_operand *operands, unsigned count) {
  for (unsigned i = 0; i < count; i++)
    if (operands[i].kind != kind) return false;
  return true;
}

static bool can_copy(const copier *c) {
  const ir_function *callee = c->callee;
  const ir_form *form = &c->call->form;
  if (callee == c->caller || form->src_count != 1 + callee->params.count ||
      form->dst_count != callee->results.count || !all_are(IR_REG, c->call->dst, form->dst_count) ||
      !all_are(IR_REG, c->call->src + 1, callee->params.count) ||
      !all_are(IR_VARIABLE, callee->params.items, callee->params.count) ||
      !all_are(IR_VARIABLE, callee->results.items, callee->results.count))
    return false;
  IR_EACH_IN_FUNCTION (instr, callee) {
    for (unsigned i = 0; i < instr->form.src_count; i++)
      if (passed_as(c, instr->src[i]) && !is_whole_access(instr, i)) return false;
  }
  return true;
}

static ir_operand renamed(const copier *c, ir_operand x) {
  if (x.kind == IR_REG) x.id += c->first_register;
  if (x.kind == IR_VARIABLE) x.id += c->first_variable;
  return x;
}

// An ld or st may be of fewer bits than its register has.
static ir_instr *copy_passing(const copier *c, ir_builder *b, const ir_instr *access) {
  const ir_operand *passed = passed_as(c, access->src[0]);
  bool is_load = access->form.op == IR_OP_LD;
  ir_operand to = is_load ? renamed(c, access->dst[0]) : *passed;
  ir_operand from = is_load ? *passed : renamed(c, access->src[1]);
  unsigned bits = ir_register_bits(c->caller, to), type = access->form.types[0];
  if (from.kind != IR_REG ||
      (bits == ir_type_bits(type) && bits == ir_register_bits(c->caller, from)))
    return ir_emit_move(b, to, from);
  ir_form form = IR_FORM(CVT, ir_integer_type(bits, ir_type_is_signed(type)));
  form.types[1] = ir_integer_type(ir_type_bits(type), ir_type_is_signed(type));
  form.dst_count = form.src_count = 1;
  ir_instr *instr = ir_emit(b, &form);
  instr->dst[0] = to;
  instr->src[0] = from;
  return instr;
}

static void copy_instr(const copier *c, ir_builder *b, const ir_instr *instr) {
  bool passes = instr->form.src_count && passed_as(c, instr->src[0]);
  ir_instr *copy = passes ? copy_passing(c, b, instr) : ir_emit(b, &instr->form);
  for (unsigned i = 0; !passes && i < instr->form.dst_count; i++)
    copy->dst[i] = renamed(c, instr->dst[i]);
  for (unsigned i = 0; !passes && i < instr->form.src_count; i++)
    copy->src[i] = renamed(c, instr->src[i]);
  copy->guard = renamed(c, instr->guard);
  copy->guard_negated = instr->guard_negated;
}

static void copy_body(const copier *c, ir_builder *b, const ir_block *block) {
  IR_EACH_INSTR (instr, block) copy_instr(c, b, instr);
}

// Returns the copy of the entry.
static ir_block *copy_blocks(const copier *c, ir_block *after) {
  uint32_t first = c->caller->blocks.count;
  for (uint32_t i = 0; i < c->callee->blocks.count; i++) ir_new_block(c->program, c->caller);
  VEC_EACH (block, &c->callee->blocks) {
    ir_block *copy = c->caller->blocks.items[first + (*block)->index];
    ir_builder b = ir_builder_at_end(c->program, c->caller, copy);
    b.place = c->call->place;
    copy_body(c, &b, *block);
    copy->ending = (*block)->ending;
    copy->condition = renamed(c, (*block)->condition);
    VEC_EACH (succ, &(*block)->succs)
      VEC_PUSH(&c->program->arena, &copy->succs, c->caller->blocks.items[first + (*succ)->index]);
    if (copy->ending == IR_RETURN) ir_set_jump(c->program, copy, after);
  }
  return c->caller->blocks.items[first];
}

static bool inline_call(ir_program *program, ir_function *function, ir_instr *call) {
  copier c = {program,
              function,
              ir_find_function(program, call->src[0].id),
              call,
              function->registers.count,
              function->variables.count};
  if (!c.callee || !can_copy(&c)) return false;
  VEC_EACH (r, &c.callee->registers) ir_new_register(program, function, r->bits);
  bool has_own_variables =
      c.callee->variables.count > c.callee->params.count + c.callee->results.count;
  for (uint32_t i = 0; has_own_variables && i < c.callee->variables.count; i++)
    VEC_PUSH(&program->arena, &function->variables, c.callee->variables.items[i]);
  const ir_block *entry = c.callee->blocks.items[0];
  if (call->guard.kind == IR_NONE && entry->ending == IR_RETURN) {
    ir_builder b = ir_builder_before(program, function, call);
    copy_body(&c, &b, entry);
  } else {
    ir_block *block = call->block, *after = ir_split_block(program, function, block, call->next);
    ir_block *body = copy_blocks(&c, after);
    if (call->guard.kind == IR_NONE)
      ir_set_jump(program, block, body);
    else
      ir_set_branch(program, block, call->guard, call->guard_negated ? after : body,
                    call->guard_negated ? body : after);
  }
  ir_remove(call);
  return true;
}

void ptx_inline_calls(ir_program *program, ir_function *function, const bool *is_wanted) {
  bool has_changed = true;
  for (unsigned depth = 0; has_changed && depth < MOST_DEPTH; depth++) {
    has_changed = false;
    arena scratch = {0};
    VEC(ir_instr *) calls = {0};
    IR_EACH_IN_FUNCTION (instr, function) {
      if (instr->form.op == IR_OP_CALL && instr->src[0].kind == IR_SYMBOL &&
          is_wanted[instr->src[0].id])
        VEC_PUSH(&scratch, &calls, instr);
    }
    VEC_EACH (call, &calls) has_changed |= inline_call(program, function, *call);
    arena_free(&scratch);
  }
}
