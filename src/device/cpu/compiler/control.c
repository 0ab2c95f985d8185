// Control flow inside a region, by thread frontiers. Each block has a variable with the lanes that
// wait at it. A divergent branch fills those in and goes to the earliest block that may have lanes;
// one that has none passes on to the first of its frontier. A uniform branch stays a branch.
#include <stddef.h>

#include "device/cpu/compiler/control.h"

// An edge that blends more vectors than this is skipped when no lane takes it. So is any that
// leaves a loop, since in most rounds no lane does.
enum { MOST_UNCONDITIONAL_BLENDS = 2 };

static control_block *state_of(const control *c, const ir_block *block) {
  return &c->blocks[block->index];
}

static bitset frontier_of(const control *c, const ir_block *block) {
  return c->e.shapes->by_lane.waiting[block->index];
}

static bool is_head(const control *c, const ir_block *block) {
  return cpu_is_head(&c->e.fn->regions, block);
}

static value only_living(emitter *e, value mask) {
  if (!emit_may_be_split(e)) return mask;
  return ll_binary(e, LLVMAnd, mask,
                   ll_load(e, e->m->i32, emit_warp_field(e, offsetof(cpu_warp, live))));
}

// Where to look for lanes, when the earliest that may have any is at `index`. From a head onwards,
// all waiting lanes belong to other regions.
static LLVMBasicBlockRef look_from(const control *c, int index) {
  if (index == BITSET_END || is_head(c, c->e.fn->function->blocks.items[index]))
    return c->region_end;
  return c->blocks[index].check;
}

// The earliest of the frontier and of the successors that are ahead.
static int earliest(const control *c, ir_block *const *targets, unsigned count) {
  const ir_block *block = c->e.block;
  int first = bitset_next(frontier_of(c, block), 0);
  for (unsigned i = 0; i < count; i++) {
    int index = (int)targets[i]->index;
    if (ir_is_bare_exit(targets[i]) || index <= (int)block->index) continue;
    if (first == BITSET_END || index < first) first = index;
  }
  return first;
}

void emit_drop_departed(emitter *e) {
  const control *c = (const control *)e;
  if (!emit_may_be_split(e)) return;
  e->mask = only_living(e, e->mask);
  LLVMBasicBlockRef onward = ll_block(e);
  ll_branch(e, ll_test(e, LLVMIntNE, e->mask, 0), LL_LIKELY, onward,
            look_from(c, earliest(c, NULL, 0)));
  ll_continue_at(e, onward);
}

static void exit_lanes(emitter *e, value mask) {
  if (!e->plan->uses_fibres) return;
  value live = emit_warp_field(e, offsetof(cpu_warp, live));
  ll_store(e, ll_binary(e, LLVMAnd, ll_load(e, e->m->i32, live), ll_not(e, mask)), live);
}

// Sends the lanes of `mask`, which may be empty unless `is_certain`, along an edge.
static void send(control *c, const emit_transfer *transfer, value mask, bool is_certain) {
  emitter *e = &c->e;
  const ir_block *to = transfer->to;
  if (ir_is_bare_exit(to)) {
    exit_lanes(e, mask);
    return;
  }
  const ir_loop *loop = e->shapes->cfg.loop_of[e->block->index];
  bool leaves_loop = loop && !ir_loop_contains(loop, to);
  if (!is_certain && transfer->blends > (leaves_loop ? 0 : MOST_UNCONDITIONAL_BLENDS)) {
    ll_choice any = ll_if(e, ll_test(e, LLVMIntNE, mask, 0), LL_EVEN);
    emit_write_phis(e, transfer, mask);
    ll_end(e, &any, NULL);
  } else {
    emit_write_phis(e, transfer, mask);
  }
  if (is_head(c, to)) {
    control_wait_at_head(c, to, mask, is_certain);
    return;
  }
  value waiting = state_of(c, to)->waiting;
  if (bitset_has(frontier_of(c, e->block), to->index))
    mask = ll_binary(e, LLVMOr, ll_load(e, e->m->i32, waiting), mask);
  ll_store(e, mask, waiting);
}

static bool loop_stores(const emitter *e, const ir_loop *loop) {
  for (uint32_t i = loop->first; i <= loop->last; i++) {
    IR_EACH_INSTR (instr, e->fn->function->blocks.items[i]) {
      if (instr->form.op == IR_OP_ST && ir_reach_of(&instr->form) == IR_REACH_GLOBAL) return true;
    }
  }
  return false;
}

// Some lanes take the back edge. `otherwise` is for when they have all been split off.
static void repeat_loop(control *c, const ir_block *header, value mask,
                        LLVMBasicBlockRef otherwise) {
  emitter *e = &c->e;
  const control_block *state = state_of(c, header);
  if (!state->turns) {
    ll_goto(e, state->body);
    return;
  }
  value works = ll_i32(e, loop_stores(e, e->shapes->cfg.loop_of[header->index]));
  value turns = ll_load(e, e->m->i32, state->turns);
  ll_store(e, LL_CALL(e, "cpu_poll", e->m->i32, e->context, mask, turns, works), state->turns);
  ll_branch(e, ll_test(e, LLVMIntNE, only_living(e, mask), 0), LL_LIKELY, state->body, otherwise);
}

static bool is_inner_back_edge(const control *c, const ir_block *to) {
  return to->index <= c->e.block->index && !is_head(c, to);
}

static void jump(control *c, ir_block *to) {
  emitter *e = &c->e;
  emit_transfer transfer = emit_read_phis(e, to);
  send(c, &transfer, e->mask, true);
  int next = earliest(c, &to, 1);
  if (is_inner_back_edge(c, to)) {
    repeat_loop(c, to, e->mask, look_from(c, next));
    return;
  }
  if (state_of(c, to)->turns) ll_store(e, ll_i32(e, 0), state_of(c, to)->turns);
  bool is_direct =
      next == (int)to->index && !is_head(c, to) &&
      (!bitset_has(e->fn->split, to->index) || !bitset_has(frontier_of(c, e->block), to->index));
  ll_goto(e, is_direct ? state_of(c, to)->body : look_from(c, next));
}

static void branch_together(control *c, const ir_block *block) {
  emitter *e = &c->e;
  LLVMBasicBlockRef edges[] = {ll_block(e), ll_block(e)};
  ll_branch(e, emit_scalar(e, block->condition, IR_PRED), LL_EVEN, edges[0], edges[1]);
  for (unsigned i = 0; i < 2; i++) {
    ll_continue_at(e, edges[i]);
    jump(c, block->succs.items[i]);
  }
}

static void branch_apart(control *c, const ir_block *block) {
  emitter *e = &c->e;
  ir_block *const *succs = block->succs.items;
  value condition = emit_mask(e, block->condition);
  value masks[] = {ll_binary(e, LLVMAnd, e->mask, condition),
                   ll_binary(e, LLVMAnd, e->mask, ll_not(e, condition))};
  emit_transfer transfers[] = {emit_read_phis(e, succs[0]), emit_read_phis(e, succs[1])};
  for (unsigned i = 0; i < 2; i++) send(c, &transfers[i], masks[i], false);
  LLVMBasicBlockRef onward = look_from(c, earliest(c, succs, 2));
  for (unsigned i = 0; i < 2; i++) {
    if (!is_inner_back_edge(c, succs[i])) continue;
    LLVMBasicBlockRef again = ll_block(e);
    ll_branch(e, ll_test(e, LLVMIntNE, masks[i], 0), LL_EVEN, again, onward);
    ll_continue_at(e, again);
    repeat_loop(c, succs[i], masks[i], onward);
    return;
  }
  ll_goto(e, onward);
}

static void end_block(control *c, const ir_block *block) {
  emitter *e = &c->e;
  if (block->ending == IR_JUMP) {
    jump(c, block->succs.items[0]);
  } else if (block->ending != IR_BRANCH) {
    if (block->ending == IR_RETURN)
      emit_callee_return(e);
    else
      exit_lanes(e, e->mask);
    ll_goto(e, look_from(c, earliest(c, NULL, 0)));
  } else if (e->shapes->by_lane.divergent[block->index]) {
    branch_apart(c, block);
  } else {
    branch_together(c, block);
  }
}

// Without this LLVM would think that old values go round the loops, and keep registers for them.
static void restart(control *c, const control_block *state) {
  emitter *e = &c->e;
  VEC_EACH (variable, &state->cleared) ll_store(e, ll_i32(e, 0), *variable);
  VEC_EACH (variable, &state->forgotten)
    ll_store(e, LLVMGetUndef(LLVMGetAllocatedType(*variable)), *variable);
}

static void emit_check(control *c, const ir_block *block) {
  emitter *e = &c->e;
  const control_block *state = state_of(c, block);
  ll_continue_at(e, state->check);
  value mask = only_living(e, ll_load(e, e->m->i32, state->waiting));
  ll_store(e, mask, state->waiting);
  ll_branch(e, ll_test(e, LLVMIntNE, mask, 0), LL_EVEN, state->body,
            look_from(c, bitset_next(frontier_of(c, block), 0)));
}

void control_emit_instrs(control *c, const ir_block *block) {
  emitter *e = &c->e;
  e->block = block;
  IR_EACH_INSTR (instr, block) {
    if (instr->form.op == IR_OP_BAR && !e->plan->uses_fibres)
      control_arrive(c, instr);
    else if (instr->form.op != IR_OP_PHI)
      emit_instr(e, instr);
    else if (!is_head(c, block))
      emit_enter_phi(e, instr);
  }
}

static void enter_block(control *c, const ir_block *block) {
  emitter *e = &c->e;
  const control_block *state = state_of(c, block);
  e->block = block;
  if (!is_head(c, block)) emit_check(c, block);
  ll_continue_at(e, state->body);
  e->is_full = block->index < c->first_partial && !emit_may_be_split(e) &&
               bitset_is_empty(frontier_of(c, block));
  e->mask = e->is_full ? emit_all_lanes(e) : ll_load(e, e->m->i32, state->waiting);
  if (state->turns) e->mask = only_living(e, e->mask);
  restart(c, state);
}

void control_emit_block(control *c, const ir_block *block) {
  enter_block(c, block);
  control_emit_instrs(c, block);
  end_block(c, block);
}

void control_emit_edge(control *c, const ir_block *head, ir_block *to) {
  enter_block(c, head);
  jump(c, to);
}
