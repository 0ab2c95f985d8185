#include "device/cpu/compiler/address.h"

#include "ir/passes/integer.h"

enum { CACHE_LINE = 64, MOST_PREFETCHED_LINES = 8 };

bool cpu_is_inlined_access(const ir_instr *instr) {
  const ir_form *form = &instr->form;
  if (form->op == IR_OP_PREFETCH || form->op == IR_OP_PROBE) return true;
  if (form->op != IR_OP_ATOM && form->op != IR_OP_RED) return ir_is_simple_access(instr);
  ir_reach reach = ir_reach_of(form);
  ir_type type = form->types[0];
  if (reach == IR_REACH_CLUSTER || IR_WHICH(form, IR_W_V2, IR_W_V4, IR_W_V8, IR_W_INC, IR_W_DEC))
    return false;
  // What a float sum does with subnormals and NaNs depends on where a generic address points.
  return ir_type_is_integer(type) ||
         ((type == IR_F32 || type == IR_F64) && reach != IR_REACH_GENERIC);
}

static value to_pointer(emitter *e, value address) {
  return LLVMBuildIntToPtr(e->b, address, e->m->pointer, "");
}

// The parts of an address that ir_split_addresses has just put together, in the same block.
static const ir_instr *match_here(const emitter *e, ir_operand operand, ir_op op) {
  const ir_instr *def = ir_match(&e->shapes->defs, operand, op);
  return def && def->block == e->block ? def : NULL;
}

static emit_address scattered(emitter *e, ir_operand address) {
  emit_address at = {.base = LLVMConstNull(e->m->pointer), .scale = 1};
  const ir_instr *sum = match_here(e, address, IR_OP_ADD);
  if (sum && ir_is_uniform(emit_shape(e, sum->src[0]))) {
    at.base = to_pointer(e, emit_scalar(e, sum->src[0], IR_U64));
    address = sum->src[1];
  }
  const ir_instr *product = match_here(e, address, IR_OP_MUL);
  if (product && product->src[1].kind == IR_IMM) {
    at.scale = product->src[1].value;
    address = product->src[0];
  }
  const ir_instr *widen = match_here(e, address, IR_OP_CVT);
  if (!widen) {
    at.index = emit_vector(e, address, IR_U64);
    return at;
  }
  ir_type from = widen->form.types[1];
  at.index = ll_resize(e, emit_vector(e, widen->src[0], from), 32, ir_type_is_signed(from));
  if (ir_type_bits(from) == 32 &&
      !ir_type_is_signed(from)) { // move the range to that of a signed index
    at.index = ll_with(e, LLVMXor, at.index, 1U << 31);
    at.base = ll_offset(e, at.base, ll_i64(e, (uint64_t)at.scale << 31));
  }
  return at;
}

// A private address wraps at 32 bits. Those of active lanes are small, so the parts can be signed.
static emit_address in_window(emitter *e, ir_operand address, ir_reach reach) {
  emit_address at = {.base = emit_window(e, reach), .scale = 1};
  ir_shape shape = emit_shape(e, address);
  if (!ir_has_base(shape)) {
    at.index = emit_vector(e, address, IR_U32);
    return at;
  }
  at.base = ll_offset(e, at.base, ll_resize(e, emit_scalar(e, address, IR_U32), 64, true));
  at.offsets = shape.offsets;
  return at;
}

emit_access emit_describe_access(emitter *e, const ir_instr *instr, unsigned count) {
  const ir_form *form = &instr->form;
  emit_access access = {instr,
                        ir_reach_of(form),
                        form->types[0],
                        count,
                        count * ir_type_bits(form->types[0]) / 8,
                        .is_volatile = ir_is_ordered(form)};
  // Programs pass a flag and a value between blocks in one vector, which must not be torn.
  access.is_volatile |= count > 1 && IR_WHICH(form, IR_W_CG, IR_W_CV, IR_W_WT);
  ir_operand address = ir_address_base(instr->src[0]);
  ir_shape shape = emit_shape(e, address);
  int64_t offset = address.kind == IR_REG ? instr->src[0].value : 0;
  if (ir_reach_is_private(access.reach)) {
    access.at = in_window(e, address, access.reach);
    offset = (int32_t)offset;
  } else if (ir_is_uniform(shape) ||
             (ir_has_base(shape) && ir_register_bits(e->fn->function, address) == 64)) {
    access.at =
        (emit_address){to_pointer(e, emit_scalar(e, address, IR_U64)), .offsets = shape.offsets};
  } else {
    access.at = scattered(e, address);
  }
  access.at.base = ll_offset(e, access.at.base, ll_i64(e, (uint64_t)offset));
  e->m->summary->accesses += form->op != IR_OP_PREFETCH && form->op != IR_OP_PROBE;
  return access;
}

bool emit_is_dense(const emitter *e, const emit_access *access, const emit_address *at) {
  return !at->index && ir_has_stride(e->shapes, (ir_shape){.offsets = at->offsets}, access->bytes);
}

bool emit_has_margin(const emitter *e, const emit_access *access) {
  return !e->plan->variant->has_bare_memory || ir_reach_is_private(access->reach);
}

bool emit_may_touch_all(const emitter *e, const emit_access *access, const emit_address *at) {
  if (e->is_full) return true;
  int64_t least = 0, most = 0;
  for (unsigned lane = 0; at->offsets && lane < e->lanes; lane++) {
    least = MIN_OF(least, at->offsets[lane]);
    most = MAX_OF(most, at->offsets[lane]);
  }
  return emit_has_margin(e, access) && (uint64_t)most - (uint64_t)least <= CPU_MARGIN;
}

bool emit_guess_address(emitter *e, const emit_access *access, emit_address *guess, value *holds) {
  const emit_address *at = &access->at;
  ir_shape shape = emit_shape(e, access->instr->src[0]);
  bool is_dense = ir_has_stride(e->shapes, shape, access->bytes);
  if (!at->index || shape.spread != IR_PATTERN || (shape.offsets && !is_dense) || at->scale <= 0 ||
      (is_dense && access->bytes % at->scale))
    return false;
  int64_t steps[IR_WARP_SIZE];
  for (unsigned lane = 0; lane < e->lanes; lane++)
    steps[lane] = ir_lane_offset(shape, lane) / at->scale;
  unsigned bits = ll_element_bits(LLVMTypeOf(at->index));
  value first = ll_extract(e, at->index, ll_i32(e, 0));
  value expected =
      ll_binary(e, LLVMAdd, ll_splat(e, first, e->lanes), ll_lane_constants(e, bits, steps));
  value wrong = emit_mask_of(e, ll_compare(e, LLVMIntNE, at->index, expected));
  *holds = ll_test(e, LLVMIntEQ, ll_binary(e, LLVMAnd, wrong, e->mask), 0);
  if (bits == 32 && is_dense) // the indices must not wrap on the way
    *holds = ll_binary(e, LLVMAnd, *holds,
                       ll_test(e, LLVMIntSLE, first, (uint64_t)(INT32_MAX - steps[e->lanes - 1])));
  value offset = ll_with(e, LLVMMul, ll_resize(e, first, 64, true), (uint64_t)at->scale);
  *guess = (emit_address){ll_offset(e, at->base, offset), .offsets = shape.offsets};
  e->m->summary->tested++;
  return true;
}

emit_address emit_with_index(emitter *e, const emit_address *at) {
  if (at->index) return *at;
  bool is_small = true;
  for (unsigned lane = 0; at->offsets && lane < e->lanes; lane++)
    is_small &= at->offsets[lane] == (int32_t)at->offsets[lane];
  return (emit_address){at->base, NULL, ll_lane_constants(e, is_small ? 32 : 64, at->offsets), 1};
}

static value pointer_for(emitter *e, const emit_address *at, value index) {
  index = ll_resize(e, index, 64, true);
  if (at->scale == 2 || at->scale == 4 ||
      at->scale == 8) // in the form that LLVM's gathers look for
    return LLVMBuildGEP2(e->b, ll_int(e, 8 * (unsigned)at->scale), at->base, &index, 1, "");
  return ll_offset(e, at->base,
                   at->scale == 1 ? index : ll_with(e, LLVMMul, index, (uint64_t)at->scale));
}

value emit_lane_pointer(emitter *e, const emit_address *at, unsigned lane) {
  if (at->index) return pointer_for(e, at, ll_extract(e, at->index, ll_i32(e, lane)));
  return ll_offset(e, at->base, ll_i64(e, at->offsets ? (uint64_t)at->offsets[lane] : 0));
}

value emit_lane_pointers(emitter *e, const emit_address *at) {
  emit_address indexed = emit_with_index(e, at);
  return pointer_for(e, &indexed, indexed.index);
}

value emit_spill_index(emitter *e, const emit_address *at) {
  bool is_linear =
      !at->index && (!at->offsets ||
                     ir_has_stride(e->shapes, (ir_shape){.offsets = at->offsets}, at->offsets[1]));
  return is_linear ? NULL : emit_spill(e, emit_with_index(e, at).index);
}

value emit_pointer_in_loop(emitter *e, const emit_address *at, value spilled, value lane) {
  if (!spilled)
    return pointer_for(e, &(emit_address){at->base, .scale = at->offsets ? at->offsets[1] : 0},
                       lane);
  emit_address indexed = emit_with_index(e, at);
  LLVMTypeRef type = LLVMGetElementType(LLVMTypeOf(indexed.index));
  return pointer_for(e, &indexed, emit_read_element(e, spilled, type, lane));
}

static void prefetch_line(emitter *e, value pointer, uint64_t offset) {
  LL_INTRINSIC(e, "llvm.prefetch", ll_offset(e, pointer, ll_i64(e, offset)), ll_i32(e, 0),
               ll_i32(e, 3), ll_i32(e, 1));
}

void emit_prefetch_past(emitter *e, const emit_access *access) {
  enum { DISTANCE = 4 * CACHE_LINE };
  if (access->reach != IR_REACH_GLOBAL || !e->is_full || !e->shapes->cfg.loop_of[e->block->index])
    return;
  value last = emit_lane_pointer(e, &access->at, e->lanes - 1);
  for (unsigned done = 0; done < MIN_OF(e->lanes * access->bytes, 2U * CACHE_LINE);
       done += CACHE_LINE)
    prefetch_line(e, last, DISTANCE + done);
}

void emit_prefetch(emitter *e, const ir_instr *instr) {
  emit_access access = emit_describe_access(e, instr, 1);
  ir_shape shape = emit_shape(e, instr->src[0]);
  value first = emit_lane_pointer(e, &access.at, 0);
  int64_t stride = shape.offsets ? shape.offsets[1] : 0;
  if (!e->is_full &&
      ir_has_stride(e->shapes, shape, stride)) // a halo is read by its last lane alone
    first = ll_offset(
        e, first,
        ll_with(e, LLVMMul, ll_resize(e, emit_first_lane(e), 64, false), (uint64_t)stride));
  int64_t covered = 0;
  for (unsigned lane = 0, lines = 0; lane < e->lanes && lines < MOST_PREFETCHED_LINES; lane++) {
    int64_t offset = ir_lane_offset(shape, lane);
    if (lane && (uint64_t)offset - (uint64_t)covered < CACHE_LINE) continue;
    covered = offset;
    lines++;
    prefetch_line(e, first, (uint64_t)offset);
  }
}

void emit_order(emitter *e, const ir_form *form, ir_word side) {
  if (ir_has(form, side)) LLVMBuildFence(e->b, LLVMAtomicOrderingAcquireRelease, false, "");
}
