// Follows undefined values through registers, with a predicate beside each register that can hold
// one. A value is undefined as a whole, so wherever a part of a result may be good it counts as
// good.
#include "ir/opcode.h"
#include "ir/probes/prober.h"

ir_operand ir_undef_of(const ir_prober *p, ir_operand operand) {
  bool has_own = p->undefs && operand.kind == IR_REG && operand.id < p->register_count &&
                 p->undefs[operand.id].kind == IR_REG;
  return has_own ? p->undefs[operand.id] : ir_imm(0);
}

static bool may_be_undefined(const ir_prober *p, ir_operand operand) {
  return ir_undef_of(p, operand).kind == IR_REG;
}

static bool loads(const ir_instr *instr) {
  ir_reach reach = ir_reach_of(&instr->form);
  return (instr->form.op == IR_OP_LD || instr->form.op == IR_OP_ATOM) &&
         reach != IR_REACH_CONSTANT && reach != IR_REACH_LOCAL;
}

static bool passes_on(const ir_instr *instr) {
  return instr->form.op == IR_OP_SHFL || (instr->form.op != IR_OP_LD && ir_is_pure(instr));
}

static bool can_make_undefined(const ir_prober *p, const ir_instr *instr) {
  for (unsigned i = 0; i < instr->form.src_count; i++)
    if (may_be_undefined(p, instr->src[i]) && passes_on(instr)) return true;
  return loads(instr) || instr->form.op == IR_OP_SHFL;
}

static bool computes(const ir_prober *p, const ir_instr *instr) {
  ir_op op = instr->form.op;
  bool moves =
      op == IR_OP_MOV || op == IR_OP_SELP || op == IR_OP_SHFL || ir_is_plain(instr, IR_OP_CVT);
  for (unsigned i = 0; passes_on(instr) && i < instr->form.src_count; i++)
    if (may_be_undefined(p, instr->src[i]) && (!moves || p->is_computed[instr->src[i].id]))
      return true;
  return false;
}

void ir_find_undefs(ir_prober *p) {
  p->is_computed = ARENA_ARRAY(&p->scratch, bool, p->register_count);
  if (!(p->program->probes & IR_PROBE_UNDEFINED)) return;
  p->undefs = ARENA_ARRAY(&p->scratch, ir_operand, p->register_count);
  for (bool changed = true; changed;) {
    changed = false;
    IR_EACH_IN_FUNCTION (instr, p->function) {
      for (unsigned i = 0; i < instr->form.dst_count; i++) {
        ir_operand result = instr->dst[i];
        if (result.kind == IR_REG && !p->is_computed[result.id] && computes(p, instr))
          changed = p->is_computed[result.id] = true;
        if (result.kind != IR_REG || may_be_undefined(p, result) || !can_make_undefined(p, instr))
          continue;
        p->undefs[result.id] = ir_new_register(p->program, p->function, 1);
        changed = true;
      }
    }
  }
}

static ir_operand logic(ir_builder *b, ir_op op, ir_operand x, ir_operand y) {
  if (x.kind == IR_IMM && !x.value) return op == IR_OP_AND ? x : y;
  if (y.kind == IR_IMM && !y.value) return op == IR_OP_AND ? y : x;
  return ir_binary(b, op, 1, x, y);
}

// `false and x` is defined whatever x is, and so is `true or x`.
static ir_operand undef_of_logic(ir_builder *b, bool is_and, const ir_operand values[2],
                                 const ir_operand undefs[2]) {
  ir_operand result = logic(b, IR_OP_AND, undefs[0], undefs[1]);
  for (unsigned i = 0; i < 2; i++) {
    ir_operand where_true = logic(b, IR_OP_AND, undefs[i], values[1 - i]);
    result = logic(b, IR_OP_OR, result,
                   is_and ? where_true : logic(b, IR_OP_XOR, undefs[i], where_true));
  }
  return result;
}

static ir_operand undef_of_choice(const ir_prober *p, ir_builder *b, const ir_operand *src) {
  ir_operand otherwise = ir_undef_of(p, src[1]);
  ir_operand differs = logic(b, IR_OP_XOR, ir_undef_of(p, src[0]), otherwise);
  ir_operand chosen = logic(b, IR_OP_XOR, logic(b, IR_OP_AND, differs, src[2]), otherwise);
  return logic(b, IR_OP_OR, chosen, ir_undef_of(p, src[2]));
}

// A second shuffle carries the state of each value, and gives 0 for a lane that is not there.
static ir_operand undef_of_shuffle(const ir_prober *p, ir_builder *b, const ir_instr *instr) {
  enum { ABSENT, DEFINED, UNDEFINED };
  ir_operand word =
      ir_select(b, 32, ir_undef_of(p, instr->src[0]), ir_imm(UNDEFINED), ir_imm(DEFINED));
  ir_instr *twin = ir_emit(b, &instr->form);
  memcpy(twin->src, instr->src, sizeof *twin->src * instr->form.src_count);
  twin->src[0] = word;
  word = twin->dst[0] = ir_new_register(p->program, p->function, 32);
  ir_probe_operands absent = {.marks = {ir_compare(b, IR_W_EQ, IR_U32, word, ir_imm(ABSENT))}};
  ir_emit_probe(b, (ir_site){IR_AT_ABSENT_LANE, .mark_count = 1}, &absent);
  return ir_compare(b, IR_W_NE, IR_U32, word, ir_imm(DEFINED));
}

// Whether the result is put together from parts of its register sources.
static bool combines_bits(const ir_instr *instr) {
  switch (instr->form.op) {
  case IR_OP_MOV:
  case IR_OP_AND:
  case IR_OP_OR:
  case IR_OP_LOP3:
  case IR_OP_PRMT:
  case IR_OP_BFI:
  case IR_OP_SHF: return true;
  default: return false;
  }
}

static ir_operand undef_of_sources(const ir_prober *p, ir_builder *b, const ir_instr *instr) {
  ir_operand result = {0};
  for (unsigned i = 0; i < instr->form.src_count; i++) {
    if (instr->src[i].kind != IR_REG) continue;
    ir_operand own = ir_undef_of(p, instr->src[i]);
    result = result.kind ? logic(b, combines_bits(instr) ? IR_OP_AND : IR_OP_OR, result, own) : own;
  }
  return result.kind ? result : ir_imm(0);
}

static ir_operand undef_of_result(const ir_prober *p, ir_builder *b, const ir_instr *instr,
                                  unsigned index) {
  const ir_form *form = &instr->form;
  const ir_operand *src = instr->src;
  if (!passes_on(instr)) return ir_imm(0);
  if (form->op == IR_OP_SHFL) return index ? ir_imm(0) : undef_of_shuffle(p, b, instr);
  if (form->op == IR_OP_SELP) return undef_of_choice(p, b, src);
  if (form->op == IR_OP_MOV && form->dst_count == form->src_count)
    return ir_undef_of(p, src[index]);
  if ((form->op == IR_OP_AND || form->op == IR_OP_OR) && form->types[0] == IR_PRED)
    return undef_of_logic(b, form->op == IR_OP_AND, src,
                          (ir_operand[]){ir_undef_of(p, src[0]), ir_undef_of(p, src[1])});
  // A comparison that is combined with a predicate may be overruled by it.
  if ((form->op == IR_OP_SETP || form->op == IR_OP_SET) && form->src_count > 2)
    return logic(b, IR_OP_AND, undef_of_sources(p, b, instr), ir_undef_of(p, src[2]));
  return undef_of_sources(p, b, instr);
}

void ir_follow_undefs(ir_prober *p, ir_instr *instr) {
  if (!p->undefs) return;
  ir_builder before = ir_builder_before(p->program, p->function, instr);
  ir_builder after = ir_builder_after(p->program, p->function, instr);
  for (unsigned i = 0; i < instr->form.dst_count; i++) {
    if (!may_be_undefined(p, instr->dst[i])) continue;
    ir_operand undef = undef_of_result(p, &before, instr, i);
    // One result may be the source of another.
    if (instr->form.dst_count > 1) undef = IR_VALUE(&before, IR_FORM(MOV, IR_PRED), 1, undef);
    ir_emit_move(&after, ir_undef_of(p, instr->dst[i]), undef);
  }
}

void ir_probe_use(const ir_prober *p, ir_builder *b, ir_point point, ir_operand operand) {
  if (may_be_undefined(p, operand))
    ir_emit_probe(b, (ir_site){point, .mark_count = 1},
                  &(ir_probe_operands){.marks = {ir_undef_of(p, operand)}});
}
