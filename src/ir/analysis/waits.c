#include "ir/analysis/waits.h"

#include "ir/opcode.h"

// What depends on the polls of one loop.
typedef struct taint {
  const ir_program *program;
  const ir_function *function;
  const ir_cfg *cfg;
  const ir_loop *loop;
  bool *values;
  bool control;        // some branch in the loop does
  bool private_memory; // such a value may be in shared or local memory
  bool all_memory;     // the loop sleeps or fences, which makes every load a poll
  bool changed;
} taint;

static void mark(taint *t, bool *flag) {
  t->changed |= !*flag;
  *flag = true;
}

static bool is_tainted(const taint *t, ir_operand operand) {
  return operand.kind == IR_REG && t->values[operand.id];
}

static bool any_source_tainted(const taint *t, const ir_instr *instr, unsigned first) {
  for (unsigned i = first; i < instr->form.src_count; i++)
    if (is_tainted(t, instr->src[i])) return true;
  return false;
}

static bool may_be_private(const ir_form *form) {
  ir_reach reach = ir_reach_of(form);
  return reach != IR_REACH_GLOBAL && reach != IR_REACH_CONSTANT;
}

static bool is_real_call(const taint *t, const ir_instr *instr) {
  return instr->form.op == IR_OP_CALL && ir_find_function(t->program, instr->src[0].id);
}

static bool polls(const taint *t, const ir_instr *instr) {
  const ir_form *form = &instr->form;
  if (form->op == IR_OP_PHI) return false;
  if (form->op == IR_OP_CALL) return is_real_call(t, instr);
  if (form->src_count && instr->src[0].kind == IR_SPECIAL) return !ir_is_pure(instr);
  if (form->op == IR_OP_LD && ir_reach_of(form) != IR_REACH_CONSTANT) {
    if (t->all_memory || (t->private_memory && may_be_private(form))) return true;
    if (ir_has(form, IR_W_CV) || ir_has(form, IR_W_CG)) return true;
  }
  return ir_effects(form) & IR_POLLS;
}

static void visit(taint *t, const ir_instr *instr) {
  ir_op op = instr->form.op;
  if (op == IR_OP_NANOSLEEP || op == IR_OP_MEMBAR || op == IR_OP_FENCE || is_real_call(t, instr))
    mark(t, &t->all_memory);
  if (op == IR_OP_ST && may_be_private(&instr->form) &&
      (t->control || any_source_tainted(t, instr, 1)))
    mark(t, &t->private_memory);
  bool chosen_by_poll = op == IR_OP_PHI && t->control && instr->block->index != t->loop->first &&
                        !ir_is_header(t->cfg, instr->block);
  if (!chosen_by_poll && !polls(t, instr) && !any_source_tainted(t, instr, 0)) return;
  for (unsigned i = 0; i < instr->form.dst_count; i++)
    if (instr->dst[i].kind == IR_REG) mark(t, &t->values[instr->dst[i].id]);
}

static void spread(taint *t) {
  do {
    t->changed = false;
    for (uint32_t i = t->loop->first; i <= t->loop->last; i++) {
      const ir_block *block = t->function->blocks.items[i];
      IR_EACH_INSTR (instr, block) visit(t, instr);
      if (is_tainted(t, block->condition)) mark(t, &t->control);
    }
  } while (t->changed);
}

static bool loop_waits(taint *t) {
  spread(t);
  const ir_block *latch = t->function->blocks.items[t->loop->last];
  bool has_exit = false;
  for (uint32_t i = t->loop->first; i <= t->loop->last; i++) {
    const ir_block *block = t->function->blocks.items[i];
    VEC_EACH (succ, &block->succs) {
      if (ir_loop_contains(t->loop, *succ)) continue;
      has_exit = true;
      if (is_tainted(t, block->condition)) return true;
      if (t->control && !ir_dominates(t->cfg, block, latch)) return true;
    }
  }
  return !has_exit;
}

bool *ir_find_waits(arena *scratch, const ir_program *program, const ir_function *function,
                    const ir_cfg *cfg) {
  bool *waits = ARENA_ARRAY(scratch, bool, cfg->loops.count);
  VEC_EACH (loop, &cfg->loops) {
    arena own = {0};
    taint t = {program, function, cfg, *loop,
               .values = ARENA_ARRAY(&own, bool, function->registers.count)};
    waits[(*loop)->index] = loop_waits(&t);
    arena_free(&own);
  }
  return waits;
}
