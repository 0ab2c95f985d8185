// A special register is read only by a plain mov of its own width.
#include "ir/lower/lower.h"

static bool is_plain_read(const ir_instr *instr, unsigned bits) {
  return instr->form.op == IR_OP_MOV && instr->form.dst_count == 1 && instr->form.src_count == 1 &&
         ir_types[instr->form.types[0]].bits == bits;
}

static void lower_source(ir_program *program, ir_function *function, ir_instr *instr,
                         ir_operand *source) {
  unsigned bits = ir_specials[source->id].bits;
  if (is_plain_read(instr, bits)) return;
  ir_builder b = ir_builder_before(program, function, instr);
  ir_operand copy = ir_new_register(program, function, bits);
  ir_emit_move(&b, copy, *source);
  *source = copy;
  // Old PTX reads %tid with mov.u16.
  unsigned wanted = ir_types[instr->form.types[0]].bits;
  if (instr->form.op != IR_OP_MOV || instr->form.src_count != 1 || wanted == bits || wanted < 8 ||
      bits < 8)
    return;
  *source = ir_new_register(program, function, wanted);
  ir_emit_resize(&b, *source, copy, false);
}

bool ir_lower_specials(ir_lowering *l, ir_function *function) {
  VEC_EACH (block, &function->blocks) {
    IR_EACH_INSTR (instr, *block) {
      for (unsigned i = 0; i < instr->form.src_count; i++)
        if (instr->src[i].kind == IR_SPECIAL)
          lower_source(l->program, function, instr, &instr->src[i]);
    }
  }
  return true;
}
