// Making and changing instructions and blocks.
#pragma once

#include "ir/ir.h"

// Where new instructions go: before `before`, or at the end of `block` if that is NULL.
typedef struct ir_builder {
  ir_program *program;
  ir_function *function;
  ir_block *block;
  ir_instr *before;
  ir_place place;
} ir_builder;

ir_builder ir_builder_before(ir_program *program, ir_function *function, ir_instr *instr);
ir_builder ir_builder_after(ir_program *program, ir_function *function, ir_instr *instr);
ir_builder ir_builder_at_start(ir_program *program, ir_function *function, ir_block *block);
ir_builder ir_builder_at_end(ir_program *program, ir_function *function, ir_block *block);

ir_operand ir_new_register(ir_program *program, ir_function *function, unsigned bits);
// An empty block that exits, last in the function.
ir_block *ir_new_block(ir_program *program, ir_function *function);

// An instruction with room for the operands that `form` counts, all IR_NONE.
ir_instr *ir_emit(ir_builder *b, const ir_form *form);
// An instruction with one result, which goes to a new register of `bits` bits.
ir_operand ir_emit_value(ir_builder *b, ir_form form, unsigned bits, unsigned count,
                         const ir_operand *sources);
ir_instr *ir_emit_move(ir_builder *b, ir_operand to, ir_operand from);

// IR_VALUE(b, IR_FORM(MUL, IR_U32, IR_W_LO), 32, x, y)
#define IR_FORM(opcode, type, ...)                                                                 \
  ((ir_form){.op = IR_OP_##opcode,                                                                 \
             .types = {type},                                                                      \
             .words = {__VA_ARGS__ + 0},                                                           \
             .types_at = IR_MAX_WORDS})
#define IR_VALUE(b, form, bits, ...)                                                               \
  ir_emit_value(b, form, bits, sizeof((ir_operand[]){__VA_ARGS__}) / sizeof(ir_operand),           \
                (ir_operand[]){__VA_ARGS__})

// pred, b8, b16, b32 or b64; and likewise.
ir_type ir_bits_type(unsigned bits);
ir_type ir_integer_type(unsigned bits, bool is_signed);

void ir_remove(ir_instr *instr);
// Moves an instruction, which may have been removed, to the builder's position.
void ir_move(ir_builder *b, ir_instr *instr);

// These set a block's ending and successors, and do not touch any `preds`.
void ir_set_jump(ir_program *program, ir_block *block, ir_block *target);
void ir_set_branch(ir_program *program, ir_block *block, ir_operand condition, ir_block *if_true,
                   ir_block *if_false);

// Moves `first` (NULL for none), what follows it and the ending to a new block, which `block` then
// jumps to. `preds` stay true.
ir_block *ir_split_block(ir_program *program, ir_function *function, ir_block *block,
                         ir_instr *first);

// Fills in every block's `preds`. Not for SSA, where the phis depend on their order.
void ir_find_preds(ir_program *program, ir_function *function);
