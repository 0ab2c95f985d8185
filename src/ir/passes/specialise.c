#include "ir/execute.h"
#include "ir/passes/integer.h"
#include "ir/passes/passes.h"

static ir_operand by_constant(ir_builder *b, ir_op op, ir_operand x, uint32_t constant) {
  return ir_binary(b, op, 32, x, ir_imm(constant));
}

// Digit `(x / below) % size` of a number that is less than `bound` in every thread that exists.
static ir_operand digit(ir_builder *b, ir_operand x, uint32_t below, uint32_t size,
                        uint32_t bound) {
  if (size == 1) return ir_imm(0);
  x = by_constant(b, IR_OP_DIV, x, below);
  return below * size >= bound ? x : by_constant(b, IR_OP_REM, x, size);
}

static ir_operand read_below(ir_builder *b, ir_special special, uint32_t limit) {
  if (limit == 1) return ir_imm(0);
  return IR_VALUE(b, IR_FORM(MOV, IR_B32), 32, {.kind = IR_SPECIAL, .id = special, .value = limit});
}

static ir_operand vector_number(ir_builder *b, const ir_layout *layout) {
  return read_below(b, IR_SR_WARPID, ir_layout_vectors(layout));
}

static ir_operand row_number(ir_builder *b, const ir_layout *layout) {
  uint32_t rows = ir_layout_threads(layout) / layout->row;
  return digit(b, vector_number(b, layout), ir_layout_vectors_in_row(layout), rows,
               ir_layout_vectors(layout));
}

static ir_operand place_in_row(ir_builder *b, const ir_layout *layout) {
  ir_operand vector = digit(b, vector_number(b, layout), 1, ir_layout_vectors_in_row(layout),
                            ir_layout_vectors(layout));
  return ir_binary(b, IR_OP_ADD, 32, by_constant(b, IR_OP_MUL, vector, layout->lanes),
                   read_below(b, IR_SR_LANEID, layout->lanes));
}

static ir_operand thread_index(ir_builder *b, const ir_layout *layout, unsigned dimension) {
  uint32_t below = 1, size = layout->block[dimension];
  for (unsigned d = 0; d < dimension; d++) below *= layout->block[d];
  if (below < layout->row) return digit(b, place_in_row(b, layout), below, size, layout->row);
  return digit(b, row_number(b, layout), below / layout->row, size,
               ir_layout_threads(layout) / layout->row);
}

static ir_operand thread_number(ir_builder *b, const ir_layout *layout) {
  return ir_binary(b, IR_OP_ADD, 32, by_constant(b, IR_OP_MUL, row_number(b, layout), layout->row),
                   place_in_row(b, layout));
}

static ir_operand warp_lane(ir_builder *b, const ir_layout *layout) {
  return by_constant(b, IR_OP_REM, thread_number(b, layout), IR_WARP_SIZE);
}

// `pattern` shifted up by the lane, less `borrow`.
static ir_operand lane_mask(ir_builder *b, const ir_layout *layout, int pattern, uint32_t borrow) {
  return by_constant(b, IR_OP_SUB,
                     ir_binary(b, IR_OP_SHL, 32, ir_imm((uint32_t)pattern), warp_lane(b, layout)),
                     borrow);
}

static ir_operand value_of(ir_builder *b, const ir_layout *layout, ir_special special) {
  switch (special) {
  case IR_SR_TID_X:
  case IR_SR_TID_Y:
  case IR_SR_TID_Z: return thread_index(b, layout, special - IR_SR_TID_X);
  case IR_SR_NTID_X:
  case IR_SR_NTID_Y:
  case IR_SR_NTID_Z: return ir_imm(layout->launched[special - IR_SR_NTID_X]);
  case IR_SR_LANEID: return warp_lane(b, layout);
  case IR_SR_WARPID: return by_constant(b, IR_OP_DIV, thread_number(b, layout), IR_WARP_SIZE);
  case IR_SR_LANEMASK_EQ: return lane_mask(b, layout, 1, 0);
  case IR_SR_LANEMASK_LT: return lane_mask(b, layout, 1, 1);
  case IR_SR_LANEMASK_LE: return lane_mask(b, layout, 2, 1);
  case IR_SR_LANEMASK_GE: return lane_mask(b, layout, -1, 0);
  case IR_SR_LANEMASK_GT: return lane_mask(b, layout, -2, 0);
  default: return (ir_operand){0};
  }
}

// The lanes that pad a row's last vector are no threads, and exit at once.
static void retire_padding(ir_program *program, ir_function *function, const ir_layout *layout) {
  ir_block *entry = function->blocks.items[0];
  ir_block *body = ir_split_block(program, function, entry, entry->first);
  ir_block *gone = ir_new_block(program, function);
  ir_builder b = ir_builder_at_end(program, function, entry);
  ir_operand exists =
      ir_compare(&b, IR_W_LT, IR_U32, place_in_row(&b, layout), ir_imm(layout->row));
  ir_set_branch(program, entry, exists, body, gone);
  VEC_PUSH(&program->arena, &gone->preds, entry);
}

void ir_specialise(ir_program *program, ir_function *function, const ir_layout *layout) {
  IR_EACH_IN_FUNCTION (instr, function) {
    if (!instr->form.src_count || instr->src[0].kind != IR_SPECIAL) continue;
    ir_builder b = ir_builder_before(program, function, instr);
    ir_operand value = value_of(&b, layout, instr->src[0].id);
    if (value.kind != IR_NONE)
      instr->src[0] = ir_resize(&b, value, 32, ir_type_bits(instr->form.types[0]), false);
  }
  if (function == program->functions.items[0] && layout->row % layout->lanes)
    retire_padding(program, function, layout);
}
