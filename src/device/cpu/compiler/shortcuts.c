// Whole-kernel properties that allow simpler code.
#include "device/cpu/compiler/plan.h"

#include "ir/opcode.h"

bool cpu_is_flushed_by_host(const ir_form *form) {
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
  case IR_OP_SETP: return form->types[0] == IR_F32;
  default: return false;
  }
}

static bool has_float_type(const ir_form *form) {
  for (unsigned i = 0; i < IR_MAX_TYPES && form->types[i]; i++)
    if (ir_types[form->types[i]].kind == IR_KIND_FLOAT) return true;
  return false;
}

static bool tolerates_flushing(const ir_instr *instr) {
  const ir_form *form = &instr->form;
  ir_op op = form->op;
  if (op == IR_OP_CALL || op == IR_OP_TRAP || op == IR_OP_BRKPT) return false;
  if (ir_is_simple_access(instr) || op == IR_OP_MOV || op == IR_OP_SELP || op == IR_OP_COPYSIGN)
    return true;
  // Whatever else calls its meaning may raise a fault without a signal.
  if (!has_float_type(form))
    return op == IR_OP_PHI || ir_is_pure(instr) ||
           (ir_effects(form) & (IR_BLOCK_SYNC | IR_WARP_SYNC));
  bool is_f32 = form->types[0] == IR_F32 || (op == IR_OP_CVT && ir_type_is_integer(form->types[0]));
  if (op == IR_OP_CVT && is_f32 && ir_type_is_integer(form->types[1])) return true;
  return is_f32 && (!form->types[1] || form->types[1] == IR_F32) && ir_has(form, IR_W_FTZ) &&
         !IR_WHICH(form, IR_W_RZ, IR_W_RM, IR_W_RP);
}

bool cpu_can_flush_always(const cpu_plan *plan) {
  bool gains = false;
  IR_EACH_IN_FUNCTION (instr, plan->program->functions.items[0]) {
    if (!tolerates_flushing(instr)) return false;
    gains |= cpu_is_flushed_by_host(&instr->form);
  }
  return gains && !plan->uses_fibres;
}

// Such rows race where they update memory in place. On a GPU they run side by side, all read the
// old value and all write the same new one; running them one after another would apply the update
// for each.
bool cpu_rows_repeat(const ir_program *program) {
  IR_EACH_IN_FUNCTION (instr, program->functions.items[0]) {
    if (instr->form.src_count && instr->src[0].kind == IR_SPECIAL) {
      ir_special special = instr->src[0].id;
      if (special != IR_SR_TID_X && ir_specials[special].variation != IR_VARIES_BY_BLOCK)
        return false;
    } else if (ir_is_simple_access(instr)) {
      if (ir_is_ordered(&instr->form)) return false;
    } else if (instr->form.op != IR_OP_PHI && !ir_is_pure(instr)) {
      return false;
    }
  }
  return true;
}
