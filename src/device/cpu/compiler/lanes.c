#include "device/cpu/compiler/emit.h"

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

value emit_spill(emitter *e, value vector) {
  value place = ll_variable(e, LLVMTypeOf(vector));
  ll_store(e, vector, place);
  return place;
}

value emit_element_at(emitter *e, value spilled, LLVMTypeRef element, value index) {
  index = ll_resize(e, index, 64, false);
  return LLVMBuildGEP2(e->b, element, spilled, &index, 1, "");
}

emit_lane_loop emit_begin_lanes(emitter *e) {
  LLVMBasicBlockRef before = LLVMGetInsertBlock(e->b);
  emit_lane_loop loop = {.body = ll_block(e)};
  ll_goto(e, loop.body);
  ll_continue_at(e, loop.body);
  loop.remaining = LLVMBuildPhi(e->b, e->m->i32, "");
  LLVMAddIncoming(loop.remaining, &e->mask, &before, 1);
  loop.lane = lowest_bit(e, loop.remaining);
  return loop;
}

void emit_end_lanes(emitter *e, emit_lane_loop *loop) {
  value rest = ll_binary(e, LLVMAnd, loop->remaining, ll_with(e, LLVMSub, loop->remaining, 1));
  LLVMBasicBlockRef end = LLVMGetInsertBlock(e->b), after = ll_block(e);
  LLVMAddIncoming(loop->remaining, &rest, &end, 1);
  ll_branch(e, ll_test(e, LLVMIntNE, rest, 0), LL_EVEN, loop->body, after);
  ll_continue_at(e, after);
}
