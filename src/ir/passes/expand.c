// Each rule emits plain instructions before the compound one and returns their result, or returns
// IR_NONE to leave it. Shifts by the width or more give 0 or the sign, as PTX's do.
#include "ir/opcode.h"
#include "ir/passes/integer.h"
#include "ir/passes/passes.h"

typedef struct site {
  ir_builder b;
  ir_instr *instr;
  const ir_form *form;
  const ir_operand *src;
  unsigned bits;
  bool is_signed;
} site;

static const ir_operand KEEP = {0};

static ir_operand binary(site *s, ir_op op, ir_operand x, ir_operand y) {
  return ir_binary(&s->b, op, s->bits, x, y);
}

// With the instruction's own signedness.
static ir_operand typed(site *s, ir_op op, ir_operand x, ir_operand y) {
  return IR_VALUE(&s->b, ir_plain_form(op, s->bits, s->is_signed), s->bits, x, y);
}

static ir_operand word(site *s, ir_op op, ir_operand x, ir_operand y) {
  return ir_binary(&s->b, op, 32, x, y);
}

static ir_operand invert(site *s, unsigned bits, ir_operand x) {
  return ir_binary(&s->b, IR_OP_XOR, bits, x, ir_imm((int64_t)low_mask(bits)));
}

static void set_result(site *s, unsigned index, ir_operand value) {
  if (s->instr->dst[index].kind == IR_REG) ir_emit_move(&s->b, s->instr->dst[index], value);
}

static ir_operand product(site *s) {
  if (ir_has(s->form, IR_W_HI))
    return IR_VALUE(&s->b, IR_FORM(MUL, s->form->types[0], IR_W_HI), s->bits, s->src[0], s->src[1]);
  if (!ir_has(s->form, IR_W_WIDE)) return binary(s, IR_OP_MUL, s->src[0], s->src[1]);
  ir_operand x = ir_resize(&s->b, s->src[0], s->bits, 2 * s->bits, s->is_signed);
  ir_operand y = ir_resize(&s->b, s->src[1], s->bits, 2 * s->bits, s->is_signed);
  s->bits *= 2;
  return binary(s, IR_OP_MUL, x, y);
}

// add, sub and mad with a carry in, out or both. A subtraction adds the complement and one.
static ir_operand with_carry(site *s) {
  ir_op op = s->form->op;
  bool multiplies = op == IR_OP_MAD || op == IR_OP_MADC;
  bool subtracts = op == IR_OP_SUB || op == IR_OP_SUBC;
  ir_operand value = multiplies ? product(s) : s->src[0], carry = ir_imm(0);
  ir_operand terms[2] = {s->src[multiplies ? 2 : 1], ir_imm(subtracts)};
  if (subtracts) terms[0] = invert(s, s->bits, terms[0]);
  if (ir_form_reads_carry(s->form))
    terms[1] = ir_select(&s->b, s->bits, s->src[s->form->src_count - 1], ir_imm(1), ir_imm(0));
  for (unsigned i = 0; i < 2; i++) {
    if (ir_same_operand(terms[i], ir_imm(0))) continue;
    value = binary(s, IR_OP_ADD, value, terms[i]);
    ir_operand wrapped =
        ir_compare(&s->b, IR_W_LT, ir_integer_type(s->bits, false), value, terms[i]);
    carry = ir_binary(&s->b, IR_OP_OR, 1, wrapped, carry);
  }
  if (ir_form_writes_carry(s->form)) set_result(s, 1, carry);
  return value;
}

static ir_operand low_bits(site *s, ir_operand x, unsigned count, bool is_signed) {
  ir_operand spare = ir_imm(32 - count);
  ir_operand top = word(s, IR_OP_SHL, x, spare);
  return is_signed ? IR_VALUE(&s->b, IR_FORM(SHR, IR_S32), 32, top, spare)
                   : word(s, IR_OP_AND, x, ir_imm((int64_t)low_mask(count)));
}

static ir_operand multiply_24(site *s) {
  if (!IR_HAS_ONLY(s->form, IR_W_LO)) return KEEP;
  ir_operand value = word(s, IR_OP_MUL, low_bits(s, s->src[0], 24, s->is_signed),
                          low_bits(s, s->src[1], 24, s->is_signed));
  return s->form->op == IR_OP_MAD24 ? word(s, IR_OP_ADD, value, s->src[2]) : value;
}

static ir_operand dot_product(site *s) {
  ir_operand sum = s->src[2];
  for (unsigned i = 0; i < 4; i++) {
    ir_operand parts[2];
    for (unsigned side = 0; side < 2; side++)
      parts[side] = low_bits(s, word(s, IR_OP_SHR, s->src[side], ir_imm(8 * i)), 8,
                             ir_type_is_signed(s->form->types[side]));
    sum = word(s, IR_OP_ADD, sum, word(s, IR_OP_MUL, parts[0], parts[1]));
  }
  return sum;
}

static ir_operand bit_field(site *s) {
  unsigned first = s->form->op == IR_OP_BFI ? 2 : 1;
  const ir_operand *place = &s->src[first];
  bool is_small = place[0].kind == IR_IMM && place[1].kind == IR_IMM &&
                  (uint64_t)(place[0].value | place[1].value) < 256;
  if (s->bits == 64 && !is_small) return KEEP;
  ir_operand position = word(s, IR_OP_AND, place[0], ir_imm(255));
  ir_operand length = word(s, IR_OP_AND, place[1], ir_imm(255));
  ir_operand ones = binary(s, IR_OP_ADD, binary(s, IR_OP_SHL, ir_imm(1), length), ir_imm(-1));
  if (s->form->op == IR_OP_BFI) {
    ir_operand field = binary(s, IR_OP_SHL, ones, position);
    ir_operand inserted = binary(s, IR_OP_AND, binary(s, IR_OP_SHL, s->src[0], position), field);
    return binary(s, IR_OP_OR, binary(s, IR_OP_AND, s->src[1], invert(s, s->bits, field)),
                  inserted);
  }
  if (!s->is_signed) return binary(s, IR_OP_AND, binary(s, IR_OP_SHR, s->src[0], position), ones);
  ir_operand end = word(s, IR_OP_MIN, word(s, IR_OP_ADD, position, length), ir_imm(s->bits));
  ir_operand above = word(s, IR_OP_SUB, ir_imm(s->bits), end);
  ir_operand value = typed(s, IR_OP_SHR, binary(s, IR_OP_SHL, s->src[0], above),
                           word(s, IR_OP_ADD, above, position));
  return ir_select(&s->b, s->bits, ir_compare(&s->b, IR_W_EQ, IR_U32, length, ir_imm(0)), ir_imm(0),
                   value);
}

static ir_operand funnel_shift(site *s) {
  ir_operand amount = ir_has(s->form, IR_W_WRAP) ? word(s, IR_OP_AND, s->src[2], ir_imm(31))
                                                 : word(s, IR_OP_MIN, s->src[2], ir_imm(32));
  ir_operand rest = word(s, IR_OP_SUB, ir_imm(32), amount);
  bool left = ir_has(s->form, IR_W_L);
  return word(s, IR_OP_OR, word(s, IR_OP_SHL, s->src[1], left ? amount : rest),
              word(s, IR_OP_SHR, s->src[0], left ? rest : amount));
}

// The function of the sources from `index` on whose truth table is `table`, split on each in turn.
static ir_operand truth_table(site *s, unsigned index, unsigned table) {
  if (index == 3) return ir_imm(table & 1 ? UINT32_MAX : 0);
  unsigned half = 4 >> index, clear = table & low_mask(half), set = table >> half;
  ir_operand base = truth_table(s, index + 1, clear);
  if (clear == set) return base;
  ir_operand change = truth_table(s, index + 1, clear ^ set);
  return word(s, IR_OP_XOR, base, word(s, IR_OP_AND, s->src[index], change));
}

static ir_operand comparison(site *s) {
  const ir_form *form = s->form;
  ir_word logic = IR_WHICH(form, IR_W_AND, IR_W_OR, IR_W_XOR);
  if ((!logic && form->dst_count == 1) || ir_types[form->types[0]].parts != 1) return KEEP;
  ir_form plain = IR_FORM(SETP, form->types[0]);
  for (unsigned i = 0, kept = 0; i < IR_MAX_WORDS; i++)
    if (form->words[i] != logic) plain.words[kept++] = form->words[i];
  ir_operand results[2] = {IR_VALUE(&s->b, plain, 1, s->src[0], s->src[1])};
  results[1] = invert(s, 1, results[0]);
  if (logic) {
    ir_op op = logic == IR_W_AND ? IR_OP_AND : logic == IR_W_OR ? IR_OP_OR : IR_OP_XOR;
    ir_operand other = form->negated ? invert(s, 1, s->src[2]) : s->src[2];
    for (unsigned i = 0; i < 2; i++) results[i] = ir_binary(&s->b, op, 1, results[i], other);
  }
  if (form->dst_count == 2) set_result(s, 1, results[1]);
  return results[0];
}

static ir_operand expand_integer(site *s) {
  const ir_operand *src = s->src;
  if (ir_form_reads_carry(s->form) || ir_form_writes_carry(s->form)) return with_carry(s);
  if (ir_has(s->form, IR_W_SAT)) return KEEP;
  switch (s->form->op) {
  case IR_OP_MUL: return ir_has(s->form, IR_W_HI) ? KEEP : product(s);
  case IR_OP_MAD: {
    ir_operand value = product(s);
    return binary(s, IR_OP_ADD, value, src[2]);
  }
  case IR_OP_ADD:
  case IR_OP_SUB: return binary(s, s->form->op, src[0], src[1]);
  case IR_OP_NEG: return binary(s, IR_OP_SUB, ir_imm(0), src[0]);
  case IR_OP_CNOT:
    return ir_select(&s->b, s->bits,
                     ir_compare(&s->b, IR_W_EQ, s->form->types[0], src[0], ir_imm(0)), ir_imm(1),
                     ir_imm(0));
  case IR_OP_SAD:
    return binary(s, IR_OP_ADD, src[2],
                  binary(s, IR_OP_SUB, typed(s, IR_OP_MAX, src[0], src[1]),
                         typed(s, IR_OP_MIN, src[0], src[1])));
  case IR_OP_MUL24:
  case IR_OP_MAD24: return multiply_24(s);
  case IR_OP_DP4A: return dot_product(s);
  case IR_OP_BFE:
  case IR_OP_BFI: return bit_field(s);
  case IR_OP_SHF: return funnel_shift(s);
  case IR_OP_LOP3:
    if (s->form->dst_count != 1 || src[3].kind != IR_IMM) return KEEP;
    return truth_table(s, 0, src[3].value & 255);
  default: return KEEP;
  }
}

static ir_operand expand(site *s) {
  if (s->form->op == IR_OP_SETP) return comparison(s);
  if (s->form->negated) return KEEP;
  if (s->form->op == IR_OP_NOT) return invert(s, s->bits, s->src[0]);
  return ir_type_is_integer(s->form->types[0]) ? expand_integer(s) : KEEP;
}

void ir_expand(ir_program *program, ir_function *function) {
  IR_EACH_IN_FUNCTION (instr, function) {
    ir_type type = instr->form.types[0];
    site s = {ir_builder_before(program, function, instr),
              instr,
              &instr->form,
              instr->src,
              ir_type_bits(type),
              ir_type_is_signed(type)};
    ir_operand value = expand(&s);
    if (value.kind == IR_NONE) continue;
    set_result(&s, 0, value);
    ir_remove(instr);
  }
}
