#include "ir/passes/fold.h"

#include "ir/analysis/bound.h"
#include "ir/execute.h"
#include "ir/opcode.h"

enum { MOST_FOLDED_OPERANDS = 8 };

bool ir_replace_result(ir_folder *f, const ir_instr *instr, unsigned index, ir_operand value) {
  ir_operand result = instr->dst[index];
  if (result.kind != IR_REG) return true;
  if (value.kind == IR_IMM)
    value.value =
        (int64_t)zero_extend((uint64_t)value.value, ir_register_bits(f->function, result));
  f->replacement[result.id] = value;
  f->changed = true;
  return true;
}

static bool replace(ir_folder *f, const ir_instr *instr, ir_operand value) {
  return ir_replace_result(f, instr, 0, value);
}

// Turns the instruction into another plain one of the same width. Returns false, as it stays.
static bool become(ir_folder *f, ir_instr *instr, ir_op op, ir_operand a, uint64_t constant) {
  unsigned bits = ir_type_bits(instr->form.types[0]);
  instr->form = ir_plain_form(op, bits, false);
  instr->form.dst_count = 1;
  instr->form.src_count = 2;
  instr->src[0] = a;
  instr->src[1] = ir_imm((int64_t)zero_extend(constant, bits));
  f->changed = true;
  return false;
}

static bool evaluate(ir_folder *f, const ir_instr *instr) {
  const ir_form *form = &instr->form;
  if (form->dst_count > MOST_FOLDED_OPERANDS || form->src_count > MOST_FOLDED_OPERANDS)
    return false;
  uint64_t in[MOST_FOLDED_OPERANDS], out[MOST_FOLDED_OPERANDS];
  const uint64_t *src[MOST_FOLDED_OPERANDS];
  uint64_t *dst[MOST_FOLDED_OPERANDS];
  for (unsigned i = 0; i < form->src_count; i++) {
    if (instr->src[i].kind != IR_IMM) return false;
    in[i] = (uint64_t)instr->src[i].value;
    src[i] = &in[i];
  }
  if (ir_effects(form)) return false;
  for (unsigned i = 0; i < form->dst_count; i++) dst[i] = &out[i];
  ir_meaning_of(form)(&(ir_step){.form = form, .active = 1, .dst = dst, .src = src});
  for (unsigned i = 0; i < form->dst_count; i++)
    ir_replace_result(f, instr, i, ir_imm((int64_t)out[i]));
  return true;
}

static bool fold_add(ir_folder *f, ir_instr *instr, ir_operand x, uint64_t c) {
  if (c == 0) return replace(f, instr, x);
  if (x.kind == IR_SYMBOL || x.kind == IR_FRAME || x.kind == IR_PARAMS) {
    x.value =
        (int64_t)((uint64_t)x.value + (uint64_t)sign_extend(c, ir_type_bits(instr->form.types[0])));
    return replace(f, instr, x);
  }
  const ir_instr *inner = ir_match(f->defs, x, IR_OP_ADD);
  if (!inner || inner->src[1].kind != IR_IMM) return false;
  return become(f, instr, IR_OP_ADD, inner->src[0], c + (uint64_t)inner->src[1].value);
}

// What a constant cannot change in a value that is small enough: thread indices, mostly.
static bool fold_by_bound(ir_folder *f, ir_instr *instr, uint64_t c) {
  ir_op op = instr->form.op;
  unsigned bits = ir_type_bits(instr->form.types[0]);
  if (bits == 1 || (op != IR_OP_SHR && op != IR_OP_DIV && op != IR_OP_REM && op != IR_OP_AND))
    return false;
  uint64_t bound = ir_upper_bound(f->defs, instr->src[0], bits);
  if (ir_type_is_signed(instr->form.types[0]))
    return !((bound | c) >> (bits - 1)) && become(f, instr, op, instr->src[0], c);
  uint64_t possible = low_mask(64 - (unsigned)__builtin_clzll(bound | 1));
  if (op == IR_OP_AND && (c & possible) == possible) return replace(f, instr, instr->src[0]);
  if (op == IR_OP_REM) return bound < c && replace(f, instr, instr->src[0]);
  bool is_zero = op == IR_OP_AND   ? !(c & possible)
                 : op == IR_OP_DIV ? bound < c
                                   : c < 64 && !(bound >> c);
  return is_zero && replace(f, instr, ir_imm(0));
}

static bool fold_comparison(ir_folder *f, const ir_instr *instr) {
  const ir_form *form = &instr->form;
  unsigned bits = ir_type_bits(form->types[0]);
  if (!ir_type_is_integer(form->types[0]) || form->dst_count != 1 || form->src_count != 2 ||
      instr->src[1].kind != IR_IMM)
    return false;
  uint64_t c = zero_extend((uint64_t)instr->src[1].value, bits);
  bool is_strict = IR_HAS_ONLY(form, IR_W_GT, IR_W_HI, IR_W_LE, IR_W_LS);
  if (c >> (bits - 1) || ir_upper_bound(f->defs, instr->src[0], bits) >= c + is_strict)
    return false;
  return replace(f, instr, ir_imm(IR_HAS_ONLY(form, IR_W_LT, IR_W_LO, IR_W_LE, IR_W_LS, IR_W_NE)));
}

static bool fold_with_constant(ir_folder *f, ir_instr *instr) {
  ir_op op = instr->form.op;
  unsigned bits = ir_type_bits(instr->form.types[0]);
  bool is_shift = op == IR_OP_SHL || op == IR_OP_SHR;
  ir_operand x = instr->src[0];
  uint64_t c = zero_extend((uint64_t)instr->src[1].value, is_shift ? 32 : bits);
  if (fold_by_bound(f, instr, c)) return true;
  bool is_shiftable =
      is_power_of_two(c) && (op == IR_OP_MUL || !ir_type_is_signed(instr->form.types[0]));
  uint64_t log = c ? (uint64_t)__builtin_ctzll(c) : 0;
  switch (op) {
  case IR_OP_ADD: return fold_add(f, instr, x, c);
  case IR_OP_SUB: return become(f, instr, IR_OP_ADD, x, -c);
  case IR_OP_MUL:
    if (c == 0) return replace(f, instr, ir_imm(0));
    return is_shiftable && become(f, instr, IR_OP_SHL, x, log);
  case IR_OP_DIV: return is_shiftable && become(f, instr, IR_OP_SHR, x, log);
  case IR_OP_REM: return is_shiftable && become(f, instr, IR_OP_AND, x, c - 1);
  case IR_OP_AND:
    if (c == 0) return replace(f, instr, ir_imm(0));
    return c == low_mask(bits) && replace(f, instr, x);
  case IR_OP_OR:
    if (c == low_mask(bits)) return replace(f, instr, ir_imm(-1));
    return c == 0 && replace(f, instr, x);
  case IR_OP_XOR:
  case IR_OP_SHL:
  case IR_OP_SHR: return c == 0 && replace(f, instr, x);
  default: return false;
  }
}

static bool fold_resize(ir_folder *f, ir_instr *instr) {
  unsigned to = ir_type_bits(instr->form.types[0]), from = ir_type_bits(instr->form.types[1]);
  if (to == from) return replace(f, instr, instr->src[0]);
  const ir_instr *inner = ir_match(f->defs, instr->src[0], IR_OP_CVT);
  if (!inner) return false;
  unsigned first = ir_type_bits(inner->form.types[1]);
  bool first_signed = ir_type_is_signed(inner->form.types[1]);
  bool keeps_extending = first < from && (!first_signed || ir_type_is_signed(instr->form.types[1]));
  if (to > from && !keeps_extending) return false;
  ir_builder b = ir_builder_before(f->program, f->function, instr);
  return replace(f, instr, ir_resize(&b, inner->src[0], first, to, first_signed));
}

// Packing the parts of a value, or unpacking what was packed.
static bool fold_parts(ir_folder *f, const ir_instr *instr) {
  const ir_form *form = &instr->form;
  if (form->dst_count == form->src_count) {
    for (unsigned i = 0; i < form->dst_count; i++) ir_replace_result(f, instr, i, instr->src[i]);
    return true;
  }
  const ir_instr *inner = ir_def_of(f->defs, instr->src[0]);
  if (!inner || inner->form.op != IR_OP_MOV || inner->form.dst_count != form->src_count ||
      inner->form.src_count != form->dst_count ||
      ir_type_bits(inner->form.types[0]) != ir_type_bits(form->types[0]))
    return false;
  for (unsigned i = 0; i < form->src_count; i++)
    if (!ir_same_operand(instr->src[i], inner->dst[i])) return false;
  for (unsigned i = 0; i < form->dst_count; i++) ir_replace_result(f, instr, i, inner->src[i]);
  return true;
}

// The conversion of a 64-bit shared or local address to or from a generic one that defines `x`.
static const ir_instr *match_window(const ir_folder *f, ir_operand x, bool to_space) {
  const ir_instr *def = ir_def_of(f->defs, x);
  bool matches = def && def->form.op == IR_OP_CVTA && ir_has(&def->form, IR_W_TO) == to_space &&
                 ir_type_bits(def->form.types[0]) == 64 &&
                 ir_reach_is_private(ir_reach_of(&def->form));
  return matches ? def : NULL;
}

static bool fold_cvta(ir_folder *f, const ir_instr *instr) {
  ir_reach reach = ir_reach_of(&instr->form);
  if (reach == IR_REACH_GLOBAL || reach == IR_REACH_CONSTANT)
    return replace(f, instr, instr->src[0]);
  const ir_instr *inner = match_window(f, instr->src[0], false);
  return inner && ir_has(&instr->form, IR_W_TO) && ir_reach_of(&inner->form) == reach &&
         replace(f, instr, inner->src[0]);
}

// Moves a conversion to a generic address outwards, towards the accesses that can absorb it.
static bool fold_window_offset(ir_folder *f, ir_instr *add) {
  for (unsigned side = 0; side < 2; side++) {
    const ir_instr *window = match_window(f, add->src[side], false);
    if (!window) continue;
    ir_builder b = ir_builder_before(f->program, f->function, add);
    ir_operand sum = ir_binary(&b, IR_OP_ADD, 64, window->src[0], add->src[1 - side]);
    return replace(f, add, IR_VALUE(&b, window->form, 64, sum));
  }
  return false;
}

static void fold_address(ir_folder *f, ir_instr *access) {
  ir_form *form = &access->form;
  ir_operand *address = &access->src[0];
  ir_reach reach = ir_reach_of(form);
  const ir_instr *window = match_window(f, *address, false);
  const ir_instr *sum = ir_match(f->defs, *address, IR_OP_ADD);
  // Only loads and stores may name local memory, and vector atomics only global memory.
  bool can_name = window && reach == IR_REACH_GENERIC && !form->words[IR_MAX_WORDS - 1] &&
                  (ir_is_simple_access(access) || (ir_reach_of(&window->form) == IR_REACH_SHARED &&
                                                   !IR_WHICH(form, IR_W_V2, IR_W_V4, IR_W_V8)));
  if (can_name) {
    unsigned end = 0;
    while (form->words[end]) end++;
    form->words[end] = ir_reach_of(&window->form) == IR_REACH_SHARED ? IR_W_SHARED : IR_W_LOCAL;
    form->types_at = IR_MAX_WORDS;
    *address = ir_address(window->src[0], address->value);
    f->changed = true;
  } else if (sum && sum->src[1].kind == IR_IMM) {
    unsigned bits = ir_type_bits(sum->form.types[0]);
    int64_t more = sign_extend((uint64_t)sum->src[1].value, bits);
    if ((bits != 64 && !ir_reach_is_private(reach)) || more != (int32_t)more) return;
    *address = ir_address(sum->src[0], address->value + more);
    f->changed = true;
  }
}

static bool is_commutative(ir_op op) {
  return op == IR_OP_ADD || op == IR_OP_MUL || op == IR_OP_AND || op == IR_OP_OR || op == IR_OP_XOR;
}

bool ir_fold(ir_folder *f, ir_instr *instr) {
  ir_op op = instr->form.op;
  ir_operand *src = instr->src;
  if (op == IR_OP_LD || op == IR_OP_ST || op == IR_OP_ATOM || op == IR_OP_RED) {
    fold_address(f, instr);
    return false;
  }
  if (!instr->form.src_count || !ir_is_pure(instr) || src[0].kind == IR_SPECIAL) return false;
  if (op == IR_OP_CVTA) return fold_cvta(f, instr);
  if (evaluate(f, instr)) return true;
  if (op == IR_OP_MOV) return fold_parts(f, instr);
  if (op == IR_OP_SETP) return fold_comparison(f, instr);
  if (!ir_is_plain(instr, op)) return false;
  if (op == IR_OP_CVT) return fold_resize(f, instr);
  if (op == IR_OP_SELP) {
    if (src[2].kind == IR_IMM) return replace(f, instr, src[src[2].value & 1 ? 0 : 1]);
    return ir_same_operand(src[0], src[1]) && replace(f, instr, src[0]);
  }
  if (instr->form.src_count != 2) return false;
  if (is_commutative(op) && src[0].kind == IR_IMM) {
    ir_operand constant = src[0];
    src[0] = src[1];
    src[1] = constant;
  }
  if (op == IR_OP_ADD && fold_window_offset(f, instr)) return true;
  return src[1].kind == IR_IMM && fold_with_constant(f, instr);
}
