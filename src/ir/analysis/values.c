#include "ir/analysis/values.h"

#include "ir/opcode.h"

ir_defs ir_find_defs(arena *scratch, const ir_function *function) {
  uint32_t count = function->registers.count;
  ir_defs defs = {ARENA_ARRAY(scratch, ir_instr *, count), count};
  IR_EACH_IN_FUNCTION (instr, function) {
    for (unsigned i = 0; i < instr->form.dst_count; i++)
      if (instr->dst[i].kind == IR_REG) defs.of[instr->dst[i].id] = instr;
  }
  return defs;
}

static void count_use(uint32_t *uses, ir_operand operand) {
  if (operand.kind == IR_REG) uses[operand.id]++;
}

uint32_t *ir_count_uses(arena *scratch, const ir_function *function) {
  uint32_t *uses = ARENA_ARRAY(scratch, uint32_t, function->registers.count);
  IR_EACH_IN_FUNCTION (instr, function) {
    for (unsigned i = 0; i < instr->form.src_count; i++) count_use(uses, instr->src[i]);
  }
  VEC_EACH (block, &function->blocks) count_use(uses, (*block)->condition);
  VEC_EACH (result, &function->results) count_use(uses, *result);
  return uses;
}

unsigned ir_source_bits(const ir_instr *instr, unsigned index) {
  const ir_form *form = &instr->form;
  unsigned bits = ir_type_bits(form->types[0]);
  if (instr->src[index].is_address) return 64;
  switch (form->op) {
  case IR_OP_CALL: return 32;
  case IR_OP_PHI: return bits;
  case IR_OP_MOV:
    return IR_WHICH(form, IR_W_V2, IR_W_V4) && form->dst_count == form->src_count
               ? bits
               : bits / form->src_count;
  default: return MIN_OF(ir_type_bits(ir_src_type(form, index)), 64U);
  }
}

bool ir_has_only(const ir_form *form, const ir_word *words) {
  for (unsigned i = 0; i < IR_MAX_WORDS && form->words[i]; i++) {
    const ir_word *word = words;
    while (*word && *word != form->words[i]) word++;
    if (!*word) return false;
  }
  return true;
}

bool ir_is_plain(const ir_instr *instr, ir_op op) {
  const ir_form *form = &instr->form;
  if (form->op != op || form->dst_count != 1 || form->negated) return false;
  bool is_integer = ir_type_is_integer(form->types[0]);
  switch (op) {
  case IR_OP_MUL: return is_integer && form->words[0] == IR_W_LO && !form->words[1];
  case IR_OP_CVT: return is_integer && ir_type_is_integer(form->types[1]) && !form->words[0];
  case IR_OP_MOV: return form->src_count == 1;
  case IR_OP_SELP:
  case IR_OP_AND:
  case IR_OP_OR:
  case IR_OP_XOR:
  case IR_OP_NOT: return true;
  default: return is_integer && !form->words[0];
  }
}

ir_instr *ir_match(const ir_defs *defs, ir_operand operand, ir_op op) {
  ir_instr *def = ir_def_of(defs, operand);
  return def && ir_is_plain(def, op) ? def : NULL;
}

ir_reach ir_reach_of(const ir_form *form) {
  for (unsigned i = 0; i < IR_MAX_WORDS; i++) {
    switch (form->words[i]) {
    case IR_W_GLOBAL: return IR_REACH_GLOBAL;
    case IR_W_CONST:
    case IR_W_PARAM: return IR_REACH_CONSTANT;
    case IR_W_SHARED: return IR_REACH_SHARED;
    case IR_W_LOCAL: return IR_REACH_LOCAL;
    case IR_W_SHARED_CLUSTER: return IR_REACH_CLUSTER;
    default: break;
    }
  }
  return IR_REACH_GENERIC;
}

bool ir_is_simple_access(const ir_instr *instr) {
  const ir_form *form = &instr->form;
  return (form->op == IR_OP_LD || form->op == IR_OP_ST) && ir_type_bits(form->types[0]) <= 64 &&
         ir_reach_of(form) != IR_REACH_CLUSTER;
}

unsigned ir_element_count(const ir_instr *access) {
  const ir_form *form = &access->form;
  if (form->op == IR_OP_LD) return form->dst_count;
  return form->src_count - 1U - ir_has(form, IR_W_L2_CACHE_HINT);
}

bool ir_is_ordered(const ir_form *form) {
  return ir_has(form, IR_W_VOLATILE) || ir_has(form, IR_W_RELAXED) || ir_has(form, IR_W_ACQUIRE) ||
         ir_has(form, IR_W_RELEASE) || ir_has(form, IR_W_MMIO);
}

bool ir_is_removable(const ir_instr *instr) {
  if (instr->form.op == IR_OP_PHI) return true;
  if (instr->form.op == IR_OP_CALL || instr->form.op == IR_OP_PREFETCH) return false;
  if (instr->form.op == IR_OP_LD) return !ir_is_ordered(&instr->form);
  return !(ir_effects(&instr->form) & (IR_WRITES | IR_POLLS | IR_WARP_SYNC | IR_BLOCK_SYNC));
}

bool ir_is_pure(const ir_instr *instr) {
  const ir_form *form = &instr->form;
  if (form->op == IR_OP_PHI || form->op == IR_OP_CALL || form->op == IR_OP_PREFETCH) return false;
  if (form->src_count && instr->src[0].kind == IR_SPECIAL)
    return ir_specials[instr->src[0].id].variation != IR_VARIES_WITH_TIME;
  if (form->op == IR_OP_CVTA) return true;
  if (form->op == IR_OP_LD) return ir_reach_of(form) == IR_REACH_CONSTANT;
  return ir_effects(form) == 0;
}
