#include "ir/analysis/bound.h"

enum { SEARCH_DEPTH = 8, MOST_BLOCKS_HIGH = 65535 };

static uint64_t special_bound(ir_operand special) {
  switch (special.id) {
  case IR_SR_CTAID_X: return INT32_MAX - 1;
  case IR_SR_NCTAID_X: return INT32_MAX;
  case IR_SR_CTAID_Y:
  case IR_SR_CTAID_Z:
  case IR_SR_NCTAID_Y:
  case IR_SR_NCTAID_Z: return MOST_BLOCKS_HIGH;
  default: return special.value ? (uint64_t)special.value - 1 : UINT64_MAX;
  }
}

static uint64_t bound_of(const ir_defs *defs, ir_operand operand, unsigned bits, unsigned depth);

static uint64_t bound_of_binary(const ir_defs *defs, const ir_instr *def, unsigned bits,
                                unsigned depth) {
  ir_op op = def->form.op;
  bool is_shift = op == IR_OP_SHL || op == IR_OP_SHR, is_constant = def->src[1].kind == IR_IMM;
  uint64_t a = bound_of(defs, def->src[0], bits, depth);
  uint64_t b = bound_of(defs, def->src[1], is_shift ? 32 : bits, depth), result = 0;
  if (ir_type_is_signed(def->form.types[0]) && (a | b) >> (bits - 1)) return UINT64_MAX;
  switch (op) {
  case IR_OP_ADD: return __builtin_add_overflow(a, b, &result) ? UINT64_MAX : result;
  case IR_OP_MUL: return __builtin_mul_overflow(a, b, &result) ? UINT64_MAX : result;
  case IR_OP_SHL: return b >= bits || a > UINT64_MAX >> b ? UINT64_MAX : a << b;
  case IR_OP_SHR: return is_constant && b < bits ? a >> b : a;
  case IR_OP_DIV: return is_constant && b ? a / b : UINT64_MAX;
  case IR_OP_REM: return is_constant && b ? MIN_OF(a, b - 1) : UINT64_MAX;
  case IR_OP_AND:
  case IR_OP_MIN: return MIN_OF(a, b);
  case IR_OP_MAX:
  case IR_OP_SELP: return MAX_OF(a, b);
  case IR_OP_OR:
  case IR_OP_XOR: return low_mask(64 - (unsigned)__builtin_clzll(a | b | 1));
  default: return UINT64_MAX;
  }
}

static uint64_t bound_of(const ir_defs *defs, ir_operand operand, unsigned bits, unsigned depth) {
  if (operand.kind == IR_IMM) return zero_extend((uint64_t)operand.value, bits);
  const ir_instr *def = ir_def_of(defs, operand);
  uint64_t bound = UINT64_MAX;
  if (!def || !depth || def->form.op == IR_OP_PHI || !ir_is_plain(def, def->form.op) ||
      !def->form.src_count || !ir_type_is_integer(def->form.types[0]))
    return low_mask(bits);
  if (def->src[0].kind == IR_SPECIAL) {
    bound = special_bound(def->src[0]);
  } else if (def->form.op == IR_OP_CVT) {
    unsigned from = ir_type_bits(def->form.types[1]);
    bound = bound_of(defs, def->src[0], from, depth - 1);
    if (ir_type_is_signed(def->form.types[1]) && bound >> (from - 1)) bound = UINT64_MAX;
  } else if (def->form.src_count >= 2 && !def->src[0].is_address) {
    bound = bound_of_binary(defs, def, ir_type_bits(def->form.types[0]), depth - 1);
  }
  return MIN_OF(bound, low_mask(bits));
}

uint64_t ir_upper_bound(const ir_defs *defs, ir_operand operand, unsigned bits) {
  return bound_of(defs, operand, bits, SEARCH_DEPTH);
}
