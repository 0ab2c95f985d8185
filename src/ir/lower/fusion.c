// A floating-point mul and an add or sub, neither with a rounding modifier, may become one fma.
// Deciding that here gives every device the same bits.
#include "ir/lower/lower.h"

typedef struct register_state {
  uint32_t uses, definitions;
  uint32_t written_at; // the position of the latest definition
  ir_instr *product;   // that definition, if it is a multiplication that may be fused
} register_state;

typedef struct pass {
  ir_program *program;
  ir_function *function;
  register_state *registers;
} pass;

static bool is_fusable(const ir_instr *instr) {
  const ir_form *form = &instr->form;
  if (ir_types[form->types[0]].kind != IR_KIND_FLOAT || form->types[1]) return false;
  return !ir_has(form, IR_W_RN) && !ir_has(form, IR_W_RZ) && !ir_has(form, IR_W_RM) &&
         !ir_has(form, IR_W_RP);
}

static bool is_product(const ir_instr *instr) {
  return instr->form.op == IR_OP_MUL && is_fusable(instr) && instr->guard.kind == IR_NONE &&
         !ir_has(&instr->form, IR_W_SAT);
}

// The multiplication whose result is source `index` of `sum`, if the two can be fused.
static ir_instr *product_for(const pass *p, const ir_instr *sum, unsigned index) {
  if (sum->src[index].kind != IR_REG) return NULL;
  const register_state *state = &p->registers[sum->src[index].id];
  ir_instr *product = state->product;
  if (!product || product->block != sum->block || state->uses != state->definitions ||
      product->form.types[0] != sum->form.types[0] ||
      ir_has(&product->form, IR_W_FTZ) != ir_has(&sum->form, IR_W_FTZ))
    return NULL;
  for (unsigned i = 0; i < 2; i++)
    if (product->src[i].kind == IR_REG &&
        p->registers[product->src[i].id].written_at >= state->written_at)
      return NULL;
  return product;
}

static ir_operand negated(ir_builder *b, ir_type type, ir_operand value) {
  return IR_VALUE(b, IR_FORM(NEG, type), ir_types[type].bits, value);
}

static void fuse(pass *p, ir_instr *sum, unsigned index, ir_instr *product) {
  ir_builder b = ir_builder_before(p->program, p->function, sum);
  ir_type type = sum->form.types[0];
  ir_operand sources[] = {product->src[0], product->src[1], sum->src[!index]};
  if (sum->form.op == IR_OP_SUB) {
    ir_operand *subtracted = &sources[index == 0 ? 2 : 0];
    *subtracted = negated(&b, type, *subtracted);
  }
  ir_form form = IR_FORM(FMA, type, IR_W_RN);
  for (unsigned i = 0; i < IR_MAX_WORDS - 1; i++) form.words[i + 1] = sum->form.words[i];
  form.dst_count = 1;
  form.src_count = 3;
  ir_instr *fused = ir_emit(&b, &form);
  fused->dst[0] = sum->dst[0];
  for (unsigned i = 0; i < 3; i++) fused->src[i] = sources[i];
  ir_copy_guard(fused, sum);
  register_state *state = &p->registers[product->dst[0].id];
  if (state->uses == 1) ir_remove(product);
  state->product = NULL;
  ir_remove(sum);
}

static void visit(pass *p, ir_instr *instr, uint32_t position) {
  if ((instr->form.op == IR_OP_ADD || instr->form.op == IR_OP_SUB) && is_fusable(instr)) {
    for (unsigned i = 0; i < 2; i++) {
      ir_instr *product = product_for(p, instr, i);
      if (!product) continue;
      fuse(p, instr, i, product);
      break;
    }
  }
  for (unsigned i = 0; i < instr->form.dst_count; i++) {
    if (instr->dst[i].kind != IR_REG) continue;
    register_state *state = &p->registers[instr->dst[i].id];
    state->written_at = position;
    state->product = is_product(instr) ? instr : NULL;
  }
}

static void count_uses(pass *p, const ir_instr *instr) {
  for (unsigned i = 0; i < instr->form.dst_count; i++)
    if (instr->dst[i].kind == IR_REG) p->registers[instr->dst[i].id].definitions++;
  for (unsigned i = 0; i < instr->form.src_count; i++)
    if (instr->src[i].kind == IR_REG) p->registers[instr->src[i].id].uses++;
}

bool ir_lower_fusion(ir_lowering *l, ir_function *function) {
  if (l->program->module->symbols.items[function->symbol].is_debug) return true;
  pass p = {l->program, function,
            ARENA_ARRAY(&l->scratch, register_state, function->registers.count)};
  VEC_EACH (result, &function->results) {
    if (result->kind == IR_REG) p.registers[result->id].uses++;
  }
  VEC_EACH (block, &function->blocks) {
    IR_EACH_INSTR (instr, *block) count_uses(&p, instr);
  }
  uint32_t position = 0;
  VEC_EACH (block, &function->blocks) {
    IR_EACH_INSTR (instr, *block) visit(&p, instr, ++position);
  }
  return true;
}
