// Instructions between the lanes of a warp. The vector is a whole warp wherever a kernel has one.
#include <stddef.h>

#include "device/cpu/compiler/emit.h"
#include "ir/opcode.h"

static ir_operand member_mask(const ir_instr *instr) {
  int index = ir_member_mask_source(&instr->form);
  return index < 0 ? ir_imm(UINT32_MAX) : instr->src[index];
}

static value lane_numbers(const emitter *e) {
  int64_t numbers[IR_WARP_SIZE];
  for (unsigned lane = 0; lane < IR_WARP_SIZE; lane++) numbers[lane] = lane;
  return ll_lane_constants(e, 32, numbers);
}

// Element i is x[from[i]].
static value permute(emitter *e, value x, value from) {
  if (LLVMIsConstant(from))
    return LLVMBuildShuffleVector(e->b, x, LLVMGetPoison(LLVMTypeOf(x)), from, "");
  value pointers = emit_element_at(e, emit_spill(e, x), LLVMGetElementType(LLVMTypeOf(x)), from);
  return ll_overloaded(
      e, "llvm.masked.gather", (LLVMTypeRef[]){LLVMTypeOf(x), LLVMTypeOf(pointers)}, 2,
      LL_LIST(pointers, ll_i32(e, 4), ll_constant(ll_shaped(e->m->i1, x), true), x));
}

static void shuffle(emitter *e, const ir_instr *instr, value *results) {
  ir_word mode = IR_WHICH(&instr->form, IR_W_UP, IR_W_DOWN, IR_W_BFLY, IR_W_IDX);
  const ir_operand *src = instr->src;
  bool is_float = src[0].kind == IR_REG && e->registers[src[0].id].is_float;
  value x = emit_vector(e, src[0], is_float ? IR_F32 : IR_B32);
  x = emit_blend(e, e->mask, x, LLVMConstNull(LLVMTypeOf(x)));
  if (mode == IR_W_IDX && ir_is_uniform(emit_shape(e, src[1])) && src[2].kind == IR_IMM &&
      (src[2].value & 0x1f1f) == 0x1f) {
    results[0] = ll_splat(
        e, ll_extract(e, x, ll_with(e, LLVMAnd, emit_scalar(e, src[1], IR_B32), 31)), e->lanes);
    results[1] = ll_constant(ll_shaped(e->m->i1, x), true);
    return;
  }
  value lane = lane_numbers(e), c = emit_vector(e, src[2], IR_B32);
  value distance = ll_with(e, LLVMAnd, emit_vector(e, src[1], IR_B32), 31);
  value segment = ll_with(e, LLVMAnd, ll_with(e, LLVMLShr, c, 8), 31);
  value start = ll_binary(e, LLVMAnd, lane, segment), inside = ll_with(e, LLVMXor, segment, 31);
  value limit = ll_binary(e, LLVMOr, start, ll_binary(e, LLVMAnd, c, inside));
  value from = mode == IR_W_IDX
                   ? ll_binary(e, LLVMOr, start, ll_binary(e, LLVMAnd, distance, inside))
                   : ll_binary(e,
                               mode == IR_W_UP     ? LLVMSub
                               : mode == IR_W_DOWN ? LLVMAdd
                                                   : LLVMXor,
                               lane, distance);
  results[1] = ll_compare(e, mode == IR_W_UP ? LLVMIntSGE : LLVMIntSLE, from, limit);
  results[0] = permute(e, x, ll_select(e, results[1], from, lane));
}

// The active lanes that each lane works with: a scalar if all have the same member mask.
static value partners(emitter *e, const ir_instr *instr) {
  ir_operand members = member_mask(instr);
  if (ir_is_uniform(emit_shape(e, members)))
    return ll_binary(e, LLVMAnd, emit_scalar(e, members, IR_B32), e->mask);
  return ll_binary(e, LLVMAnd, emit_vector(e, members, IR_B32), ll_splat(e, e->mask, e->lanes));
}

static value like(emitter *e, value x, value model) {
  return LLVMTypeOf(x) == LLVMTypeOf(model) ? x : ll_splat(e, x, e->lanes);
}

static value vote(emitter *e, const ir_instr *instr) {
  value voters = partners(e, instr), ayes = emit_mask(e, instr->src[0]);
  if (instr->form.negated) ayes = ll_not(e, ayes);
  ayes = ll_binary(e, LLVMAnd, like(e, ayes, voters), voters);
  value all = ll_compare(e, LLVMIntEQ, ayes, voters);
  switch (IR_WHICH(&instr->form, IR_W_ALL, IR_W_ANY, IR_W_UNI)) {
  case IR_W_ALL: return all;
  case IR_W_ANY: return ll_test(e, LLVMIntNE, ayes, 0);
  case IR_W_UNI: return ll_binary(e, LLVMOr, all, ll_test(e, LLVMIntEQ, ayes, 0));
  default: return ayes;
  }
}

static value reduce(emitter *e, const ir_instr *instr) {
  static const struct {
    ir_word word;
    const char *name[2]; // unsigned, signed
    uint32_t identity[2];
  } kinds[] = {
      {IR_W_ADD, {"llvm.vector.reduce.add", "llvm.vector.reduce.add"}, {0, 0}},
      {IR_W_MIN, {"llvm.vector.reduce.umin", "llvm.vector.reduce.smin"}, {UINT32_MAX, INT32_MAX}},
      {IR_W_MAX, {"llvm.vector.reduce.umax", "llvm.vector.reduce.smax"}, {0, 1U << 31}},
      {IR_W_AND, {"llvm.vector.reduce.and"}, {UINT32_MAX}},
      {IR_W_OR, {"llvm.vector.reduce.or"}, {0}},
      {IR_W_XOR, {"llvm.vector.reduce.xor"}, {0}}};
  size_t k = 0;
  while (!ir_has(&instr->form, kinds[k].word)) k++;
  bool is_signed = ir_type_is_signed(instr->form.types[0]);
  value x = emit_vector(e, instr->src[0], IR_B32);
  x = emit_blend(e, partners(e, instr), x,
                 ll_constant(LLVMTypeOf(x), kinds[k].identity[is_signed]));
  return LL_INTRINSIC(e, kinds[k].name[is_signed], x);
}

typedef struct matching {
  value x, spilled, same;
} matching;

// Compares all lanes with one.
static void match_lane(emitter *e, value lane, void *context) {
  const matching *m = context;
  value other = emit_read_element(e, m->spilled, LLVMGetElementType(LLVMTypeOf(m->x)), lane);
  value equal =
      ll_resize(e, ll_compare(e, LLVMIntEQ, m->x, ll_splat(e, other, e->lanes)), 32, true);
  value bit =
      ll_splat(e, ll_binary(e, LLVMShl, ll_i32(e, 1), ll_resize(e, lane, 32, false)), e->lanes);
  ll_store(
      e,
      ll_binary(e, LLVMOr, ll_load(e, LLVMTypeOf(bit), m->same), ll_binary(e, LLVMAnd, equal, bit)),
      m->same);
}

static value match_any(emitter *e, const ir_instr *instr) {
  value x = emit_vector(e, instr->src[0], instr->form.types[0]);
  LLVMTypeRef masks = LLVMVectorType(e->m->i32, e->lanes);
  matching m = {x, emit_spill(e, x), emit_spill(e, LLVMConstNull(masks))};
  emit_for_lanes(e, match_lane, &m);
  value all = ll_load(e, masks, m.same);
  return ll_binary(e, LLVMAnd, all, like(e, partners(e, instr), all));
}

static bool is_inlined(const emitter *e, const ir_instr *instr) {
  switch (instr->form.op) {
  case IR_OP_SHFL:
  case IR_OP_VOTE:
  case IR_OP_BAR_WARP:
  case IR_OP_ACTIVEMASK: return true;
  case IR_OP_MATCH: return ir_has(&instr->form, IR_W_ANY);
  case IR_OP_REDUX: return ir_is_uniform(emit_shape(e, member_mask(instr)));
  default: return false;
  }
}

static void compute(emitter *e, const ir_instr *instr, value *results) {
  switch (instr->form.op) {
  case IR_OP_SHFL: shuffle(e, instr, results); break;
  case IR_OP_VOTE: results[0] = vote(e, instr); break;
  case IR_OP_MATCH: results[0] = match_any(e, instr); break;
  case IR_OP_REDUX: results[0] = reduce(e, instr); break;
  case IR_OP_ACTIVEMASK: results[0] = e->mask; break;
  default: break;
  }
}

// Whether a member mask names a living lane that is not here.
static value misses_lanes(emitter *e, const ir_instr *instr) {
  value alive =
      ll_binary(e, LLVMOr, ll_load(e, e->m->i32, emit_warp_field(e, offsetof(cpu_warp, live))),
                ll_load(e, e->m->i32, emit_warp_field(e, offsetof(cpu_warp, others))));
  value absent = ll_binary(e, LLVMAnd, alive, ll_not(e, e->mask));
  ir_operand members = member_mask(instr);
  if (ir_is_uniform(emit_shape(e, members)))
    return ll_test(e, LLVMIntNE, ll_binary(e, LLVMAnd, absent, emit_scalar(e, members, IR_B32)), 0);
  value wanted =
      ll_binary(e, LLVMAnd, emit_vector(e, members, IR_B32), ll_splat(e, absent, e->lanes));
  return ll_test(e, LLVMIntNE,
                 ll_binary(e, LLVMAnd, emit_mask_of(e, ll_test(e, LLVMIntNE, wanted, 0)), e->mask),
                 0);
}

// Both ways leave their results in the buffer.
static void meet_or_call(emitter *e, const ir_instr *instr) {
  ll_choice choice = ll_if(e, misses_lanes(e, instr), LL_UNLIKELY);
  value mask = e->mask;
  emit_strand_call(e, "cpu_meet", instr);
  ll_else(e, &choice, &e->mask, 1);
  e->mask = mask;
  emit_meaning_call(e, instr);
  ll_end(e, &choice, &e->mask);
  emit_fetch_results(e, instr);
}

static void meet_or_compute(emitter *e, const ir_instr *instr, value *results) {
  unsigned count = instr->form.dst_count;
  ll_choice choice = ll_if(e, ll_not(e, misses_lanes(e, instr)), LL_LIKELY);
  compute(e, instr, results);
  results[count] = e->mask;
  ll_else(e, &choice, results, count + 1);
  emit_strand_call(e, "cpu_meet", instr);
  for (unsigned i = 0; i < count; i++) {
    LLVMTypeRef type = LLVMTypeOf(results[i]);
    value x = ll_resize(e, emit_fetch_result(e, instr, i), ll_element_bits(type), false);
    results[i] = ll_cast(
        e, LLVMGetTypeKind(type) == LLVMVectorTypeKind ? x : ll_extract(e, x, emit_first_lane(e)),
        type);
  }
  results[count] = e->mask;
  ll_end(e, &choice, results);
  e->mask = results[count];
}

void emit_warp_instr(emitter *e, const ir_instr *instr) {
  bool may_wait = emit_may_be_split(e) && (ir_effects(&instr->form) & IR_WARP_SYNC);
  if (!is_inlined(e, instr)) {
    (may_wait ? meet_or_call : emit_by_meaning)(e, instr);
    return;
  }
  value results[3];
  (may_wait ? meet_or_compute : compute)(e, instr, results);
  for (unsigned i = 0; i < instr->form.dst_count; i++) emit_define(e, instr->dst[i], results[i]);
}
