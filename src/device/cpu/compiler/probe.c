// Probes. Most have nothing to say most of the time, which is found out inline.
#include <stddef.h>

#include "device/cpu/compiler/address.h"
#include "ir/probe.h"

typedef struct probe {
  const ir_instr *instr;
  uint32_t index;
  const ir_site *site;
  emit_address at; // no `base` if the probe has no address
  value marks[IR_MAX_PROBE_MARKS];
} probe;

static value field(emitter *e, size_t offset) {
  if (!e->event) {
    e->event = ll_variable(e, LLVMArrayType2(ll_int(e, 8), sizeof(ir_event)));
    LLVMSetAlignment(e->event, _Alignof(ir_event));
  }
  return ll_offset(e, e->event, ll_i64(e, offset));
}

#define FIELD(e, name) field(e, offsetof(ir_event, name))

static value constant_offsets(emitter *e, const int64_t *offsets) {
  int64_t all[IR_WARP_SIZE] = {0};
  if (offsets) memcpy(all, offsets, sizeof *all * e->lanes);
  return emit_constant_bytes(e, all, sizeof all);
}

static value lane_offsets(emitter *e, const emit_address *at) {
  return ll_with(e, LLVMMul, ll_resize(e, at->index, 64, true), (uint64_t)at->scale);
}

static uint32_t lanes_apart(const emitter *e, const emit_address *at, int64_t distance) {
  uint32_t lanes = 0;
  for (unsigned lane = 1; !at->index && lane < e->lanes; lane++)
    lanes |= (uint32_t)((at->offsets ? at->offsets[lane] - at->offsets[lane - 1] : 0) == distance)
             << lane;
  return lanes;
}

static void pass_address(emitter *e, const probe *p) {
  const emit_address *at = &p->at;
  ll_store(e, at->base, FIELD(e, base));
  ll_store(e, at->index ? emit_spill(e, lane_offsets(e, at)) : constant_offsets(e, at->offsets),
           FIELD(e, offsets));
  ll_store(e, ll_i32(e, lanes_apart(e, at, p->site->bytes)), FIELD(e, following));
  ll_store(e, ll_i32(e, lanes_apart(e, at, 0)), FIELD(e, repeating));
}

// LLVM would clear the upper halves of the vector registers on the way out, after restoring them.
static void keep_registers(emitter *inner) {
  static const char key[] = "target-features", change[] = ",-vzeroupper";
  char *features = arena_alloc(&inner->m->arena, strlen(inner->m->features) + sizeof change);
  unsigned length = (unsigned)(stpcpy(stpcpy(features, inner->m->features), change) - features);
  LLVMAddAttributeAtIndex(
      inner->function, LLVMAttributeFunctionIndex,
      LLVMCreateStringAttribute(inner->m->context, key, strlen(key), features, length));
  LLVMSetFunctionCallConv(inner->function, LLVMPreserveAllCallConv);
  ll_overloaded(inner, "llvm.x86.avx.vzeroupper", NULL, 0, NULL, 0);
}

// Calls the listener. Where that is rare it goes through a function that keeps every register, so
// that the code around it need not.
static value teller(emitter *e, bool is_rare) {
  const char *name = is_rare ? "tell.rarely" : "tell";
  value function = LLVMGetNamedFunction(e->m->module, name);
  if (function) return function;
  LLVMTypeRef parameters[] = {e->m->pointer, e->m->pointer, e->m->i32, e->m->i32, e->m->i32};
  function = LLVMAddFunction(e->m->module, name,
                             LLVMFunctionType(LLVMVoidTypeInContext(e->m->context), parameters,
                                              COUNT_OF(parameters), false));
  LLVMSetLinkage(function, LLVMInternalLinkage);
  ll_add_attribute(e->m, function, LLVMAttributeFunctionIndex, "nounwind");

  emitter inner = {.m = e->m, .function = function, .event = LLVMGetParam(function, 0)};
  inner.b = LLVMCreateBuilderInContext(e->m->context);
  LLVMPositionBuilderAtEnd(inner.b, ll_block(&inner));
  if (is_rare && e->plan->target.has_avx2 && !e->plan->target.has_avx512) keep_registers(&inner);
  static const size_t fields[] = {offsetof(ir_event, cta), offsetof(ir_event, site),
                                  offsetof(ir_event, first_thread), offsetof(ir_event, active)};
  for (unsigned i = 0; i < COUNT_OF(fields); i++)
    ll_store(&inner, LLVMGetParam(function, 1 + i), field(&inner, fields[i]));
  LL_CALL(&inner, "cpu_tell", NULL, inner.event);
  LLVMBuildRetVoid(inner.b);
  LLVMDisposeBuilder(inner.b);
  return function;
}

static void tell(emitter *e, const probe *p, value active, bool is_rare) {
  const ir_site *site = p->site;
  if (p->at.base) pass_address(e, p);
  for (unsigned i = 0; i < site->word_count; i++)
    ll_store(e, emit_vector(e, p->instr->src[IR_PROBE_WORDS + i], IR_B32),
             field(e, offsetof(ir_event, words) + sizeof(uint32_t[IR_WARP_SIZE]) * i));
  for (unsigned i = 0; i < site->mark_count; i++)
    ll_store(e, p->marks[i], field(e, offsetof(ir_event, marks) + sizeof(uint32_t) * i));
  value function = teller(e, is_rare);
  value call = LLVMBuildCall2(
      e->b, LLVMGlobalGetValueType(function), function,
      LL_LIST(field(e, 0), e->cta, ll_i32(e, p->index), emit_first_thread(e), active), "");
  LLVMSetInstructionCallConv(call, LLVMGetFunctionCallConv(function));
}

// Whether an active lane may be outside the range that the listener has asked to skip.
static value strays(emitter *e, const probe *p) {
  const emit_address *at = &p->at;
  value skip = ll_offset(e, emit_skips(e), ll_i64(e, sizeof(ir_skip) * p->index));
  value first = ll_load(e, e->m->i64, skip);
  value count = ll_load(e, e->m->i64, ll_offset(e, skip, ll_i64(e, offsetof(ir_skip, count))));
  value base = LLVMBuildPtrToInt(e->b, at->base, e->m->i64, "");
  value distance = ll_binary(e, LLVMSub, base, first);
  uint64_t low_bits = p->site->alignment - 1, loose = 0;
  value wrong = NULL;
  if (at->index) {
    value offsets = lane_offsets(e, at);
    wrong =
        ll_compare(e, LLVMIntUGE, ll_binary(e, LLVMAdd, offsets, ll_splat(e, distance, e->lanes)),
                   ll_splat(e, count, e->lanes));
    if ((uint64_t)at->scale & low_bits) {
      value each = ll_binary(e, LLVMAdd, offsets, ll_splat(e, base, e->lanes));
      wrong = ll_binary(e, LLVMOr, wrong,
                        ll_test(e, LLVMIntNE, ll_with(e, LLVMAnd, each, low_bits), 0));
      low_bits = 0;
    }
    wrong = ll_test(e, LLVMIntNE, ll_binary(e, LLVMAnd, emit_mask_of(e, wrong), e->mask), 0);
  } else {
    int64_t least = 0, most = 0;
    for (unsigned lane = 0; at->offsets && lane < e->lanes; lane++) {
      least = MIN_OF(least, at->offsets[lane]);
      most = MAX_OF(most, at->offsets[lane]);
      loose |= (uint64_t)at->offsets[lane] & low_bits;
    }
    wrong = ll_binary(
        e, LLVMOr, ll_compare(e, LLVMIntUGE, ll_with(e, LLVMAdd, distance, (uint64_t)least), count),
        ll_compare(e, LLVMIntUGE, ll_with(e, LLVMAdd, distance, (uint64_t)most), count));
  }
  value low = ll_binary(e, LLVMOr, ll_with(e, LLVMAnd, base, low_bits), ll_i64(e, loose));
  return ll_binary(e, LLVMOr, wrong, ll_test(e, LLVMIntNE, low, 0));
}

// The whole warp is here and names all its lanes, so there is nothing wrong with the mask.
static value is_odd_mask(emitter *e, const probe *p) {
  ir_operand mask = p->instr->src[IR_PROBE_WORDS];
  if (!ir_is_uniform(emit_shape(e, mask))) return NULL;
  return ll_compare(e, LLVMIntNE, emit_scalar(e, mask, IR_B32), e->mask);
}

void emit_probe(emitter *e, const ir_instr *instr) {
  probe p = {instr, .index = (uint32_t)instr->src[IR_PROBE_SITE].value};
  const ir_site *site = p.site = &e->plan->program->sites.items[p.index];
  if (instr->src[IR_PROBE_ADDRESS].is_address) p.at = emit_describe_access(e, instr, 1).at;
  for (unsigned i = 0; i < site->mark_count; i++)
    p.marks[i] = emit_mask(e, instr->src[IR_PROBE_WORDS + site->word_count + i]);
  value active = e->mask, is_needed = NULL;
  if (ir_site_needs_mark(site)) {
    active = ll_binary(e, LLVMAnd, active, p.marks[0]);
    is_needed = ll_test(e, LLVMIntNE, active, 0);
  } else if (site->may_skip) {
    is_needed = strays(e, &p);
  } else if (site->point == IR_AT_WARP_MASK) {
    is_needed = is_odd_mask(e, &p);
  }
  ll_choice choice = is_needed ? ll_if(e, is_needed, LL_UNLIKELY) : (ll_choice){0};
  tell(e, &p, active, is_needed);
  if (is_needed) ll_end(e, &choice, NULL);
  for (unsigned i = 0; i < instr->form.dst_count; i++)
    emit_define_mask(
        e, instr->dst[i],
        ll_load(e, e->m->i32, field(e, offsetof(ir_event, results) + sizeof(uint32_t) * i)));
}
