// PTX lets ld, st and cvt use registers wider than their types.
#include "ir/opcode.h"
#include "ir/passes/integer.h"
#include "ir/passes/passes.h"

static bool is_too_wide(const ir_function *function, ir_operand operand, ir_type type) {
  unsigned bits = ir_type_bits(type);
  return operand.kind == IR_REG && !operand.is_address && bits >= 8 && is_power_of_two(bits) &&
         ir_register_bits(function, operand) > bits;
}

static void fit(ir_program *program, ir_function *function, ir_instr *instr) {
  ir_builder before = ir_builder_before(program, function, instr);
  ir_builder after = ir_builder_after(program, function, instr);
  for (unsigned i = 0; i < instr->form.src_count; i++) {
    ir_type type = ir_src_type(&instr->form, i);
    if (!is_too_wide(function, instr->src[i], type)) continue;
    instr->src[i] = ir_resize(&before, instr->src[i], ir_register_bits(function, instr->src[i]),
                              ir_type_bits(type), false);
  }
  for (unsigned i = 0; i < instr->form.dst_count; i++) {
    ir_type type = ir_dst_type(&instr->form, i);
    ir_operand wide = instr->dst[i];
    if (!is_too_wide(function, wide, type)) continue;
    instr->dst[i] = ir_new_register(program, function, ir_type_bits(type));
    ir_emit_move(&after, wide,
                 ir_resize(&after, instr->dst[i], ir_type_bits(type),
                           ir_register_bits(function, wide), ir_type_is_signed(type)));
  }
}

void ir_fit_widths(ir_program *program, ir_function *function) {
  IR_EACH_IN_FUNCTION (instr, function) {
    ir_op op = instr->form.op;
    if (op == IR_OP_LD || op == IR_OP_ST || op == IR_OP_CVT || ir_is_plain(instr, IR_OP_MOV))
      fit(program, function, instr);
  }
}
