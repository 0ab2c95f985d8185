#include "base/map.h"
#include "ir/passes/fold.h"
#include "ir/passes/passes.h"

// Most of the gain comes in two rounds; the limit bounds the time on hostile input.
enum { MOST_ROUNDS = 8, MOST_NUMBERED_SOURCES = 4 };

typedef struct simplifier {
  ir_folder folder;
  arena scratch;
  ir_cfg cfg;
  ir_defs defs;
  map seen; // from an expression to its latest instruction
} simplifier;

typedef struct expression {
  ir_form form;
  struct {
    uint64_t kind_and_id;
    int64_t value;
  } sources[MOST_NUMBERED_SOURCES];
} expression;

static void substitute(const simplifier *s, ir_operand *operand) {
  while (operand->kind == IR_REG && operand->id < s->defs.count) {
    ir_operand with = s->folder.replacement[operand->id];
    if (with.kind == IR_NONE) return;
    *operand = operand->is_address ? ir_address(with, operand->value) : with;
  }
}

static void substitute_sources(const simplifier *s, ir_instr *instr) {
  for (unsigned i = 0; i < instr->form.src_count; i++) substitute(s, &instr->src[i]);
}

static bool fold_phi(simplifier *s, const ir_instr *phi) {
  ir_operand only = {0};
  for (unsigned i = 0; i < phi->form.src_count; i++) {
    if (ir_same_operand(phi->src[i], phi->dst[0])) continue;
    if (only.kind != IR_NONE && !ir_same_operand(only, phi->src[i])) return false;
    only = phi->src[i];
  }
  return only.kind != IR_NONE && ir_replace_result(&s->folder, phi, 0, only);
}

static bool reuse_earlier(simplifier *s, ir_instr *instr) {
  if (instr->form.src_count > MOST_NUMBERED_SOURCES || !ir_is_pure(instr)) return false;
  expression *key = ARENA_NEW(&s->scratch, expression);
  memcpy(&key->form, &instr->form, sizeof key->form);
  memset(key->form.groups, 0, sizeof key->form.groups);
  key->form.types_at = key->form.predicates = 0;
  for (unsigned i = 0; i < instr->form.src_count; i++) {
    key->sources[i].kind_and_id = (uint64_t)instr->src[i].kind << 32 | instr->src[i].id;
    key->sources[i].value = instr->src[i].value;
  }
  uintptr_t *slot = map_insert(&s->scratch, &s->seen, key, sizeof *key);
  const ir_instr *earlier = (const ir_instr *)*slot;
  // Reuse from inside a finished loop would cost a blend in each of its iterations.
  bool is_usable = earlier && ir_dominates(&s->cfg, earlier->block, instr->block) &&
                   ir_loop_contains(s->cfg.loop_of[earlier->block->index], instr->block);
  for (unsigned i = 0; is_usable && i < instr->form.dst_count; i++)
    is_usable = earlier->dst[i].kind == IR_REG || instr->dst[i].kind != IR_REG;
  if (!is_usable) {
    *slot = (uintptr_t)instr;
    return false;
  }
  for (unsigned i = 0; i < instr->form.dst_count; i++)
    ir_replace_result(&s->folder, instr, i, earlier->dst[i]);
  return true;
}

static void simplify_instr(simplifier *s, ir_instr *instr) {
  substitute_sources(s, instr);
  // One made in this round waits for the next, when its results have places in the tables.
  if (instr->form.dst_count && instr->dst[0].kind == IR_REG && instr->dst[0].id >= s->defs.count)
    return;
  bool is_gone = instr->form.op == IR_OP_PHI
                     ? fold_phi(s, instr)
                     : ir_fold(&s->folder, instr) || reuse_earlier(s, instr);
  if (is_gone) ir_remove(instr);
}

static void drop_edge(ir_block *from, ir_block *to) {
  ir_remove_pred(to, ir_pred_index(to, from));
}

static void simplify_ending(simplifier *s, ir_block *block) {
  substitute(s, &block->condition);
  if (block->ending == IR_BRANCH && block->condition.kind == IR_IMM) {
    unsigned taken = block->condition.value & 1 ? 0 : 1;
    drop_edge(block, block->succs.items[1 - taken]);
    ir_set_jump(s->folder.program, block, block->succs.items[taken]);
    s->folder.changed = true;
  }
  if (block->ending == IR_JUMP && ir_is_bare_exit(block->succs.items[0])) {
    drop_edge(block, block->succs.items[0]);
    block->ending = IR_EXIT;
    block->succs.count = 0;
    s->folder.changed = true;
  }
}

// Absorbs successors that have no other way in. They are left unreachable.
static void merge_straight_line(simplifier *s, ir_block *block) {
  while (block->ending == IR_JUMP) {
    ir_block *next = block->succs.items[0];
    if (next->preds.count != 1 || (next->first && next->first->form.op == IR_OP_PHI)) return;
    ir_builder b = ir_builder_at_end(s->folder.program, s->folder.function, block);
    IR_EACH_INSTR (instr, next) ir_move(&b, instr);
    VEC_EACH (succ, &next->succs) (*succ)->preds.items[ir_pred_index(*succ, next)] = block;
    block->ending = next->ending;
    block->condition = next->condition;
    block->ending_place = next->ending_place;
    block->succs = next->succs;
    *next = (ir_block){.index = next->index, .ending = IR_EXIT};
  }
}

static bool run_round(ir_program *program, ir_function *function) {
  simplifier s = {0};
  s.cfg = ir_order_blocks(&s.scratch, program, function);
  s.defs = ir_find_defs(&s.scratch, function);
  s.folder = (ir_folder){program, function, &s.defs,
                         ARENA_ARRAY(&s.scratch, ir_operand, s.defs.count), false};
  VEC_EACH (block, &function->blocks) {
    IR_EACH_INSTR (instr, *block) simplify_instr(&s, instr);
    simplify_ending(&s, *block);
  }
  IR_EACH_IN_FUNCTION (instr, function) substitute_sources(&s, instr);
  VEC_EACH (block, &function->blocks) substitute(&s, &(*block)->condition);
  VEC_EACH (result, &function->results) substitute(&s, result);
  ir_order_blocks(&s.scratch, program, function);
  VEC_EACH (block, &function->blocks) merge_straight_line(&s, *block);
  ir_order_blocks(&s.scratch, program, function);
  ir_remove_dead_code(program, function);
  arena_free(&s.scratch);
  return s.folder.changed;
}

void ir_simplify(ir_program *program, ir_function *function) {
  for (unsigned round = 0; round < MOST_ROUNDS && run_round(program, function);) round++;
}
