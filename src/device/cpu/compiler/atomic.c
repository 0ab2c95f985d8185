// atom and red. A block runs on one host thread, so in shared memory they are plain updates.
#include "device/cpu/compiler/address.h"
#include "ir/semantics/formats.h"

typedef struct update {
  emit_access a;
  ir_word operation;
  bool is_signed, is_real, has_result;
} update;

// The steps of add.ftz.f32, on bits.
static value flushed(emitter *e, value bits) {
  value is_tiny = ll_test(e, LLVMIntEQ, ll_with(e, LLVMAnd, bits, ir_f32.infinity), 0);
  return ll_select(e, is_tiny, ll_with(e, LLVMAnd, bits, ir_f32.sign), bits);
}

static value add_reals(emitter *e, const update *u, value old, value b) {
  bool flushes = u->a.type == IR_F32 && u->a.reach != IR_REACH_SHARED;
  value sum = ll_binary(e, LLVMFAdd, ll_as_real(e, flushes ? flushed(e, old) : old),
                        ll_as_real(e, flushes ? flushed(e, b) : b));
  value bits = flushes ? flushed(e, ll_as_bits(e, sum)) : ll_as_bits(e, sum);
  if (u->a.type == IR_F32)
    return ll_select(e, ll_compare_reals(e, LLVMRealUNO, sum, sum),
                     ll_constant(LLVMTypeOf(bits), IR_F32_NAN), bits);
  // Of two NaNs, global memory keeps the new one as it is, and shared memory the old one made
  // quiet.
  bool is_shared = u->a.reach == IR_REACH_SHARED;
  for (unsigned i = 0; i < 2; i++) {
    value x = i == is_shared ? old : b;
    value is_nan = ll_compare_reals(e, LLVMRealUNO, ll_as_real(e, x), ll_as_real(e, x));
    bits = ll_select(e, is_nan, is_shared ? ll_with(e, LLVMOr, x, IR_F64_QUIET) : x, bits);
  }
  return bits;
}

static value combine(emitter *e, const update *u, value old, value b, value c) {
  switch (u->operation) {
  case IR_W_ADD: return u->is_real ? add_reals(e, u, old, b) : ll_binary(e, LLVMAdd, old, b);
  case IR_W_MIN: return LL_INTRINSIC(e, u->is_signed ? "llvm.smin" : "llvm.umin", old, b);
  case IR_W_MAX: return LL_INTRINSIC(e, u->is_signed ? "llvm.smax" : "llvm.umax", old, b);
  case IR_W_AND: return ll_binary(e, LLVMAnd, old, b);
  case IR_W_OR: return ll_binary(e, LLVMOr, old, b);
  case IR_W_XOR: return ll_binary(e, LLVMXor, old, b);
  case IR_W_CAS: return ll_select(e, ll_compare(e, LLVMIntEQ, old, b), c, old);
  default: return b;
  }
}

static value exchange_if(emitter *e, value pointer, value expected, value desired) {
  return LLVMBuildAtomicCmpXchg(e->b, pointer, expected, desired,
                                LLVMAtomicOrderingSequentiallyConsistent,
                                LLVMAtomicOrderingSequentiallyConsistent, false);
}

// An update that changes nothing writes nothing, which keeps the line shared between cores.
static value apply_by_retrying(emitter *e, const update *u, value pointer, value b, value c) {
  LLVMBasicBlockRef again = ll_block(e), attempt = ll_block(e), done = ll_block(e);
  ll_goto(e, again);
  ll_continue_at(e, again);
  value old = LLVMBuildLoad2(e->b, LLVMTypeOf(b), pointer, "");
  LLVMSetOrdering(old, LLVMAtomicOrderingSequentiallyConsistent);
  value next = combine(e, u, old, b, c);
  ll_branch(e, ll_compare(e, LLVMIntEQ, next, old), LL_EVEN, done, attempt);
  ll_continue_at(e, attempt);
  ll_branch(e, LLVMBuildExtractValue(e->b, exchange_if(e, pointer, old, next), 1, ""), LL_LIKELY,
            done, again);
  ll_continue_at(e, done);
  return old;
}

// Returns the old value.
static value apply(emitter *e, const update *u, value pointer, value b, value c) {
  if (u->a.reach == IR_REACH_SHARED) {
    value old = ll_load(e, LLVMTypeOf(b), pointer);
    ll_store(e, combine(e, u, old, b, c), pointer);
    return old;
  }
  if (u->is_real || (u->operation != IR_W_ADD && u->operation != IR_W_EXCH))
    return apply_by_retrying(e, u, pointer, b, c);
  return LLVMBuildAtomicRMW(
      e->b, u->operation == IR_W_ADD ? LLVMAtomicRMWBinOpAdd : LLVMAtomicRMWBinOpXchg, pointer, b,
      LLVMAtomicOrderingSequentiallyConsistent, false);
}

static ir_type bits_type(const update *u) {
  return u->a.bytes == 2 ? IR_B16 : u->a.bytes == 4 ? IR_B32 : IR_B64;
}

// An operand for a loop over lanes.
typedef struct per_lane {
  value shared, spilled;
} per_lane;

static per_lane prepare(emitter *e, const update *u, unsigned index) {
  ir_operand source = u->a.instr->src[index];
  if (ir_is_uniform(emit_shape(e, source)))
    return (per_lane){.shared = emit_scalar(e, source, bits_type(u))};
  return (per_lane){.spilled = emit_spill(e, emit_vector(e, source, bits_type(u)))};
}

static value in_lane(emitter *e, const update *u, per_lane x, value lane) {
  LLVMTypeRef type = ll_type(e, bits_type(u));
  return x.spilled ? emit_read_element(e, x.spilled, type, lane) : x.shared;
}

typedef struct sequence {
  const update *u;
  per_lane b, c;
  value cell, index, seen;
} sequence;

static void apply_lane(emitter *e, value lane, void *context) {
  const sequence *s = context;
  const update *u = s->u;
  LLVMTypeRef type = ll_type(e, bits_type(u));
  value b = in_lane(e, u, s->b, lane), c = in_lane(e, u, s->c, lane);
  value old = s->cell ? ll_load(e, type, s->cell)
                      : apply(e, u, emit_pointer_in_loop(e, &u->a.at, s->index, lane), b, c);
  if (s->cell) ll_store(e, combine(e, u, old, b, c), s->cell);
  if (s->seen) ll_store(e, old, emit_element_at(e, s->seen, type, lane));
}

// Applies the lanes in order, to their own addresses or to the variable `cell`. Returns what each
// saw.
static value apply_each(emitter *e, const update *u, value cell) {
  LLVMTypeRef vector = LLVMVectorType(ll_type(e, bits_type(u)), e->lanes);
  sequence s = {u,
                prepare(e, u, 1),
                u->operation == IR_W_CAS ? prepare(e, u, 2) : (per_lane){0},
                cell,
                emit_spill_index(e, &u->a.at),
                u->has_result ? emit_spill_place(e) : NULL};
  (u->a.reach == IR_REACH_SHARED ? emit_for_lanes_quickly : emit_for_lanes)(e, apply_lane, &s);
  return s.seen ? ll_load(e, vector, s.seen) : NULL;
}

// All lanes go to one address: works through them on a copy, and swaps the outcome in at once.
static value apply_together(emitter *e, const update *u) {
  LLVMTypeRef type = ll_type(e, bits_type(u));
  value cell = ll_variable(e, type), pointer = u->a.at.base;
  LLVMBasicBlockRef again = ll_block(e), attempt = ll_block(e), done = ll_block(e);
  ll_goto(e, again);
  ll_continue_at(e, again);
  value old = LLVMBuildLoad2(e->b, type, pointer, "");
  LLVMSetOrdering(old, LLVMAtomicOrderingSequentiallyConsistent);
  ll_store(e, old, cell);
  value seen = apply_each(e, u, cell), next = ll_load(e, type, cell);
  ll_branch(e, ll_compare(e, LLVMIntEQ, next, old), LL_EVEN, done, attempt);
  ll_continue_at(e, attempt);
  ll_branch(e, LLVMBuildExtractValue(e->b, exchange_if(e, pointer, old, next), 1, ""), LL_LIKELY,
            done, again);
  ll_continue_at(e, done);
  return seen;
}

// An integer sum needs no retry: it adds the lanes' total, and each lane sees those before it.
static value add_together(emitter *e, const update *u) {
  ir_type type = bits_type(u);
  if (!u->has_result) {
    value terms = emit_vector(e, u->a.instr->src[1], type);
    terms = emit_blend(e, e->mask, terms, LLVMConstNull(LLVMTypeOf(terms)));
    return apply(e, u, u->a.at.base, LL_INTRINSIC(e, "llvm.vector.reduce.add", terms), NULL);
  }
  value total = ll_variable(e, ll_type(e, type));
  ll_store(e, ll_constant(ll_type(e, type), 0), total);
  value before = apply_each(e, u, total);
  value old = apply(e, u, u->a.at.base, ll_load(e, ll_type(e, type), total), NULL);
  return ll_binary(e, LLVMAdd, before, ll_splat(e, old, e->lanes));
}

bool emit_atomic(emitter *e, const ir_instr *instr) {
  const ir_form *form = &instr->form;
  if (!cpu_is_inlined_access(instr)) return false;
  update u = {emit_describe_access(e, instr, 1),
              IR_WHICH(form, IR_W_ADD, IR_W_MIN, IR_W_MAX, IR_W_AND, IR_W_OR, IR_W_XOR, IR_W_EXCH,
                       IR_W_CAS),
              ir_type_is_signed(form->types[0]), !ir_type_is_integer(form->types[0]),
              form->dst_count && instr->dst[0].kind == IR_REG};
  value seen = NULL;
  if (e->lanes == 1) {
    seen = apply(e, &u, u.a.at.base, prepare(e, &u, 1).shared,
                 u.operation == IR_W_CAS ? prepare(e, &u, 2).shared : NULL);
  } else if (!emit_is_uniform_address(&u.a.at)) {
    e->m->summary->gathers++;
    seen = apply_each(e, &u, NULL);
  } else if (u.operation == IR_W_ADD && !u.is_real) {
    seen = add_together(e, &u);
  } else {
    seen = u.a.reach == IR_REACH_SHARED ? apply_each(e, &u, u.a.at.base) : apply_together(e, &u);
  }
  if (u.has_result) emit_define(e, instr->dst[0], seen);
  return true;
}
