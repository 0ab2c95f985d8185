// Loads. Where memory has a margin, inactive lanes are read with the rest, so most need no mask.
#include "device/cpu/compiler/address.h"

// Lanes are fetched in groups of a register; a group's stretch of memory is read whole and shuffled
// if it is at most this many registers long.
enum { GROUP = 8, MOST_PIECES = 4 };

static value load_at(emitter *e, const emit_access *a, LLVMTypeRef type, value pointer) {
  value load = ll_load(e, type, pointer);
  LLVMSetVolatile(load, a->is_volatile);
  return load;
}

// All of a lane's bytes as one element, for up to 8 of them.
static LLVMTypeRef unit_type(const emitter *e, const emit_access *a) {
  return a->count == 1 ? ll_type(e, a->type) : ll_int(e, 8 * a->bytes);
}

// `packed` has each lane's elements together.
static void unpack(emitter *e, const emit_access *a, value packed, value *results) {
  unsigned bits = ir_type_bits(a->type);
  if (a->count > 1 && a->bytes <= 4) {
    for (unsigned i = 0; i < a->count; i++)
      results[i] = ll_resize(e, ll_with(e, LLVMLShr, packed, i * bits), bits, false);
    return;
  }
  value flat = ll_cast(e, packed, LLVMVectorType(ll_type(e, a->type), a->count * e->lanes));
  for (unsigned i = 0; i < a->count; i++) results[i] = ll_slice(e, flat, i, a->count, e->lanes);
}

static void load_uniform(emitter *e, const emit_access *a, value pointer, value *results) {
  if (a->is_volatile && a->count > 1) {
    LLVMTypeRef row = LLVMVectorType(ll_type(e, a->type), a->count);
    value whole = ll_cast(e, load_at(e, a, a->bytes <= 8 ? unit_type(e, a) : row, pointer), row);
    for (unsigned i = 0; i < a->count; i++) results[i] = ll_extract(e, whole, ll_i32(e, i));
    return;
  }
  for (unsigned i = 0; i < a->count; i++)
    results[i] = load_at(e, a, ll_type(e, a->type),
                         ll_offset(e, pointer, ll_i64(e, i * a->bytes / a->count)));
}

// Every lane's address is good.
static void load_rows(emitter *e, const emit_access *a, const emit_address *at, value *results) {
  value rows[IR_WARP_SIZE];
  for (unsigned lane = 0; lane < e->lanes; lane++)
    rows[lane] = load_at(e, a, LLVMVectorType(ll_type(e, a->type), a->count),
                         emit_lane_pointer(e, at, lane));
  if (a->count == 4 && a->bytes == 16)
    emit_rows_to_columns(e, rows, results);
  else
    unpack(e, a, ll_concat(e, rows, e->lanes), results);
}

static value load_one_by_one(emitter *e, const emit_access *a, const emit_address *at,
                             unsigned first, unsigned count) {
  value units = LLVMGetPoison(LLVMVectorType(unit_type(e, a), count));
  for (unsigned i = 0; i < count; i++) {
    value unit = load_at(e, a, unit_type(e, a), emit_lane_pointer(e, at, first + i));
    units = LLVMBuildInsertElement(e->b, units, unit, ll_i32(e, i), "");
  }
  return units;
}

static value load_group(emitter *e, const emit_access *a, const emit_address *at, unsigned first) {
  const int64_t *offsets = at->offsets + first;
  int64_t least = offsets[0], most = offsets[0];
  unsigned changes = 0;
  bool is_aligned = true;
  for (unsigned i = 1; i < GROUP; i++) {
    least = MIN_OF(least, offsets[i]);
    most = MAX_OF(most, offsets[i]);
    changes += offsets[i] != offsets[i - 1];
    is_aligned &= (uint64_t)(offsets[i] - offsets[0]) % a->bytes == 0;
  }
  uint64_t span = ((uint64_t)most - (uint64_t)least) / a->bytes + 1;
  if (changes < 2 || !is_aligned || span > GROUP * (MOST_PIECES - 1) ||
      (span < GROUP && !(e->is_full && emit_has_margin(e, a)) && !ir_reach_is_private(a->reach)))
    return load_one_by_one(e, a, at, first, GROUP);

  // The last piece ends at the last lane, so that nothing past it is read.
  unsigned count = (unsigned)divide_up(span, GROUP),
           last_start = span > GROUP ? (unsigned)span - GROUP : 0;
  value pieces[MOST_PIECES];
  for (unsigned i = 0; i < MOST_PIECES; i++) {
    int64_t start = least + (int64_t)MIN_OF(i * GROUP, last_start) * a->bytes;
    pieces[i] = i < count ? load_at(e, a, LLVMVectorType(unit_type(e, a), GROUP),
                                    ll_offset(e, at->base, ll_i64(e, (uint64_t)start)))
                          : pieces[0];
  }
  int picks[GROUP];
  for (unsigned i = 0; i < GROUP; i++) {
    unsigned unit = (unsigned)(offsets[i] - least) / a->bytes;
    picks[i] = (int)(unit < (count - 1) * GROUP ? unit : (count - 1) * GROUP + unit - last_start);
  }
  return ll_shuffle(e, ll_concat(e, pieces, count == 3 ? 4 : count), NULL, picks, GROUP);
}

// Reads every lane.
static void load_pattern(emitter *e, const emit_access *a, const emit_address *at, value *results) {
  if (a->bytes > 8) {
    load_rows(e, a, at, results);
  } else if (emit_is_dense(e, a, at)) {
    unpack(e, a, load_at(e, a, LLVMVectorType(unit_type(e, a), e->lanes), at->base), results);
  } else {
    value groups[IR_WARP_SIZE / GROUP];
    for (unsigned i = 0; i < e->lanes / GROUP; i++) groups[i] = load_group(e, a, at, i * GROUP);
    unpack(e, a, ll_concat(e, groups, e->lanes / GROUP), results);
  }
}

static value gather(emitter *e, const emit_access *a, const emit_address *at) {
  LLVMTypeRef type = LLVMVectorType(a->bytes < 4 ? e->m->i32 : unit_type(e, a), e->lanes);
  value pointers = emit_lane_pointers(e, at);
  value active = emit_predicates_of(e, e->mask, ll_element_bits(type));
  value units = ll_overloaded(e, "llvm.masked.gather", (LLVMTypeRef[]){type, LLVMTypeOf(pointers)},
                              2, LL_LIST(pointers, ll_i32(e, 1), active, LLVMConstNull(type)));
  return a->bytes < 4 ? ll_resize(e, units, 8 * a->bytes, false) : units;
}

static void load_scattered(emitter *e, const emit_access *a, value *results) {
  if (e->plan->target.has_avx2 && a->bytes <= 8 && (a->bytes >= 4 || emit_has_margin(e, a))) {
    unpack(e, a, gather(e, a, &a->at), results);
    return;
  }
  emit_address at = emit_with_index(e, &a->at);
  if (!e->is_full) // inactive lanes repeat an active one
    at.index = emit_blend(e, e->mask, at.index,
                          ll_splat(e, ll_extract(e, at.index, emit_first_lane(e)), e->lanes));
  if (a->bytes > 8)
    load_rows(e, a, &at, results);
  else
    unpack(e, a, load_one_by_one(e, a, &at, 0, e->lanes), results);
}

// By `at` where `holds`, which is NULL for always.
static void load_regular(emitter *e, const emit_access *a, const emit_address *at, value holds,
                         value *results) {
  if (!emit_is_uniform_address(at) && !emit_may_touch_all(e, a, at))
    holds = holds ? ll_binary(e, LLVMAnd, holds, emit_is_full(e)) : emit_is_full(e);
  ll_choice choice = holds ? ll_if(e, holds, LL_LIKELY) : (ll_choice){0};
  if (emit_is_uniform_address(at)) {
    load_uniform(e, a, at->base, results);
    for (unsigned i = 0; holds && i < a->count; i++) results[i] = ll_splat(e, results[i], e->lanes);
  } else {
    load_pattern(e, a, at, results);
  }
  if (!holds) return;
  ll_else(e, &choice, results, a->count);
  load_scattered(e, a, results);
  ll_end(e, &choice, results);
}

// A pattern that would be read lane by lane, where a gather is shorter and little slower.
static bool is_sparse(const emitter *e, const emit_access *a) {
  return a->at.offsets && a->bytes <= 8 && e->plan->target.has_avx2 &&
         (uint64_t)a->at.offsets[GROUP - 1] >= (uint64_t)GROUP * (MOST_PIECES - 1) * a->bytes;
}

void emit_load(emitter *e, const ir_instr *instr) {
  unsigned count = instr->form.dst_count, size = ir_type_bits(instr->form.types[0]) / 8;
  if (instr->src[0].kind == IR_PARAMS) {
    for (unsigned i = 0; i < count; i++)
      emit_define(e, instr->dst[i],
                  emit_param(e, instr->src[0].value + i * size, ll_type(e, instr->form.types[0])));
    return;
  }
  emit_access a = emit_describe_access(e, instr, count);

  value results[LL_MOST_YIELDS], holds = NULL;
  emit_address guess;
  if (e->plan->is_large && is_sparse(e, &a)) {
    load_scattered(e, &a, results);
  } else if (!a.at.index) {
    load_regular(e, &a, &a.at, NULL, results);
  } else if (emit_guess_address(e, &a, &guess, &holds)) {
    load_regular(e, &a, &guess, holds, results);
  } else {
    e->m->summary->gathers++;
    load_scattered(e, &a, results);
  }
  emit_order(e, &instr->form, IR_W_ACQUIRE);
  for (unsigned i = 0; i < count; i++) emit_define(e, instr->dst[i], results[i]);
}
