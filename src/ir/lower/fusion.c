// A floating-point mul and an add or sub, neither with a rounding modifier, may become one fma.
// Deciding that here gives every device the same bits.
//
// The rule is that of ptxas: a product is fused only if all its uses are sums, seen through mov and
// neg, and a sum of two products fuses its first operand. The sums must be in the product's own
// block, unless a factor is a constant, for which a GPU needs no register.
#include "ir/lower/lower.h"

typedef struct product {
  ir_instr *mul;
  uint32_t position;
  ir_operand factors[2];
  bool is_needed; // as a value of its own
  bool is_fused, has_constant;
  bool needs_copies; // a factor is overwritten before the last sum
} product;

// A value that is a product, or its negation.
typedef struct term {
  product *of;
  bool is_negated;
} term;

typedef struct register_state {
  term holds;
  uint32_t written_at;        // the position of the latest definition
  const ir_block *defined_in; // the latest block with an unguarded definition
  uint32_t definitions;
  bool crosses_blocks;
  bool is_read_unseen; // as a result, or ahead of its definition in the order of the blocks
  bool is_constant;
} register_state;

// A sum with a product among its operands, or a mov or neg of one.
typedef struct product_use {
  ir_instr *instr;
  term terms[2];
} product_use;

typedef struct pass {
  ir_lowering *lowering;
  ir_function *function;
  register_state *registers;
  uint32_t position;
  VEC(product_use) uses;
  VEC(product *) products;
} pass;

static bool has_free_rounding(const ir_form *form) {
  return ir_types[form->types[0]].kind == IR_KIND_FLOAT &&
         !IR_WHICH(form, IR_W_RN, IR_W_RZ, IR_W_RM, IR_W_RP);
}

static bool is_sum(const ir_form *form) {
  return (form->op == IR_OP_ADD || form->op == IR_OP_SUB) && has_free_rounding(form);
}

static bool is_alike(const ir_form *a, const ir_form *b) {
  return a->types[0] == b->types[0] && ir_has(a, IR_W_FTZ) == ir_has(b, IR_W_FTZ);
}

static bool writes_one_register(const ir_instr *instr) {
  return instr->guard.kind == IR_NONE && instr->form.dst_count == 1 && instr->dst[0].kind == IR_REG;
}

static bool passes_on(const ir_instr *instr, const product *source) {
  if (!writes_one_register(instr) || instr->form.src_count != 1) return false;
  return instr->form.op == IR_OP_MOV ||
         (instr->form.op == IR_OP_NEG && is_alike(&instr->form, &source->mul->form));
}

static term term_in(const pass *p, ir_operand operand) {
  return operand.kind == IR_REG ? p->registers[operand.id].holds : (term){0};
}

static void note_sum(pass *p, ir_instr *sum) {
  product_use use = {sum, {term_in(p, sum->src[0]), term_in(p, sum->src[1])}};
  for (unsigned i = 0; i < 2; i++) {
    product *of = use.terms[i].of;
    if (!of) continue;
    of->is_needed |= of == use.terms[!i].of || !is_alike(&sum->form, &of->mul->form);
    for (unsigned f = 0; f < 2; f++)
      of->needs_copies |= of->factors[f].kind == IR_REG &&
                          p->registers[of->factors[f].id].written_at >= of->position;
  }
  if (use.terms[0].of || use.terms[1].of) VEC_PUSH(&p->lowering->scratch, &p->uses, use);
}

static bool has_one_value(const register_state *state) {
  return state->definitions == 1 && !state->is_read_unseen;
}

static bool is_constant(const pass *p, ir_operand operand) {
  return operand.kind == IR_IMM || (operand.kind == IR_REG && p->registers[operand.id].is_constant);
}

static bool is_kernel_parameter(const pass *p, ir_operand address) {
  if (address.kind != IR_VARIABLE || p->function != p->lowering->program->functions.items[0])
    return false;
  VEC_EACH (param, &p->function->params)
    if (param->kind == IR_VARIABLE && param->id == address.id) return true;
  return false;
}

static bool gives_constant(const pass *p, const ir_instr *instr) {
  const ir_form *form = &instr->form;
  if (instr->guard.kind != IR_NONE || form->src_count != 1) return false;
  if (form->op == IR_OP_MOV || form->op == IR_OP_NEG) return is_constant(p, instr->src[0]);
  return form->op == IR_OP_LD && (is_kernel_parameter(p, instr->src[0]) ||
                                  (ir_has(form, IR_W_CONST) && instr->src[0].kind == IR_SYMBOL));
}

// Returns the term that the instruction's result is, if any.
static term note_sources(pass *p, ir_instr *instr) {
  arena *scratch = &p->lowering->scratch;
  const ir_form *form = &instr->form;
  if (is_sum(form)) {
    note_sum(p, instr);
    return (term){0};
  }
  for (unsigned i = 0; i < form->src_count; i++) {
    term source = term_in(p, instr->src[i]);
    if (!source.of) continue;
    if (passes_on(instr, source.of)) {
      VEC_PUSH(scratch, &p->uses, (product_use){instr, {source}});
      return (term){source.of, source.is_negated != (form->op == IR_OP_NEG)};
    }
    source.of->is_needed = true;
  }
  if (form->op != IR_OP_MUL || !has_free_rounding(form) || ir_has(form, IR_W_SAT) ||
      !writes_one_register(instr))
    return (term){0};
  product *made = ARENA_NEW(scratch, product);
  *made =
      (product){.mul = instr, .position = p->position, .factors = {instr->src[0], instr->src[1]}};
  made->has_constant = is_constant(p, instr->src[0]) || is_constant(p, instr->src[1]);
  VEC_PUSH(scratch, &p->products, made);
  return (term){made, false};
}

static void note_results(pass *p, const ir_instr *instr, term result) {
  for (unsigned i = 0; i < instr->form.dst_count; i++) {
    if (instr->dst[i].kind != IR_REG) continue;
    register_state *state = &p->registers[instr->dst[i].id];
    if (instr->guard.kind != IR_NONE && state->holds.of) state->holds.of->is_needed = true;
    state->holds = result;
    state->is_constant = has_one_value(state) && gives_constant(p, instr);
    state->written_at = p->position;
  }
}

static void note_block_end(pass *p, const ir_block *block) {
  IR_EACH_INSTR (instr, block) {
    if (!writes_one_register(instr)) continue;
    register_state *state = &p->registers[instr->dst[0].id];
    product *of = state->crosses_blocks ? state->holds.of : NULL;
    if (of && of->has_constant && of->mul->block == block && has_one_value(state)) {
      of->needs_copies = true;
      continue;
    }
    if (of) of->is_needed = true;
    state->holds = (term){0};
  }
}

static void copy_factors(pass *p, product *of) {
  ir_builder b = ir_builder_before(p->lowering->program, p->function, of->mul);
  for (unsigned i = 0; i < 2; i++) {
    if (of->factors[i].kind != IR_REG) continue;
    ir_operand copy =
        ir_new_register(b.program, b.function, ir_register_bits(b.function, of->factors[i]));
    ir_emit_move(&b, copy, of->factors[i]);
    of->factors[i] = copy;
  }
  of->needs_copies = false;
}

static void fuse(pass *p, ir_instr *sum, unsigned index, term fused) {
  if (fused.of->needs_copies) copy_factors(p, fused.of);
  fused.of->is_fused = true;
  ir_builder b = ir_builder_before(p->lowering->program, p->function, sum);
  ir_type type = sum->form.types[0];
  bool is_difference = sum->form.op == IR_OP_SUB;
  ir_operand x = fused.of->factors[0], addend = sum->src[!index];
  if (fused.is_negated != (is_difference && index == 1))
    x = IR_VALUE(&b, IR_FORM(NEG, type), ir_types[type].bits, x);
  if (is_difference && index == 0)
    addend = IR_VALUE(&b, IR_FORM(NEG, type), ir_types[type].bits, addend);

  ir_form form = IR_FORM(FMA, type, IR_W_RN);
  for (unsigned i = 0; i < IR_MAX_WORDS - 1; i++) form.words[i + 1] = sum->form.words[i];
  ir_copy_guard(IR_ASSIGN(&b, form, sum->dst[0], x, fused.of->factors[1], addend), sum);
  ir_remove(sum);
}

static void fuse_sum(pass *p, const product_use *use) {
  bool is_done = false;
  for (unsigned i = 0; i < 2; i++) {
    product *of = use->terms[i].of;
    if (!of) continue;
    of->is_needed |= is_done;
    if (of->is_needed) continue;
    fuse(p, use->instr, i, use->terms[i]);
    is_done = true;
  }
}

static bool is_spent(const product *of) {
  return of->is_fused && !of->is_needed;
}

static void note_block(pass *p, ir_block *block) {
  IR_EACH_INSTR (instr, block) {
    p->position++;
    note_results(p, instr, note_sources(p, instr));
  }
  note_block_end(p, block);
}

static void fuse_all(pass *p) {
  VEC_EACH (use, &p->uses) {
    if (is_sum(&use->instr->form)) fuse_sum(p, use);
  }
  VEC_EACH (use, &p->uses) {
    if (!is_sum(&use->instr->form) && is_spent(use->terms[0].of)) ir_remove(use->instr);
  }
  VEC_EACH (of, &p->products) {
    if (is_spent(*of)) ir_remove((*of)->mul);
  }
}

static void note_read(pass *p, const ir_block *block, ir_operand operand) {
  if (operand.kind != IR_REG) return;
  register_state *state = &p->registers[operand.id];
  state->crosses_blocks |= state->defined_in != block;
  state->is_read_unseen |= !state->definitions;
}

static void find_crossing_registers(pass *p, const ir_block *block) {
  IR_EACH_INSTR (instr, block) {
    for (unsigned i = 0; i < instr->form.src_count; i++) note_read(p, block, instr->src[i]);
    for (unsigned i = 0; i < instr->form.dst_count; i++) {
      if (instr->dst[i].kind != IR_REG) continue;
      register_state *state = &p->registers[instr->dst[i].id];
      state->definitions++;
      if (instr->guard.kind == IR_NONE) state->defined_in = block;
    }
  }
}

bool ir_lower_fusion(ir_lowering *l, ir_function *function) {
  pass p = {.lowering = l,
            .function = function,
            .registers = ARENA_ARRAY(&l->scratch, register_state, function->registers.count)};
  VEC_EACH (result, &function->results) {
    if (result->kind != IR_REG) continue;
    p.registers[result->id].crosses_blocks = p.registers[result->id].is_read_unseen = true;
  }
  VEC_EACH (param, &function->params) {
    if (param->kind == IR_REG) p.registers[param->id].definitions++;
  }
  VEC_EACH (block, &function->blocks) find_crossing_registers(&p, *block);
  VEC_EACH (block, &function->blocks) note_block(&p, *block);
  fuse_all(&p);
  return true;
}
