// Shorthand for emitting plain integer instructions, in the one spelling that the passes compare.
#pragma once

#include "ir/analysis/values.h"
#include "ir/build.h"

static inline ir_form ir_plain_form(ir_op op, unsigned bits, bool is_signed) {
  bool is_logic = op == IR_OP_AND || op == IR_OP_OR || op == IR_OP_XOR || op == IR_OP_SHL;
  ir_form form = IR_FORM(ADD, is_logic ? ir_bits_type(bits) : ir_integer_type(bits, is_signed));
  form.op = (uint16_t)op;
  if (op == IR_OP_MUL) form.words[0] = IR_W_LO;
  return form;
}

// For an operation that is unsigned or has no sign.
static inline ir_operand ir_binary(ir_builder *b, ir_op op, unsigned bits, ir_operand x,
                                   ir_operand y) {
  return IR_VALUE(b, ir_plain_form(op, bits, false), bits, x, y);
}

static inline ir_operand ir_resize(ir_builder *b, ir_operand x, unsigned from, unsigned to,
                                   bool is_signed) {
  if (from == to) return x;
  is_signed &= to > from;
  ir_form form = IR_FORM(CVT, ir_integer_type(to, is_signed));
  form.types[1] = ir_integer_type(from, is_signed);
  return IR_VALUE(b, form, to, x);
}

static inline ir_operand ir_compare(ir_builder *b, ir_word how, ir_type type, ir_operand x,
                                    ir_operand y) {
  return IR_VALUE(b, IR_FORM(SETP, type, how), 1, x, y);
}

static inline ir_operand ir_select(ir_builder *b, unsigned bits, ir_operand condition,
                                   ir_operand if_true, ir_operand if_false) {
  return IR_VALUE(b, IR_FORM(SELP, ir_bits_type(bits)), bits, if_true, if_false, condition);
}

static inline ir_operand ir_read_special(ir_builder *b, ir_special special) {
  return IR_VALUE(b, IR_FORM(MOV, IR_B32), 32, {.kind = IR_SPECIAL, .id = special});
}

// The value of an address operand without its brackets and, for a register, without its offset.
static inline ir_operand ir_address_base(ir_operand address) {
  address.is_address = false;
  if (address.kind == IR_REG) address.value = 0;
  return address;
}

static inline ir_operand ir_address(ir_operand base, int64_t offset) {
  base.is_address = true;
  base.value = (int64_t)((uint64_t)base.value + (uint64_t)offset);
  return base;
}
