// Stores. Masked vector stores are slow on some processors, so a full mask has its own path.
#include "device/cpu/compiler/address.h"

typedef struct store {
  emit_access a;
  value data[LL_MOST_YIELDS];
} store;

static void store_at(emitter *e, const emit_access *a, value x, value pointer) {
  LLVMSetVolatile(ll_store(e, x, pointer), a->is_volatile);
}

static value element_pointer(emitter *e, const emit_access *a, value pointer, unsigned index) {
  return ll_offset(e, pointer, ll_i64(e, index * a->bytes / a->count));
}

// The last lane wins, as in the interpreter.
static void store_uniform(emitter *e, const emit_access *a) {
  bool is_whole = a->is_volatile && a->count > 1;
  value row = LLVMGetPoison(LLVMVectorType(ll_type(e, a->type), a->count));
  for (unsigned i = 0; i < a->count; i++) {
    ir_operand source = a->instr->src[1 + i];
    value x = ir_is_uniform(emit_shape(e, source))
                  ? emit_scalar(e, source, a->type)
                  : ll_extract(e, emit_vector(e, source, a->type), emit_last_lane(e));
    if (is_whole)
      row = LLVMBuildInsertElement(e->b, row, x, ll_i32(e, i), "");
    else
      store_at(e, a, x, element_pointer(e, a, a->at.base, i));
  }
  if (is_whole)
    store_at(e, a, a->bytes <= 8 ? ll_cast(e, row, ll_int(e, 8 * a->bytes)) : row, a->at.base);
}

// A vector with each lane's elements together.
static value pack(emitter *e, const store *s) {
  const emit_access *a = &s->a;
  if (a->count == 1) return s->data[0];
  if (a->count == 4 && a->bytes == 16) {
    value rows[IR_WARP_SIZE];
    emit_columns_to_rows(e, s->data, rows);
    return ll_concat(e, rows, e->lanes);
  }
  int picks[LL_MOST_YIELDS * IR_WARP_SIZE];
  for (unsigned i = 0; i < a->count * e->lanes; i++)
    picks[i] = (int)(i % a->count * e->lanes + i / a->count);
  return ll_shuffle(e, ll_concat(e, s->data, a->count), NULL, picks, a->count * e->lanes);
}

// Likewise, with one element for each lane, for up to 8 bytes.
static value pack_units(emitter *e, const store *s) {
  if (s->a.count == 1) return s->data[0];
  return ll_cast(e, pack(e, s), LLVMVectorType(ll_int(e, 8 * s->a.bytes), e->lanes));
}

typedef struct scatter {
  const emit_access *a;
  value data, index; // spilled
} scatter;

static void store_lane(emitter *e, value lane, void *context) {
  const scatter *s = context;
  const emit_access *a = s->a;
  LLVMTypeRef row =
      a->bytes <= 8 ? ll_int(e, 8 * a->bytes) : LLVMVectorType(e->m->i64, a->bytes / 8);
  store_at(e, a, emit_read_element(e, s->data, row, lane),
           emit_pointer_in_loop(e, &a->at, s->index, lane));
}

static void store_in_loop(emitter *e, const store *s, bool is_usual) {
  scatter spilled = {&s->a, emit_spill(e, pack(e, s)), emit_spill_index(e, &s->a.at)};
  (is_usual ? emit_for_lanes_quickly : emit_for_lanes)(e, store_lane, &spilled);
}

static void store_all(emitter *e, const store *s, const emit_address *at) {
  const emit_access *a = &s->a;
  if (emit_is_dense(e, a, at) && (a->bytes <= 8 || e->plan->is_large)) {
    store_at(e, a, pack(e, s), at->base);
    return;
  }
  value packed = a->bytes <= 8 ? pack_units(e, s) : pack(e, s);
  for (unsigned lane = 0; lane < e->lanes; lane++) {
    value row = a->bytes <= 8 ? ll_extract(e, packed, ll_i32(e, lane))
                              : ll_slice(e, packed, lane * a->count, 1, a->count);
    store_at(e, a, row, emit_lane_pointer(e, at, lane));
  }
}

static void store_some(emitter *e, const store *s) {
  const emit_access *a = &s->a;
  if (!emit_is_dense(e, a, &a->at) || (a->bytes != 4 && a->bytes != 8) ||
      !e->plan->target.has_avx2) {
    store_in_loop(e, s, false);
    return;
  }
  value units = pack_units(e, s);
  ll_overloaded(
      e, "llvm.masked.store", (LLVMTypeRef[]){LLVMTypeOf(units), e->m->pointer}, 2,
      LL_LIST(units, a->at.base, ll_i32(e, 1), emit_predicates_of(e, e->mask, 8 * a->bytes)));
}

// No other host thread sees private memory, so the inactive lanes' bytes can be written back.
static bool store_blended(emitter *e, const store *s) {
  const emit_access *a = &s->a;
  if (e->is_full || !ir_reach_is_private(a->reach) || a->bytes > 8 ||
      !emit_is_dense(e, a, &a->at) || !emit_may_touch_all(e, a, &a->at))
    return false;
  value units = pack_units(e, s);
  store_at(e, a, emit_blend(e, e->mask, units, ll_load(e, LLVMTypeOf(units), a->at.base)),
           a->at.base);
  return true;
}

static void store_lanes(emitter *e, const store *s) {
  const emit_access *a = &s->a;
  emit_address at = a->at;
  value holds = ll_constant(e->m->i1, true);
  if (at.index &&
      (!emit_shape(e, a->instr->src[0]).offsets || !emit_guess_address(e, a, &at, &holds))) {
    e->m->summary->gathers++;
    emit_prefetch_past(e, a);
    store_in_loop(e, s, true);
    return;
  }
  if (e->plan->is_large && !emit_is_dense(e, a, &at)) {
    store_in_loop(e, s, true);
    return;
  }
  if (!a->at.index && e->is_full) {
    store_all(e, s, &at);
    return;
  }
  ll_choice choice = ll_if(e, ll_binary(e, LLVMAnd, holds, emit_is_full(e)), LL_LIKELY);
  store_all(e, s, &at);
  ll_else(e, &choice, NULL, 0);
  store_some(e, s);
  ll_end(e, &choice, NULL);
}

void emit_store(emitter *e, const ir_instr *instr) {
  store s = {.a = emit_describe_access(e, instr, ir_element_count(instr))};

  emit_order(e, &instr->form, IR_W_RELEASE);
  if (emit_is_uniform_address(&s.a.at)) {
    store_uniform(e, &s.a);
    return;
  }
  for (unsigned i = 0; i < s.a.count; i++) s.data[i] = emit_vector(e, instr->src[1 + i], s.a.type);
  if (!store_blended(e, &s)) store_lanes(e, &s);
}
