#include "ir/analysis/fingerprint.h"

#include "base/shuffle.h"
#include "ir/analysis/cfg.h"

enum { MOST_DEPTH = 24, MOST_PHIS = 64 };

static ir_print mix(ir_print so_far, ir_print more) {
  return mix_bits(mix_bits(so_far + 1) ^ more);
}

ir_prints ir_prints_new(arena *scratch, const ir_defs *defs) {
  return (ir_prints){defs, ARENA_ARRAY(scratch, ir_print, defs->count),
                     ARENA_ARRAY(scratch, bool, defs->count), 0};
}

void ir_prints_set(ir_prints *prints, ir_operand reg, ir_print print) {
  if (reg.kind != IR_REG) return;
  prints->of[reg.id] = print;
  prints->is_set[reg.id] = true;
}

static ir_print of_form(const ir_form *form) {
  ir_print print = mix(form->op, form->negated);
  for (unsigned i = 0; i < IR_MAX_TYPES; i++) print = mix(print, form->types[i]);
  for (unsigned i = 0; i < IR_MAX_WORDS; i++) print = mix(print, form->words[i]);
  for (size_t i = 0; i < sizeof form->selectors; i++)
    print = mix(print, ((const uint8_t *)form->selectors)[i]);
  return print;
}

ir_print ir_print_binary(ir_op op, ir_type type, ir_print a, ir_print b) {
  bool commutes = (op == IR_OP_MIN || op == IR_OP_MAX) && ir_type_is_integer(type);
  ir_print form = of_form(&(ir_form){.op = (uint16_t)op, .types = {type}});
  return commutes ? mix(form, mix_bits(a) + mix_bits(b)) : mix(mix(form, a), b);
}

static ir_print of_operand(ir_prints *prints, ir_operand x, unsigned bits, unsigned depth);

static ir_print of_source(ir_prints *prints, const ir_instr *instr, unsigned i, unsigned depth) {
  return of_operand(prints, instr->src[i], ir_source_bits(instr, i), depth);
}

static bool is_algebra(const ir_instr *instr) {
  ir_op op = instr->form.op;
  unsigned bits = ir_type_bits(instr->form.types[0]);
  if (!ir_is_plain(instr, op) || bits < 32) return false;
  if (op == IR_OP_CVT) return bits == 64 && ir_type_bits(instr->form.types[1]) == 32;
  if (op == IR_OP_SHL) return instr->src[1].kind == IR_IMM && instr->src[1].value < 32;
  if (op == IR_OP_XOR)
    return instr->src[1].kind == IR_IMM && sign_extend((uint64_t)instr->src[1].value, bits) == -1;
  return op == IR_OP_ADD || op == IR_OP_SUB || op == IR_OP_MUL || op == IR_OP_MOV;
}

static ir_print of_instr(ir_prints *prints, const ir_instr *instr, unsigned depth) {
  const ir_form *form = &instr->form;
  ir_print a = form->src_count ? of_source(prints, instr, 0, depth) : 0;
  ir_print b = form->src_count > 1 ? of_source(prints, instr, 1, depth) : 0;
  if (is_algebra(instr)) {
    switch (form->op) {
    case IR_OP_ADD: return a + b;
    case IR_OP_SUB: return a - b;
    case IR_OP_MUL: return a * b;
    case IR_OP_SHL: return a << (b & 31);
    case IR_OP_XOR: return ~a;
    default: return a;
    }
  }
  if (form->src_count == 2 && ir_is_plain(instr, form->op) && !form->words[0] && !form->types[1])
    return ir_print_binary(form->op, form->types[0], a, b);
  ir_print print = of_form(form);
  for (unsigned i = 0; i < form->src_count; i++)
    print = mix(print, of_source(prints, instr, i, depth));
  return print;
}

static void define(ir_prints *prints, const ir_instr *instr, ir_print print) {
  for (unsigned i = 0; i < instr->form.dst_count; i++)
    ir_prints_set(prints, instr->dst[i], i ? mix(print, i) : print);
}

static ir_print of_operand(ir_prints *prints, ir_operand x, unsigned bits, unsigned depth) {
  if (x.kind == IR_IMM) return (ir_print)sign_extend((uint64_t)x.value, x.is_address ? 64 : bits);
  if (x.kind != IR_REG) return mix(x.kind, x.id) + (ir_print)x.value;
  const ir_instr *def = ir_def_of(prints->defs, x);
  if (!prints->is_set[x.id] && def && def->form.op != IR_OP_PHI && ir_is_pure(def) && depth)
    define(prints, def, of_instr(prints, def, depth - 1));
  if (!prints->is_set[x.id]) ir_prints_set(prints, x, mix(IR_REG, x.id));
  return prints->of[x.id] + (ir_print)x.value;
}

ir_print ir_print_of(ir_prints *prints, ir_operand operand, unsigned bits) {
  return of_operand(prints, operand, bits, MOST_DEPTH);
}

// Phis read before any writes. Those past the limit match nothing.
static void run_phis(ir_prints *prints, const ir_block *from, const ir_block *block) {
  ir_print taken[MOST_PHIS];
  unsigned count = 0, edge = ir_pred_index(block, from);
  IR_EACH_PHI (phi, block) {
    if (count < MOST_PHIS)
      taken[count++] = ir_print_of(prints, phi->src[edge], ir_type_bits(phi->form.types[0]));
  }
  unsigned index = 0;
  IR_EACH_PHI (phi, block)
    ir_prints_set(prints, phi->dst[0], index < count ? taken[index++] : (uintptr_t)prints->of);
}

void ir_prints_run(ir_prints *prints, const ir_block *from, const ir_block *block) {
  run_phis(prints, from, block);
  IR_EACH_INSTR (instr, block) {
    if (instr->form.op == IR_OP_PHI) continue;
    ir_print print = of_instr(prints, instr, MOST_DEPTH);
    if (!ir_is_pure(instr)) print = mix(print, prints->memory);
    if (!ir_is_removable(instr)) prints->memory = print;
    define(prints, instr, print);
  }
}
