// One register at a time: find where it is live, then walk those blocks in order. The graph is
// reducible, so the only values not yet known on the way are those of back edges.
#include "ir/passes/integer.h"
#include "ir/passes/passes.h"

// A phi's source counts as read at the end of its predecessor.
typedef struct mention {
  ir_block *block;
  ir_operand *operand;
  bool is_def;
} mention;

typedef VEC(mention) mentions;

typedef struct reaching {
  ir_operand value;
  const ir_block *defined_in; // NULL where nothing was ever assigned, which reads as 0
} reaching;

typedef struct converter {
  ir_program *program;
  ir_function *function;
  arena scratch;
  ir_cfg cfg;
  mentions *of; // by original register, in program order
  // For the register at hand:
  bitset defines, live_in, touched;
  reaching *out;
  VEC(ir_instr *) phis;
  ir_blocks work;
} converter;

static void note(converter *c, ir_block *block, ir_operand *operand, bool is_def) {
  if (operand->kind == IR_REG)
    VEC_PUSH(&c->scratch, &c->of[operand->id], (mention){block, operand, is_def});
}

static void note_block(converter *c, ir_block *block) {
  IR_EACH_INSTR (instr, block) {
    if (instr->form.op != IR_OP_PHI)
      for (unsigned i = 0; i < instr->form.src_count; i++) note(c, block, &instr->src[i], false);
    for (unsigned i = 0; i < instr->form.dst_count; i++) note(c, block, &instr->dst[i], true);
  }
  note(c, block, &block->condition, false);
  VEC_EACH (succ, &block->succs) {
    IR_EACH_PHI (phi, *succ) note(c, block, &phi->src[ir_pred_index(*succ, block)], false);
  }
  if (block->ending == IR_RETURN) {
    VEC_EACH (result, &c->function->results) note(c, block, result, false);
  }
}

static bool is_in_shape(const converter *c, const mentions *all) {
  if (!all->count) return true;
  if (!all->items[0].is_def) return false;
  const ir_block *home = all->items[0].block;
  for (uint32_t i = 1; i < all->count; i++) {
    const mention *m = &all->items[i];
    if (m->is_def || !ir_loop_contains(c->cfg.loop_of[home->index], m->block)) return false;
    if (!c->function->is_ssa && !ir_dominates(&c->cfg, home, m->block)) return false;
  }
  return true;
}

static void find_live_blocks(converter *c, const mentions *all) {
  VEC_EACH (m, all) {
    if (m->is_def) bitset_add(c->defines, m->block->index);
    if (!bitset_has(c->defines, m->block->index)) VEC_PUSH(&c->scratch, &c->work, m->block);
  }
  while (c->work.count) {
    ir_block *block = c->work.items[--c->work.count];
    if (bitset_has(c->live_in, block->index)) continue;
    bitset_add(c->live_in, block->index);
    VEC_EACH (pred, &block->preds) {
      if (!bitset_has(c->defines, (*pred)->index)) VEC_PUSH(&c->scratch, &c->work, *pred);
    }
  }
  bitset_copy(c->touched, c->live_in);
  bitset_merge(c->touched, c->defines);
}

static bool needs_phi(const converter *c, const ir_block *block, reaching *common) {
  if (ir_is_header(&c->cfg, block)) {
    int def = bitset_next(c->defines, block->index);
    if (def != BITSET_END && (uint32_t)def <= c->cfg.loop_of[block->index]->last) return true;
  }
  bool is_first = true;
  VEC_EACH (pred, &block->preds) {
    if ((*pred)->index >= block->index) continue;
    reaching from = c->out[(*pred)->index];
    if (!is_first && !ir_same_operand(from.value, common->value)) return true;
    *common = from;
    is_first = false;
  }
  return common->defined_in && !ir_loop_contains(c->cfg.loop_of[common->defined_in->index], block);
}

static reaching value_on_entry(converter *c, ir_block *block, unsigned bits) {
  reaching common = {ir_imm(0), NULL};
  if (!needs_phi(c, block, &common)) return common;
  ir_form form = IR_FORM(PHI, ir_bits_type(bits));
  form.dst_count = 1;
  form.src_count = (uint16_t)block->preds.count;
  ir_builder b = ir_builder_at_start(c->program, c->function, block);
  ir_instr *phi = ir_emit(&b, &form);
  phi->dst[0] = ir_new_register(c->program, c->function, bits);
  VEC_PUSH(&c->scratch, &c->phis, phi);
  return (reaching){phi->dst[0], block};
}

static void rename_register(converter *c, uint32_t id) {
  const mentions *all = &c->of[id];
  unsigned bits = c->function->registers.items[id].bits;
  find_live_blocks(c, all);
  uint32_t next = 0;
  BITSET_EACH (index, c->touched) {
    ir_block *block = c->function->blocks.items[index];
    reaching now = {ir_imm(0), NULL};
    if (bitset_has(c->live_in, block->index)) now = value_on_entry(c, block, bits);
    for (; next < all->count && all->items[next].block == block; next++) {
      ir_operand *operand = all->items[next].operand;
      if (all->items[next].is_def)
        now = (reaching){ir_new_register(c->program, c->function, bits), block};
      operand->kind = now.value.kind;
      operand->id = now.value.id;
    }
    c->out[index] = now;
    bitset_remove(c->live_in, block->index);
  }
  VEC_EACH (phi, &c->phis) {
    for (unsigned i = 0; i < (*phi)->form.src_count; i++)
      (*phi)->src[i] = c->out[(*phi)->block->preds.items[i]->index].value;
  }
  c->phis.count = 0;
  bitset_copy(c->defines, c->live_in); // empty by now
}

void ir_build_ssa(ir_program *program, ir_function *function) {
  converter c = {.program = program, .function = function};
  c.cfg = ir_order_blocks(&c.scratch, program, function);
  uint32_t blocks = function->blocks.count, registers = function->registers.count;
  c.of = ARENA_ARRAY(&c.scratch, mentions, registers);
  c.defines = bitset_new(&c.scratch, blocks);
  c.live_in = bitset_new(&c.scratch, blocks);
  c.touched = bitset_new(&c.scratch, blocks);
  c.out = ARENA_ARRAY(&c.scratch, reaching, blocks);

  bool returns = false;
  VEC_EACH (block, &function->blocks) returns |= (*block)->ending == IR_RETURN;
  if (!returns) {
    VEC_EACH (result, &function->results) *result = ir_imm(0);
  }
  VEC_EACH (param, &function->params) note(&c, function->blocks.items[0], param, true);
  VEC_EACH (block, &function->blocks) note_block(&c, *block);
  for (uint32_t id = 0; id < registers; id++)
    if (!is_in_shape(&c, &c.of[id])) rename_register(&c, id);
  function->is_ssa = true;
  arena_free(&c.scratch);
}
