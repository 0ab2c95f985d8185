// A GPU's f32 arithmetic gives one NaN, 0x7fffffff, and the host's gives many. The difference only
// matters where the bits are seen, so results stay raw until then.
#include "device/cpu/compiler/emit.h"

// Arithmetic on floats, to which all NaNs are the same.
static bool is_arithmetic(const ir_form *form) {
  switch (form->op) {
  case IR_OP_ADD:
  case IR_OP_SUB:
  case IR_OP_MUL:
  case IR_OP_MAD:
  case IR_OP_FMA:
  case IR_OP_DIV:
  case IR_OP_RCP:
  case IR_OP_SQRT:
  case IR_OP_RSQRT:
  case IR_OP_ABS:
  case IR_OP_NEG:
  case IR_OP_MIN:
  case IR_OP_MAX:
  case IR_OP_EX2:
  case IR_OP_LG2:
  case IR_OP_SIN:
  case IR_OP_COS:
  case IR_OP_TANH:
  case IR_OP_SETP: return form->types[0] == IR_F32 || form->types[0] == IR_F64;
  case IR_OP_CVT:
    return form->types[1] == IR_F32 &&
           (ir_type_is_integer(form->types[0]) || (form->types[0] == IR_F32 && form->words[0]));
  default: return false;
  }
}

// How many of the first sources the instruction hands on unchanged.
static unsigned passes_on(const ir_instr *instr) {
  if (instr->form.op == IR_OP_PHI) return instr->form.src_count;
  return instr->form.op == IR_OP_SELP ? 2 : 0;
}

static bool set(bool *flag) {
  bool was_clear = !*flag;
  *flag = true;
  return was_clear;
}

static bool *find_seen(emitter *e) {
  const ir_function *function = e->fn->function;
  bool *seen = ARENA_ARRAY(&e->m->arena, bool, function->registers.count);
  VEC_EACH (result, &function->results) {
    if (result->kind == IR_REG) seen[result->id] = true;
  }
  for (bool changed = true; changed;) {
    changed = false;
    IR_EACH_IN_FUNCTION (instr, function) {
      if (is_arithmetic(&instr->form) || (passes_on(instr) && !seen[instr->dst[0].id])) continue;
      for (unsigned i = 0; i < instr->form.src_count; i++) {
        if (instr->src[i].kind != IR_REG) continue;
        changed |= set(&seen[instr->src[i].id]);
        e->registers[instr->src[i].id].bits_are_read |= instr->form.op != IR_OP_PHI;
      }
    }
  }
  return seen;
}

static bool tolerates_cleaning(const emitter *e, ir_operand source) {
  if (source.kind == IR_REG) return e->registers[source.id].has_raw_nan;
  return source.kind == IR_IMM && (source.value & INT32_MAX) <= 0x7f800000;
}

void emit_find_raw_nans(emitter *e) {
  const ir_function *function = e->fn->function;
  const bool *seen = find_seen(e);
  IR_EACH_IN_FUNCTION (instr, function) {
    if (instr->form.dst_count != 1 || instr->dst[0].kind != IR_REG) continue;
    emit_register *r = &e->registers[instr->dst[0].id];
    r->has_raw_nan = r->is_float && ir_register_bits(function, instr->dst[0]) == 32 &&
                     (passes_on(instr) || is_arithmetic(&instr->form));
  }
  // A choice whose bits are seen, and that may be a NaN from memory, gets clean values instead.
  for (bool changed = true; changed;) {
    changed = false;
    IR_EACH_IN_FUNCTION (instr, function) {
      for (unsigned i = 0; i < passes_on(instr); i++) {
        bool *is_raw = &e->registers[instr->dst[0].id].has_raw_nan;
        if (!*is_raw || !seen[instr->dst[0].id] || tolerates_cleaning(e, instr->src[i])) continue;
        *is_raw = false;
        changed = true;
      }
    }
  }
}
