// In an instruction with no state space, `[x]` is the generic address of x. For a shared or local
// variable that differs from the address in its own space, which is what a name stands for later.
#include "ir/lower/lower.h"

static bool names_a_space(const ir_form *form) {
  return ir_has(form, IR_W_SHARED) || ir_has(form, IR_W_SHARED_CLUSTER) || ir_has(form, IR_W_LOCAL);
}

static void lower_address(ir_program *program, ir_function *function, ir_instr *instr,
                          ir_operand *address) {
  const ir_variable *variable = ir_named_variable(program, function, *address);
  if (!variable || (variable->space != IR_SPACE_SHARED && variable->space != IR_SPACE_LOCAL))
    return;
  ir_word space = variable->space == IR_SPACE_SHARED ? IR_W_SHARED : IR_W_LOCAL;
  ir_builder b = ir_builder_before(program, function, instr);
  address->is_address = false;
  *address = IR_VALUE(&b, IR_FORM(CVTA, IR_U64, space), 64, *address);
  address->is_address = true;
}

bool ir_lower_generic_names(ir_lowering *l, ir_function *function) {
  VEC_EACH (block, &function->blocks) {
    IR_EACH_INSTR (instr, *block) {
      for (unsigned i = 0; i < instr->form.src_count; i++)
        if (instr->src[i].is_address && !names_a_space(&instr->form))
          lower_address(l->program, function, instr, &instr->src[i]);
    }
  }
  return true;
}
