// Frames have fixed sizes, so a function that uses alloca gets a fixed area in its frame, and a
// register for how much of it is taken. Running past the area traps.
#include "base/bits.h"
#include "ir/lower/lower.h"

enum { AREA_BYTES = 4096, DEFAULT_ALIGNMENT = 8 };

typedef struct area {
  ir_operand top, end; // local addresses, in 64-bit registers
} area;

static area make_area(ir_program *program, ir_function *function) {
  ir_variable variable = {"alloca", IR_SPACE_LOCAL, .size = AREA_BYTES, .alignment = 16};
  VEC_PUSH(&program->arena, &function->variables, variable);
  ir_builder b = ir_builder_at_start(program, function, function->blocks.items[0]);
  ir_operand start = {.kind = IR_VARIABLE, .id = function->variables.count - 1};
  ir_operand top = IR_VALUE(&b, IR_FORM(MOV, IR_B64), 64, start);
  return (area){top, IR_VALUE(&b, IR_FORM(ADD, IR_U64), 64, top, ir_imm(AREA_BYTES))};
}

static ir_operand widened(ir_builder *b, ir_operand value) {
  if (value.kind != IR_REG) return value;
  ir_operand wide = ir_new_register(b->program, b->function, 64);
  ir_emit_resize(b, wide, value, false);
  return wide;
}

static void lower_alloca(ir_builder *b, const ir_instr *instr, area a) {
  bool has_alignment = instr->form.src_count > 1 && is_power_of_two((uint64_t)instr->src[1].value);
  uint64_t slack = (has_alignment ? (uint64_t)instr->src[1].value : DEFAULT_ALIGNMENT) - 1;
  ir_operand raised = IR_VALUE(b, IR_FORM(ADD, IR_U64), 64, a.top, ir_imm((int64_t)slack));
  ir_operand start = IR_VALUE(b, IR_FORM(AND, IR_B64), 64, raised, ir_imm((int64_t)~slack));
  ir_operand size =
      IR_VALUE(b, IR_FORM(MIN, IR_U64), 64, widened(b, instr->src[0]), ir_imm(AREA_BYTES + 1));
  ir_copy_guard(IR_ASSIGN(b, IR_FORM(ADD, IR_U64), a.top, start, size), instr);
  ir_operand overflows = IR_VALUE(b, IR_FORM(SETP, IR_U64, IR_W_GT), 1, a.top, a.end);
  ir_emit(b, &IR_FORM(TRAP, IR_NO_TYPE))->guard = overflows;
  if (instr->dst[0].kind == IR_REG)
    ir_copy_guard(ir_emit_resize(b, instr->dst[0], start, false), instr);
}

static void lower_instruction(ir_builder *b, ir_instr *instr, area a) {
  if (instr->form.op == IR_OP_ALLOCA)
    lower_alloca(b, instr, a);
  else if (instr->form.op == IR_OP_STACKRESTORE)
    ir_copy_guard(ir_emit_move(b, a.top, widened(b, instr->src[0])), instr);
  else if (instr->dst[0].kind == IR_REG)
    ir_copy_guard(ir_emit_resize(b, instr->dst[0], a.top, false), instr);
  ir_remove(instr);
}

bool ir_lower_allocas(ir_lowering *l, ir_function *function) {
  area a = {0};
  VEC_EACH (block, &function->blocks) {
    IR_EACH_INSTR (instr, *block) {
      ir_op op = instr->form.op;
      if (op != IR_OP_ALLOCA && op != IR_OP_STACKSAVE && op != IR_OP_STACKRESTORE) continue;
      if (a.top.kind == IR_NONE) a = make_area(l->program, function);
      ir_builder b = ir_builder_before(l->program, function, instr);
      lower_instruction(&b, instr, a);
    }
  }
  return true;
}
