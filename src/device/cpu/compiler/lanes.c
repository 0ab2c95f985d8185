#include "device/cpu/compiler/emit.h"

enum { UNROLLED_LANES = 16, LARGEST_ACCESS_WORDS = 4 };

value emit_all_lanes(const emitter *e) {
  return ll_i32(e, (uint32_t)low_mask(e->lanes));
}

value emit_is_full(emitter *e) {
  return ll_compare(e, LLVMIntEQ, e->mask, emit_all_lanes(e));
}

value emit_mask_of(emitter *e, value predicates) {
  return ll_resize(e, ll_cast(e, predicates, ll_int(e, e->lanes)), 32, false);
}

value emit_predicates_of(emitter *e, value mask, unsigned bits) {
  if (e->plan->target.has_avx512 || LLVMIsConstant(mask))
    return ll_cast(e, ll_resize(e, mask, e->lanes, false), LLVMVectorType(e->m->i1, e->lanes));
  bits = MAX_OF(bits, e->lanes);
  int64_t own[IR_WARP_SIZE];
  for (unsigned lane = 0; lane < e->lanes; lane++) own[lane] = 1LL << lane;
  value each = ll_lane_constants(e, bits, own);
  value copies = ll_splat(e, ll_resize(e, mask, bits, false), e->lanes);
  return ll_compare(e, LLVMIntEQ, ll_binary(e, LLVMAnd, copies, each), each);
}

value emit_blend(emitter *e, value mask, value if_set, value if_clear) {
  if (mask == emit_all_lanes(e)) return if_set;
  return ll_select(e, emit_predicates_of(e, mask, ll_element_bits(LLVMTypeOf(if_set))), if_set,
                   if_clear);
}

static value lowest_bit(emitter *e, value mask) {
  return LL_INTRINSIC(e, "llvm.cttz", mask, ll_constant(e->m->i1, true));
}

value emit_first_lane(emitter *e) {
  return e->is_full ? ll_i32(e, 0) : lowest_bit(e, e->mask);
}

value emit_last_lane(emitter *e) {
  if (e->is_full) return ll_i32(e, e->lanes - 1);
  return ll_with(e, LLVMXor, LL_INTRINSIC(e, "llvm.ctlz", e->mask, ll_constant(e->m->i1, true)),
                 31);
}

value emit_spill_place(emitter *e) {
  if (e->spills == e->spill_places.count) {
    value place = ll_variable(e, LLVMArrayType2(e->m->i64, LARGEST_ACCESS_WORDS * e->lanes));
    LLVMSetAlignment(place, 64);
    VEC_PUSH(&e->m->arena, &e->spill_places, place);
  }
  return e->spill_places.items[e->spills++];
}

value emit_spill(emitter *e, value vector) {
  value place = emit_spill_place(e);
  ll_store(e, vector, place);
  return place;
}

value emit_element_at(emitter *e, value spilled, LLVMTypeRef element, value index) {
  index = ll_resize(e, index, 64, false);
  return LLVMBuildGEP2(e->b, element, spilled, &index, 1, "");
}

// Volatile, because LLVM would otherwise extract it from the vector, which is slower.
static value read_spilled(emitter *e, LLVMTypeRef type, value pointer) {
  value load = ll_load(e, type, pointer);
  LLVMSetVolatile(load, true);
  return load;
}

// A scatter is bound by its loads and stores, so two lanes' words come in one load.
value emit_read_element(emitter *e, value spilled, LLVMTypeRef element, value index) {
  value pointer = emit_element_at(e, spilled, element, index);
  emit_pairs *pairs = &e->pairs;
  if (pairs->turn == EMIT_ALONE || element != e->m->i32 || pairs->next == COUNT_OF(pairs->words))
    return read_spilled(e, element, pointer);
  value *both = &pairs->words[pairs->next++];
  if (pairs->turn == EMIT_SECOND_OF_PAIR)
    return ll_resize(e, ll_with(e, LLVMLShr, *both, 32), 32, false);
  *both = read_spilled(e, e->m->i64, pointer);
  return ll_resize(e, *both, 32, false);
}

typedef struct loop {
  LLVMBasicBlockRef top;
  value state;
} loop;

static loop begin_loop(emitter *e, value start) {
  LLVMBasicBlockRef before = LLVMGetInsertBlock(e->b);
  loop l = {.top = ll_block(e)};
  ll_goto(e, l.top);
  ll_continue_at(e, l.top);
  l.state = LLVMBuildPhi(e->b, LLVMTypeOf(start), "");
  LLVMAddIncoming(l.state, &start, &before, 1);
  return l;
}

static void end_loop(emitter *e, const loop *l, value next, uint64_t last) {
  LLVMBasicBlockRef end = LLVMGetInsertBlock(e->b), after = ll_block(e);
  LLVMAddIncoming(l->state, &next, &end, 1);
  ll_branch(e, ll_test(e, LLVMIntNE, next, last), LL_EVEN, l->top, after);
  ll_continue_at(e, after);
}

void emit_for_lanes(emitter *e, emit_lane_body *body, void *context) {
  loop l = begin_loop(e, e->mask);
  body(e, ll_resize(e, lowest_bit(e, l.state), 64, false), context);
  end_loop(e, &l, ll_binary(e, LLVMAnd, l.state, ll_with(e, LLVMSub, l.state, 1)), 0);
}

static void for_all_lanes(emitter *e, emit_lane_body *body, void *context) {
  unsigned unrolled = MIN_OF(e->plan->is_large ? UNROLLED_LANES / 4 : UNROLLED_LANES, e->lanes);
  loop l = unrolled < e->lanes ? begin_loop(e, ll_i64(e, 0)) : (loop){.state = ll_i64(e, 0)};
  for (unsigned i = 0; i < unrolled; i++) {
    e->pairs.turn = i % 2 ? EMIT_SECOND_OF_PAIR : EMIT_FIRST_OF_PAIR;
    e->pairs.next = 0;
    body(e, ll_with(e, LLVMAdd, l.state, i), context);
  }
  e->pairs.turn = EMIT_ALONE;
  if (l.top) end_loop(e, &l, ll_with(e, LLVMAdd, l.state, unrolled), e->lanes);
}

void emit_for_lanes_quickly(emitter *e, emit_lane_body *body, void *context) {
  if (e->plan->is_large && !e->is_full) {
    emit_for_lanes(e, body, context);
  } else if (e->is_full) {
    for_all_lanes(e, body, context);
  } else {
    ll_choice choice = ll_if(e, emit_is_full(e), LL_EVEN);
    for_all_lanes(e, body, context);
    ll_else(e, &choice, NULL, 0);
    emit_for_lanes(e, body, context);
    ll_end(e, &choice, NULL);
  }
}
