// The invariants of each stage. Dominators are worked out here again, in the plainest way, so that
// a fault in the analysis that the passes use cannot hide itself.
#include <string.h>

#include "base/bits.h"
#include "ir/ir.h"
#include "ir/opcode.h"

typedef struct definition {
  const ir_block *block;
  uint32_t position; // 0 for a parameter; instructions count from 1
} definition;

typedef struct verifier {
  const ir_program *program;
  const ir_function *function;
  diag *error;
  arena arena;
  const ir_block *block; // where a failure is
  const ir_instr *instr;
  definition *definitions; // in SSA, for each register
  uint64_t *dominators;    // in SSA, a set of `set_words` words for each block
  size_t set_words;
} verifier;

#define REQUIRE(v, condition, ...)                                                                 \
  do {                                                                                             \
    if (!(condition)) return diag_fail((v)->error, __VA_ARGS__);                                   \
  } while (0)

static bool is_own_block(const verifier *v, const ir_block *block) {
  const ir_blocks *blocks = &v->function->blocks;
  return block && block->index < blocks->count && blocks->items[block->index] == block;
}

static bool is_predicate(const verifier *v, ir_operand operand) {
  return operand.kind == IR_REG && v->function->registers.items[operand.id].bits == 1;
}

static bool check_symbol(verifier *v, ir_operand operand, bool is_callee) {
  REQUIRE(v, operand.id < v->program->module->symbols.count, "no symbol %u", operand.id);
  const ir_symbol *symbol = &v->program->module->symbols.items[operand.id];
  bool is_function = symbol->kind == IR_IS_FUNCTION;
  REQUIRE(v, is_function || !is_callee, "'%s' is not a function", symbol->name);
  bool needs_address = is_function ? !is_callee : symbol->variable.space == IR_SPACE_SHARED;
  REQUIRE(v, !v->function->is_lowered || !needs_address, "'%s' has no address", symbol->name);
  return true;
}

static bool check_operand(verifier *v, ir_operand operand, bool is_callee) {
  const ir_function *function = v->function;
  switch ((ir_operand_kind)operand.kind) {
  case IR_NONE:
  case IR_IMM: return true;
  case IR_REG:
    REQUIRE(v, operand.id < function->registers.count, "no register %u", operand.id);
    REQUIRE(v, operand.is_address || !operand.value, "register %u has an offset", operand.id);
    return true;
  case IR_SYMBOL: return check_symbol(v, operand, is_callee);
  case IR_VARIABLE:
    REQUIRE(v, !function->is_lowered, "variable %u has no address", operand.id);
    REQUIRE(v, operand.id < function->variables.count, "no variable %u", operand.id);
    return true;
  case IR_SPECIAL:
    REQUIRE(v, operand.id < IR_SPECIAL_COUNT, "no special register %u", operand.id);
    REQUIRE(v, !function->is_lowered || (v->instr && v->instr->form.op == IR_OP_MOV),
            "only mov may read %s", ir_specials[operand.id].name);
    return true;
  case IR_FRAME:
  case IR_PARAMS: REQUIRE(v, function->is_lowered, "an address before lowering"); return true;
  }
  return diag_fail(v->error, "an operand of kind %u", operand.kind);
}

static bool check_call(verifier *v, const ir_instr *call) {
  REQUIRE(v, call->form.src_count > 0, "no callee");
  if (!v->function->is_lowered) return true;
  REQUIRE(v, call->src[0].kind == IR_SYMBOL, "a call through a pointer");
  const ir_function *callee = ir_find_function(v->program, call->src[0].id);
  REQUIRE(v, !callee || callee->params.count + 1 == call->form.src_count,
          "the arguments do not match the callee");
  REQUIRE(v, !callee || callee->results.count == call->form.dst_count,
          "the results do not match the callee");
  return true;
}

static bool check_phi(verifier *v, const ir_instr *phi) {
  REQUIRE(v, v->function->is_ssa, "a phi outside SSA");
  REQUIRE(v, !phi->previous || phi->previous->form.op == IR_OP_PHI, "a phi after an instruction");
  REQUIRE(v, phi->form.dst_count == 1 && phi->form.src_count == phi->block->preds.count,
          "%u sources for %u predecessors", phi->form.src_count, phi->block->preds.count);
  return true;
}

static bool check_instruction(verifier *v, const ir_instr *instr) {
  const ir_form *form = &instr->form;
  bool is_call = form->op == IR_OP_CALL;
  REQUIRE(v, instr->block == v->block, "it belongs to another block");
  REQUIRE(v, (instr->next ? instr->next->previous : v->block->last) == instr, "a broken list");
  if (!check_operand(v, instr->guard, false)) return false;
  REQUIRE(v, instr->guard.kind == IR_NONE || !v->function->is_ssa, "a guard in SSA");
  REQUIRE(v, instr->guard.kind == IR_NONE || is_predicate(v, instr->guard),
          "the guard is not a predicate");
  for (unsigned i = 0; i < form->dst_count; i++) {
    unsigned kind = instr->dst[i].kind;
    REQUIRE(v, kind == IR_REG || kind == IR_NONE || (is_call && kind == IR_VARIABLE),
            "result %u is not a register", i);
    if (!check_operand(v, instr->dst[i], false)) return false;
  }
  for (unsigned i = 0; i < form->src_count; i++) {
    REQUIRE(v, instr->src[i].kind != IR_NONE, "source %u is missing", i);
    if (!check_operand(v, instr->src[i], is_call && i == 0)) return false;
  }
  if (form->op == IR_OP_PHI) return check_phi(v, instr);
  return is_call ? check_call(v, instr) : ir_form_check(form, v->error);
}

static bool check_ending(verifier *v, const ir_block *block) {
  static const unsigned successors[IR_EXIT + 1] = {[IR_JUMP] = 1, [IR_BRANCH] = 2};
  if (!check_operand(v, block->condition, false)) return false;
  if (block->ending == IR_SWITCH)
    REQUIRE(v, !v->function->is_lowered && block->succs.count, "a switch, or one with no target");
  else
    REQUIRE(v, block->succs.count == successors[block->ending], "%u successors",
            block->succs.count);
  REQUIRE(v,
          block->ending != IR_BRANCH || is_predicate(v, block->condition) ||
              block->condition.kind == IR_IMM,
          "the condition is not a predicate");
  VEC_EACH (succ, &block->succs) {
    REQUIRE(v, is_own_block(v, *succ), "a successor that is not in the function");
    REQUIRE(v, (*succ)->index != 0, "an edge to the entry");
  }
  return true;
}

static bool check_block(verifier *v, const ir_block *block) {
  REQUIRE(v, block->first ? !block->first->previous : !block->last, "a broken list");
  IR_EACH_INSTR (instr, block) {
    v->instr = instr;
    if (!check_instruction(v, instr)) return false;
  }
  v->instr = NULL;
  return check_ending(v, block);
}

static unsigned occurrences(const ir_blocks *list, const ir_block *block) {
  unsigned count = 0;
  VEC_EACH (item, list) count += *item == block;
  return count;
}

static bool check_preds(verifier *v, const ir_block *block) {
  VEC_EACH (succ, &block->succs)
    REQUIRE(v, occurrences(&(*succ)->preds, block) == occurrences(&block->succs, *succ),
            "it is missing from the predecessors of block %u", (*succ)->index);
  VEC_EACH (pred, &block->preds)
    REQUIRE(v, is_own_block(v, *pred) && occurrences(&(*pred)->succs, block),
            "a predecessor that does not lead here");
  return true;
}

static bool define(verifier *v, ir_operand result, uint32_t position) {
  if (result.kind != IR_REG) return true;
  REQUIRE(v, !v->definitions[result.id].block, "register %u is defined twice", result.id);
  v->definitions[result.id] = (definition){v->block, position};
  return true;
}

static bool check_definitions(verifier *v, const ir_block *block) {
  VEC_EACH (param, &v->function->params) {
    if (block->index == 0 && !define(v, *param, 0)) return false;
  }
  uint32_t position = 0;
  IR_EACH_INSTR (instr, block) {
    v->instr = instr;
    position++;
    for (unsigned i = 0; i < instr->form.dst_count; i++)
      if (!define(v, instr->dst[i], position)) return false;
  }
  return true;
}

static uint64_t *dominators_of(const verifier *v, const ir_block *block) {
  return v->dominators + block->index * v->set_words;
}

static bool narrow_dominators(verifier *v, const ir_block *block) {
  bool changed = false;
  uint64_t *set = dominators_of(v, block);
  for (size_t word = 0; word < v->set_words; word++) {
    uint64_t common = block->index ? ~0ULL : 0;
    VEC_EACH (pred, &block->preds) common &= dominators_of(v, *pred)[word];
    if (word == block->index / 64) common |= 1ULL << block->index % 64;
    changed |= set[word] != common;
    set[word] = common;
  }
  return changed;
}

// Everything dominates a block that cannot be reached.
static void find_dominators(verifier *v) {
  const ir_blocks *blocks = &v->function->blocks;
  v->set_words = divide_up(blocks->count, 64);
  v->dominators = ARENA_ARRAY(&v->arena, uint64_t, v->set_words * blocks->count);
  memset(v->dominators, 0xFF, sizeof(uint64_t) * v->set_words * blocks->count);
  for (bool changed = true; changed;) {
    changed = false;
    VEC_EACH (block, blocks) changed |= narrow_dominators(v, *block);
  }
}

static bool check_use(verifier *v, ir_operand use, const ir_block *block, uint32_t position) {
  if (use.kind != IR_REG) return true;
  definition d = v->definitions[use.id];
  REQUIRE(v, d.block, "register %u is never defined", use.id);
  bool dominates = dominators_of(v, block)[d.block->index / 64] >> d.block->index % 64 & 1;
  REQUIRE(v, d.block == block ? d.position < position : dominates,
          "the definition of register %u, in block %u, does not dominate this use", use.id,
          d.block->index);
  return true;
}

// A phi reads each source at the end of that source's predecessor.
static bool check_uses(verifier *v, const ir_block *block) {
  uint32_t position = 0;
  IR_EACH_INSTR (instr, block) {
    v->instr = instr;
    position++;
    bool is_phi = instr->form.op == IR_OP_PHI;
    for (unsigned i = 0; i < instr->form.src_count; i++)
      if (!check_use(v, instr->src[i], is_phi ? block->preds.items[i] : block,
                     is_phi ? UINT32_MAX : position))
        return false;
  }
  v->instr = NULL;
  VEC_EACH (result, &v->function->results) {
    if (block->ending == IR_RETURN && !check_use(v, *result, block, UINT32_MAX)) return false;
  }
  return check_use(v, block->condition, block, UINT32_MAX);
}

static bool check_each_block(verifier *v, bool (*check)(verifier *, const ir_block *)) {
  VEC_EACH (block, &v->function->blocks) {
    v->block = *block;
    v->instr = NULL;
    if (!check(v, *block)) return false;
  }
  return true;
}

static bool check_function(verifier *v) {
  const ir_function *function = v->function;
  REQUIRE(v, function->blocks.count, "no blocks");
  REQUIRE(v, function->frame_bytes % 16 == 0, "a frame of %u bytes", function->frame_bytes);
  for (uint32_t i = 0; i < function->blocks.count; i++)
    REQUIRE(v, function->blocks.items[i]->index == i, "block %u has the wrong index", i);
  VEC_EACH (param, &function->params) {
    if (!check_operand(v, *param, false)) return false;
  }
  VEC_EACH (result, &function->results) {
    if (!check_operand(v, *result, false)) return false;
  }
  if (!check_each_block(v, check_block)) return false;
  if (!function->is_ssa) return true;
  v->definitions = ARENA_ARRAY(&v->arena, definition, function->registers.count);
  if (!check_each_block(v, check_preds) || !check_each_block(v, check_definitions)) return false;
  find_dominators(v);
  return check_each_block(v, check_uses);
}

bool ir_verify(const ir_program *program, const ir_function *function, diag *error) {
  verifier v = {.program = program, .function = function, .error = error};
  bool ok = check_function(&v);
  arena_free(&v.arena);
  if (ok) return true;
  if (v.instr)
    diag_prefix(error, "%s from line %u", ir_op_name(v.instr->form.op), v.instr->place.ptx_line);
  if (v.block) diag_prefix(error, "block %u", v.block->index);
  return diag_prefix(error, "%.400s", program->module->symbols.items[function->symbol].name);
}
