// Where threads meet again, and which loops only wait.
#include "base/bitset.h"
#include "ir/opcode.h"
#include "profile/kernel.h"

// Post-dominators by the iteration of Cooper, Harvey and Kennedy, on the reversed graph. Block
// `end` stands for the function's end.
typedef struct reversal {
  const ir_function *function;
  uint32_t end, count;
  uint32_t *rank, *by_rank; // in postorder, from 1; 0 for a block that cannot reach the end
  uint32_t *parent;
} reversal;

static void rank_blocks(reversal *r, arena *scratch) {
  typedef struct {
    uint32_t block, next;
  } visit;
  visit *stack = ARENA_ARRAY(scratch, visit, r->end + 1);
  bitset seen = bitset_new(scratch, r->end);
  ir_blocks exits = {0};
  VEC_EACH (block, &r->function->blocks) {
    if (!(*block)->succs.count) VEC_PUSH(scratch, &exits, *block);
  }
  stack[0] = (visit){r->end, 0};
  for (uint32_t depth = 1; depth;) {
    visit *top = &stack[depth - 1];
    const ir_blocks *preds =
        top->block == r->end ? &exits : &r->function->blocks.items[top->block]->preds;
    if (top->next >= preds->count) {
      r->by_rank[r->rank[top->block] = ++r->count] = top->block;
      depth--;
      continue;
    }
    uint32_t pred = preds->items[top->next++]->index;
    if (bitset_has(seen, pred)) continue;
    bitset_add(seen, pred);
    stack[depth++] = (visit){pred, 0};
  }
}

static uint32_t meet(const reversal *r, uint32_t a, uint32_t b) {
  while (a != b) {
    while (r->rank[a] < r->rank[b]) a = r->parent[a];
    while (r->rank[b] < r->rank[a]) b = r->parent[b];
  }
  return a;
}

static const uint32_t *find_post_dominators(arena *scratch, const ir_function *function) {
  uint32_t end = function->blocks.count;
  reversal r = {function,
                end,
                0,
                ARENA_ARRAY(scratch, uint32_t, end + 1),
                ARENA_ARRAY(scratch, uint32_t, end + 2),
                ARENA_ARRAY(scratch, uint32_t, end + 1)};
  rank_blocks(&r, scratch);
  for (uint32_t i = 0; i < end; i++) r.parent[i] = PROFILE_NO_NODE;
  r.parent[end] = end;
  for (bool changed = true; changed;) {
    changed = false;
    for (uint32_t rank = r.count - 1; rank; rank--) {
      const ir_block *block = function->blocks.items[r.by_rank[rank]];
      uint32_t found = block->succs.count ? PROFILE_NO_NODE : end;
      VEC_EACH (succ, &block->succs) {
        uint32_t index = (*succ)->index;
        if (r.parent[index] == PROFILE_NO_NODE) continue;
        found = found == PROFILE_NO_NODE ? index : meet(&r, index, found);
      }
      changed |= found != r.parent[block->index];
      r.parent[block->index] = found;
    }
  }
  return r.parent;
}

// Lanes can still come from anywhere after a join's dominator, or from a loop that leads to it.
static uint32_t first_awaited(const ir_cfg *cfg, const ir_block *block) {
  uint32_t first = block->index, entries = 0;
  VEC_EACH (pred, &block->preds) {
    entries += (*pred)->index < block->index;
    for (const ir_loop *loop = cfg->loop_of[(*pred)->index]; !ir_loop_contains(loop, block);
         loop = loop->parent)
      first = MIN_OF(first, loop->first);
  }
  return entries > 1 ? MIN_OF(first, cfg->idom[block->index]->index) : first;
}

static bool polls(const ir_instr *instr) {
  for (unsigned i = 0; i < instr->form.src_count; i++)
    if (instr->src[i].kind == IR_SPECIAL)
      return ir_specials[instr->src[i].id].variation == IR_VARIES_WITH_TIME;
  return ir_effects(&instr->form) & IR_POLLS;
}

// A failed compare-and-swap or exchange changes nothing.
static bool changes_memory(const ir_instr *instr) {
  const ir_form *form = &instr->form;
  if (form->op == IR_OP_ATOM) return !IR_WHICH(form, IR_W_CAS, IR_W_EXCH);
  if (form->op == IR_OP_CALL || (ir_effects(form) & IR_BLOCK_SYNC)) return true;
  return (ir_effects(form) & (IR_WRITES | IR_POLLS)) == IR_WRITES && form->src_count &&
         instr->src[0].is_address;
}

// It polls and writes nothing; and unless it sleeps, each turn is like the one before, since no
// register is carried from one to the next.
static bool only_waits(const ir_function *function, const ir_loop *loop) {
  arena scratch = {0};
  bitset set = bitset_new(&scratch, function->registers.count);
  bitset inherited = bitset_new(&scratch, function->registers.count);
  bool does_poll = false, sleeps = false, carries = false, writes = false;
  for (uint32_t b = loop->first; b <= loop->last && !writes; b++) {
    IR_EACH_INSTR (instr, function->blocks.items[b]) {
      if (instr->form.op == IR_OP_PROBE) continue;
      if ((writes |= changes_memory(instr))) break;
      does_poll |= polls(instr);
      sleeps |= instr->form.op == IR_OP_NANOSLEEP;
      for (const ir_operand *x = instr->src; x < instr->src + instr->form.src_count; x++)
        if (x->kind == IR_REG && !bitset_has(set, x->id)) bitset_add(inherited, x->id);
      for (const ir_operand *x = instr->dst; x < instr->dst + instr->form.dst_count; x++) {
        if (x->kind != IR_REG) continue;
        carries |= bitset_has(inherited, x->id);
        bitset_add(set, x->id);
      }
    }
  }
  arena_free(&scratch);
  return does_poll && !writes && (sleeps || !carries);
}

void profile_find_flow(profile_node *nodes, const ir_function *function, const ir_cfg *cfg,
                       const uint32_t *node_of) {
  arena scratch = {0};
  const uint32_t *parent = find_post_dominators(&scratch, function);
  VEC_EACH (each, &function->blocks) {
    const ir_block *block = *each;
    if (node_of[block->index] == PROFILE_NO_NODE) continue;
    profile_node *node = &nodes[node_of[block->index]];
    uint32_t after = parent[block->index];
    node->post_dominator = after < function->blocks.count ? node_of[after] : PROFILE_NO_NODE;
    node->awaits_from = node_of[first_awaited(cfg, block)];
    VEC_EACH (pred, &block->preds)
      node->last_pred = MAX_OF(node->last_pred, node_of[(*pred)->index]);
  }
  VEC_EACH (loop, &cfg->loops) {
    if (!only_waits(function, *loop)) continue;
    for (uint32_t b = (*loop)->first; b <= (*loop)->last; b++) nodes[node_of[b]].spins = true;
  }
  arena_free(&scratch);
}
