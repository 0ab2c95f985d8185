// The frame of a function: a loop over the block's vectors for each region, and between regions the
// same rule as inside them, that the earliest one with waiting threads runs next.
#include <llvm-c/Target.h>
#include <stddef.h>

#include "device/cpu/compiler/control.h"

enum { CACHE_LINE = 64, SPARE_STACK = 4096 };

static const ir_blocks *blocks_of(const control *c) {
  return &c->e.fn->function->blocks;
}

static bool is_in_region(const control *c, const ir_block *block, const ir_block *head) {
  return c->e.fn->regions.head_of[block->index] == head;
}

static bool is_head(const control *c, const ir_block *block) {
  return cpu_is_head(&c->e.fn->regions, block);
}

// The first block at which some of the threads that `frontiers` speaks of may have exited.
static uint32_t first_after_exit(const control *c, const ir_frontiers *frontiers) {
  VEC_EACH (place, blocks_of(c)) {
    const ir_block *block = *place;
    bool exits = block->ending == IR_EXIT && !ir_is_bare_exit(block);
    VEC_EACH (succ, &block->succs) exits |= ir_is_bare_exit(*succ);
    if (!exits ||
        (!frontiers->divergent[block->index] && bitset_is_empty(frontiers->waiting[block->index])))
      continue;
    const ir_loop *loop = c->e.shapes->cfg.loop_of[block->index];
    while (loop && loop->parent) loop = loop->parent;
    return loop ? loop->first : block->index + 1;
  }
  return UINT32_MAX;
}

// If a race makes a block-uniform branch go both ways, each thread must still run exactly once.
static bool branches_on_memory(const control *c) {
  VEC_EACH (block, blocks_of(c)) {
    if (emit_shape(&c->e, (*block)->condition).spread == IR_BLOCK_UNIFORM) return true;
  }
  return false;
}

static void plan_heads(control *c) {
  emitter *e = &c->e;
  uint32_t first_partial = branches_on_memory(c) ? 1 : first_after_exit(c, &e->shapes->by_block);
  for (uint32_t i = 1; i < blocks_of(c)->count; i++) {
    if (!is_head(c, blocks_of(c)->items[i])) continue;
    control_block *state = &c->blocks[i];
    state->pending = emit_block_variable(e, e->m->i1);
    LLVMBuildStore(e->entry, ll_constant(e->m->i1, false), state->pending);
    if (i >= first_partial || !bitset_is_empty(e->shapes->by_block.waiting[i]))
      state->mask_offset = 1 + emit_reserve_context(e, sizeof(uint32_t));
  }
}

static void plan_restarts(control *c) {
  emitter *e = &c->e;
  VEC_EACH (block, blocks_of(c)) {
    if (ir_is_bare_exit(*block) || is_head(c, *block)) continue;
    VEC_PUSH(&e->m->arena, &c->blocks[emit_restart_point(e, *block)->index].cleared,
             c->blocks[(*block)->index].waiting);
  }
  for (uint32_t id = 0; id < e->fn->function->registers.count; id++) {
    const emit_register *r = &e->registers[id];
    const ir_instr *def = e->shapes->defs.of[id];
    if (!def || def->form.op != IR_OP_PHI || is_head(c, r->home) ||
        e->shapes->of[id].spread <= IR_BLOCK_UNIFORM)
      continue;
    control_variables *list = &c->blocks[emit_restart_point(e, r->home)->index].forgotten;
    if (r->scalar.variable) VEC_PUSH(&e->m->arena, list, r->scalar.variable);
    if (r->vector.variable) VEC_PUSH(&e->m->arena, list, r->vector.variable);
  }
}

static void plan_blocks(control *c) {
  emitter *e = &c->e;
  c->blocks = ARENA_ARRAY(&e->m->arena, control_block, blocks_of(c)->count);
  c->first_partial = first_after_exit(c, &e->shapes->by_lane);
  VEC_EACH (block, blocks_of(c)) {
    if (ir_is_bare_exit(*block)) continue;
    control_block *state = &c->blocks[(*block)->index];
    *(is_head(c, *block) ? &state->start : &state->check) = ll_block(e);
    if (!is_head(c, *block)) state->body = ll_block(e);
    state->waiting = ll_variable(e, e->m->i32);
    if (ir_is_header(&e->shapes->cfg, *block) &&
        e->fn->waits[e->shapes->cfg.loop_of[(*block)->index]->index])
      state->turns = ll_variable(e, e->m->i32);
  }
  for (unsigned i = 0; i < 2; i++) c->votes[i] = ll_variable(e, e->m->i32);
}

void control_wait_at_head(control *c, const ir_block *head, value mask, bool is_certain) {
  emitter *e = &c->e;
  const control_block *state = &c->blocks[head->index];
  value pending = ll_constant(e->m->i1, true);
  if (!is_certain)
    pending =
        ll_binary(e, LLVMOr, ll_load(e, e->m->i1, state->pending), ll_test(e, LLVMIntNE, mask, 0));
  ll_store(e, pending, state->pending);
  if (!state->mask_offset) return;
  value place = emit_in_context(e, state->mask_offset - 1);
  if (bitset_has(e->shapes->by_lane.waiting[e->block->index], head->index))
    mask = ll_binary(e, LLVMOr, ll_load(e, e->m->i32, place), mask);
  ll_store(e, mask, place);
}

void control_arrive(control *c, const ir_instr *barrier) {
  emitter *e = &c->e;
  if (!barrier->form.dst_count) return;
  value ayes = emit_mask(e, barrier->src[1]);
  if (barrier->form.negated) ayes = ll_not(e, ayes);
  for (unsigned i = 0; i < 2; i++) {
    value voters = ll_binary(e, LLVMAnd, e->mask, i ? ayes : ll_not(e, ayes));
    ll_store(e,
             ll_binary(e, LLVMAdd, ll_load(e, e->m->i32, c->votes[i]),
                       LL_INTRINSIC(e, "llvm.ctpop", voters)),
             c->votes[i]);
  }
}

// Only one barrier of a region is reached at a time, so all can be given the one count.
static void count_votes(control *c, const ir_block *head) {
  emitter *e = &c->e;
  VEC_EACH (block, blocks_of(c)) {
    const ir_instr *barrier = (*block)->last;
    if (!is_in_region(c, *block, head) || !barrier || barrier->form.op != IR_OP_BAR ||
        !barrier->form.dst_count)
      continue;
    value result = ll_load(e, e->m->i32, c->votes[!ir_has(&barrier->form, IR_W_AND)]);
    if (!ir_has(&barrier->form, IR_W_POPC))
      result = ll_test(e, ir_has(&barrier->form, IR_W_AND) ? LLVMIntEQ : LLVMIntNE, result, 0);
    emit_define(e, barrier->dst[0], result);
  }
}

// The heads at which threads may wait once the region has run.
static bitset find_next_heads(const control *c, const ir_block *head) {
  bitset heads = bitset_new(&c->e.m->arena, blocks_of(c)->count);

  VEC_EACH (block, blocks_of(c)) {

    if (!is_in_region(c, *block, head)) continue;
    bitset_merge(heads, c->e.shapes->by_block.waiting[(*block)->index]);
    VEC_EACH (succ, &(*block)->succs) bitset_add(heads, (*succ)->index);
  }
  return heads;
}

static void go_to_first_pending(control *c, bitset heads) {
  emitter *e = &c->e;
  BITSET_EACH (index, heads) {
    const control_block *state = &c->blocks[index];
    if (!state->pending) continue;
    LLVMBasicBlockRef onward = ll_block(e);
    ll_branch(e, ll_load(e, e->m->i1, state->pending), LL_EVEN, state->start, onward);
    ll_continue_at(e, onward);
  }
}

// Only a race leaves threads waiting anywhere else, and they run once the others have ended.
static void emit_ending(control *c) {
  emitter *e = &c->e;
  ll_continue_at(e, c->ending);
  bitset heads = bitset_new(&e->m->arena, blocks_of(c)->count);
  for (uint32_t i = branches_on_memory(c) ? 0 : UINT32_MAX; i < blocks_of(c)->count; i++)
    bitset_add(heads, i);
  go_to_first_pending(c, heads);
  LLVMBuildRetVoid(e->b);
}

// Takes the lanes that wait at a head. The first region finds that none wait anywhere else.
static void start_vector(control *c, const ir_block *head) {
  emitter *e = &c->e;
  const control_block *state = &c->blocks[head->index];
  for (uint32_t i = 0; !head->index && i < blocks_of(c)->count; i++)
    if (c->blocks[i].mask_offset)
      ll_store(e, ll_i32(e, 0), emit_in_context(e, c->blocks[i].mask_offset - 1));
  value mask = emit_all_lanes(e);
  if (state->mask_offset) {
    mask = ll_load(e, e->m->i32, emit_in_context(e, state->mask_offset - 1));
    ll_store(e, ll_i32(e, 0), emit_in_context(e, state->mask_offset - 1));
  }
  ll_store(e, mask, state->waiting);
  ll_branch(e, ll_test(e, LLVMIntNE, mask, 0), LL_EVEN, state->body, c->region_end);
}

static void emit_blocks_after(control *c, const ir_block *head) {
  VEC_EACH (block, blocks_of(c)) {
    if (*block != head && is_in_region(c, *block, head)) control_emit_block(c, *block);
  }
}

static bool leaves_region(const control *c, const ir_block *to) {
  return ir_is_bare_exit(to) || is_head(c, to);
}

// Runs the region for each vector: all of it, or what follows the head's edge to `to`.
static void emit_vector_loop(control *c, const ir_block *head, ir_block *to) {
  emitter *e = &c->e;
  LLVMBasicBlockRef before = LLVMGetInsertBlock(e->b), top = ll_block(e), after = ll_block(e);
  c->blocks[head->index].body = ll_block(e);
  c->region_end = ll_block(e);
  ll_goto(e, top);
  ll_continue_at(e, top);
  value index = e->vector_index = LLVMBuildPhi(e->b, e->m->i32, "");
  value offset = ll_with(e, LLVMMul, ll_resize(e, index, 64, false), e->context_bytes);
  e->vector_context = ll_offset(e, e->context, offset);
  start_vector(c, head);
  if (to)
    control_emit_edge(c, head, to);
  else
    control_emit_block(c, head);
  bool is_only_an_edge = to && leaves_region(c, to);
  if (!is_only_an_edge) emit_blocks_after(c, head);

  ll_continue_at(e, c->region_end);
  value next = LLVMBuildNUWAdd(e->b, index, ll_i32(e, 1), "");
  // Where the vectors have nothing of their own to do, one stands for all.
  bool repeats = !is_only_an_edge || LLVMGetFirstUse(e->vector_context);
  LLVMAddIncoming(index, (value[]){ll_i32(e, 0), next},
                  (LLVMBasicBlockRef[]){before, c->region_end}, 1 + repeats);
  if (repeats)
    ll_branch(e, ll_test(e, LLVMIntULT, next, ir_layout_vectors(&e->plan->layout)), LL_EVEN, top,
              after);
  else
    ll_goto(e, after);
  ll_continue_at(e, after);
}

// Whether a head only decides for the whole block where to go, as the end of a loop with a barrier
// does.
static bool only_steers(const control *c, const ir_block *head) {
  if (!head->index || head->ending != IR_BRANCH ||
      emit_shape(&c->e, head->condition).spread > IR_BLOCK_UNIFORM ||
      !(leaves_region(c, head->succs.items[0]) || leaves_region(c, head->succs.items[1])))
    return false;
  IR_EACH_INSTR (instr, head) {
    if (instr->form.op == IR_OP_PHI) continue;
    if (!ir_is_pure(instr) || instr->form.dst_count != 1 ||
        emit_shape(&c->e, instr->dst[0]).spread > IR_BLOCK_UNIFORM)
      return false;
  }
  return true;
}

static void emit_region(control *c, const ir_block *head) {
  emitter *e = &c->e;
  const control_block *state = &c->blocks[head->index];
  ll_continue_at(e, state->start);
  if (state->pending) ll_store(e, ll_constant(e->m->i1, false), state->pending);
  for (unsigned i = 0; i < 2; i++) ll_store(e, ll_i32(e, 0), c->votes[i]);
  IR_EACH_PHI (phi, head) emit_enter_phi(e, phi);
  if (only_steers(c, head)) {
    e->vector_index = ll_i32(e, 0);
    control_emit_instrs(c, head);
    ll_choice choice = ll_if(e, emit_scalar(e, head->condition, IR_PRED), LL_EVEN);
    emit_vector_loop(c, head, head->succs.items[0]);
    ll_else(e, &choice, NULL, 0);
    emit_vector_loop(c, head, head->succs.items[1]);
    ll_end(e, &choice, NULL);
  } else {
    emit_vector_loop(c, head, NULL);
  }
  count_votes(c, head);
  go_to_first_pending(c, find_next_heads(c, head));
  ll_goto(e, c->ending);
}

static void emit_regions(control *c) {
  c->ending = ll_block(&c->e);
  VEC_EACH (block, blocks_of(c)) {
    if (is_head(c, *block)) emit_region(c, *block);
  }
  emit_ending(c);
}

static void emit_for_fibre(control *c) {
  emitter *e = &c->e;
  const ir_block *entry = e->block = blocks_of(c)->items[0];
  ll_continue_at(e, c->blocks[0].start);
  c->region_end = ll_block(e);
  e->vector_index = ll_load(e, e->m->i32, emit_warp_field(e, offsetof(cpu_warp, index)));
  if (e->fn == e->plan->functions) {
    e->mask = bitset_has(e->fn->split, 0)
                  ? ll_load(e, e->m->i32, emit_warp_field(e, offsetof(cpu_warp, live)))
                  : emit_all_lanes(e);
    e->call_depth = ll_i32(e, e->fn->function->frame_bytes);
  } else {
    emit_callee_start(e);
  }
  ll_store(e, e->mask, c->blocks[0].waiting);
  c->blocks[0].body = ll_block(e);
  ll_goto(e, c->blocks[0].body);
  control_emit_block(c, entry);
  emit_blocks_after(c, entry);
  ll_continue_at(e, c->region_end);
  LLVMBuildRetVoid(e->b);
}

// As if every instruction had a stack slot for its result.
static uint32_t stack_bound(const control *c) {
  uint64_t bytes = SPARE_STACK;
  for (LLVMBasicBlockRef block = LLVMGetFirstBasicBlock(c->e.function); block;
       block = LLVMGetNextBasicBlock(block)) {
    for (value x = LLVMGetFirstInstruction(block); x; x = LLVMGetNextInstruction(x)) {
      LLVMTypeRef type = LLVMIsAAllocaInst(x) ? LLVMGetAllocatedType(x) : LLVMTypeOf(x);
      if (LLVMTypeIsSized(type))
        bytes += MAX_OF(LLVMABISizeOfType(LLVMGetModuleDataLayout(c->e.m->module), type), 8U);
    }
  }
  return (uint32_t)MIN_OF(bytes, (uint64_t)INT32_MAX);
}

uint32_t emit_function(emit_module *m, const cpu_function_plan *fn) {
  control c = {{m, m->plan, fn, fn->shapes, m->plan->layout.lanes,
                LLVMCreateBuilderInContext(m->context), LLVMCreateBuilderInContext(m->context),
                .function = emit_declare(m, fn->function)},
               .blocks = NULL};
  emitter *e = &c.e;
  e->cta = LLVMGetParam(e->function, 0);
  e->context = LLVMGetParam(e->function, 1);
  LLVMBasicBlockRef entry = ll_block(e);
  LLVMPositionBuilderAtEnd(e->entry, entry);
  LLVMPositionBuilderAtEnd(e->b, entry);
  plan_blocks(&c);
  plan_heads(&c);
  emit_plan_storage(e);
  plan_restarts(&c);
  // An odd number of lines spreads the vectors' contexts over the cache's sets.
  if (e->context_bytes > CACHE_LINE / 2)
    e->context_bytes = (uint32_t)align_up(e->context_bytes, CACHE_LINE) | CACHE_LINE;

  (e->plan->uses_fibres ? emit_for_fibre : emit_regions)(&c);
  LLVMBuildBr(e->entry, c.blocks[0].start);
  LLVMDisposeBuilder(e->b);
  LLVMDisposeBuilder(e->entry);
  return e->plan->uses_fibres ? stack_bound(&c)
                              : e->context_bytes * ir_layout_vectors(&e->plan->layout);
}
