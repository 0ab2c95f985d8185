// Reading and writing registers.
#include <assert.h>

#include "device/cpu/compiler/emit.h"
#include "ir/build.h"

enum { GPU_NAN = 0x7fffffff };

static emit_part *part_of(emitter *e, uint32_t id, bool is_vector) {
  return is_vector ? &e->registers[id].vector : &e->registers[id].scalar;
}

static bool is_mask(const emitter *e, ir_operand operand) {
  return operand.kind == IR_REG && ir_register_bits(e->fn->function, operand) == 1 &&
         !ir_is_uniform(emit_shape(e, operand));
}

static value read_part(emitter *e, uint32_t id, bool is_vector) {
  const emit_part *part = part_of(e, id, is_vector);
  const ir_block *home = e->registers[id].home;
  ir_block *const *head_of = e->fn->regions.head_of;
  bool is_near = head_of[home->index] == head_of[e->block->index];
  if (part->now && home == e->block) return part->now;
  assert(part->variable || part->offset);
  value place = part->variable && (is_near || !part->offset) ? part->variable
                                                             : emit_in_context(e, part->offset - 1);
  return ll_load(e, emit_part_type(e, id, is_vector), place);
}

static value convert(emitter *e, value x, LLVMTypeRef element) {
  if (ll_element_bits(LLVMTypeOf(x)) != ll_element_bits(element))
    x = ll_resize(e, ll_as_bits(e, x), ll_element_bits(element), false);
  return ll_cast(e, x, ll_shaped(element, x));
}

value emit_clean_nan(emitter *e, value x) {
  x = ll_as_real(e, x);
  return ll_select(e, ll_compare_reals(e, LLVMRealUNO, x, x), ll_constant(LLVMTypeOf(x), GPU_NAN),
                   x);
}

static value lane_zero(emitter *e, ir_operand operand, LLVMTypeRef type) {
  switch (operand.kind) {
  case IR_REG: {
    ir_shape shape = emit_shape(e, operand);
    unsigned bits = ir_register_bits(e->fn->function, operand);
    if (!emit_is_at_hand(e, operand.id)) return read_part(e, operand.id, false);
    return shape.known_bits >= bits ? ll_constant(ll_int(e, bits), shape.known) : e->vector_index;
  }
  case IR_SYMBOL: return ll_with(e, LLVMAdd, emit_symbol_address(e, operand.id), operand.value);
  case IR_PARAMS:
    return ll_with(e, LLVMAdd, LLVMBuildPtrToInt(e->b, emit_params(e), e->m->i64, ""),
                   operand.value);
  case IR_SPECIAL: return emit_special(e, operand.id);
  default: return ll_constant(type, (uint64_t)operand.value);
  }
}

static value read_raw(emitter *e, ir_operand operand, LLVMTypeRef type, bool wide) {
  ir_shape shape = emit_shape(e, operand);
  if (is_mask(e, operand)) {
    const emit_register *r = &e->registers[operand.id];
    if (r->vector.now && r->home == e->block) return r->vector.now;
    return emit_predicates_of(e, read_part(e, operand.id, false), 32);
  }
  if (wide && !ir_is_exact(shape)) return read_part(e, operand.id, true);
  return lane_zero(e, operand, type);
}

static value read_operand(emitter *e, ir_operand operand, LLVMTypeRef type, bool wide,
                          bool cleans) {
  value x = read_raw(e, operand, type, wide);
  if (cleans && operand.kind == IR_REG && e->registers[operand.id].has_raw_nan)
    x = emit_clean_nan(e, x);
  ir_shape shape = emit_shape(e, operand);
  if (!wide || !ir_is_exact(shape)) return convert(e, x, type);
  if (!shape.offsets) return ll_splat(e, convert(e, x, type), e->lanes);
  x = ll_splat(e, ll_as_bits(e, x), e->lanes);
  value offsets = ll_lane_constants(e, ll_element_bits(LLVMTypeOf(x)), shape.offsets);
  return convert(e, ll_binary(e, LLVMAdd, x, offsets), type);
}

value emit_scalar(emitter *e, ir_operand operand, ir_type type) {
  return read_operand(e, operand, ll_type(e, type), false, true);
}

value emit_vector(emitter *e, ir_operand operand, ir_type type) {
  return read_operand(e, operand, ll_type(e, type), true, true);
}

value emit_operand(emitter *e, ir_operand operand, ir_type type) {
  return read_operand(e, operand, ll_type(e, type), e->wide, true);
}

value emit_number(emitter *e, ir_operand operand, ir_type type) {
  return read_operand(e, operand, ll_type(e, type), e->wide, false);
}

value emit_mask(emitter *e, ir_operand predicate) {
  if (is_mask(e, predicate)) return read_part(e, predicate.id, false);
  return ll_select(e, emit_scalar(e, predicate, IR_PRED), emit_all_lanes(e), ll_i32(e, 0));
}

static void write_part(emitter *e, uint32_t id, bool is_vector, value x) {
  emit_part *part = part_of(e, id, is_vector);
  part->now = x;
  if (part->variable) ll_store(e, x, part->variable);
  if (part->offset) ll_store(e, x, emit_in_context(e, part->offset - 1));
}

void emit_define_mask(emitter *e, ir_operand result, value mask) {
  if (result.kind == IR_REG) write_part(e, result.id, false, mask);
}

void emit_define(emitter *e, ir_operand result, value x) {
  if (result.kind != IR_REG) return;
  emit_register *r = &e->registers[result.id];
  bool is_vector = LLVMGetTypeKind(LLVMTypeOf(x)) == LLVMVectorTypeKind;
  if (is_vector && ir_is_uniform(emit_shape(e, result))) {
    x = ll_extract(e, x, emit_first_lane(e));
    is_vector = false;
  } else if (!is_vector && !ir_has_base(emit_shape(e, result))) {
    x = ll_splat(e, x, e->lanes);
    is_vector = true;
  }
  if (is_mask(e, result)) {
    r->vector.now = convert(e, x, e->m->i1);
    emit_define_mask(e, result, emit_mask_of(e, r->vector.now));
    return;
  }
  LLVMTypeRef type = emit_part_type(e, result.id, is_vector);
  write_part(e, result.id, is_vector, convert(e, x, is_vector ? LLVMGetElementType(type) : type));
}

static bool lanes_wait_at(const emitter *e, const ir_block *to) {
  return bitset_has(e->shapes->by_lane.waiting[e->block->index], to->index);
}

// NULL where there is nothing to copy, as the source is in the phi's place already.
static value read_incoming(emitter *e, const ir_instr *phi, ir_operand source, bool is_vector) {
  ir_operand result = phi->dst[0];
  const emit_part *part = part_of(e, result.id, is_vector);
  if (!part->exists) return NULL;
  if (source.kind == IR_REG && part->offset && !part->variable &&
      part_of(e, source.id, is_vector)->offset == part->offset)
    return NULL;
  if (is_mask(e, result)) return emit_mask(e, source);
  LLVMTypeRef type = emit_part_type(e, result.id, is_vector);
  return read_operand(e, source, is_vector ? LLVMGetElementType(type) : type, is_vector,
                      !e->registers[result.id].has_raw_nan);
}

emit_transfer emit_read_phis(emitter *e, const ir_block *to) {
  unsigned count = 0;
  IR_EACH_PHI (phi, to) count++;
  emit_transfer transfer = {to, ARENA_ARRAY(&e->m->arena, value, 2 * count), 0};
  value *next = transfer.values;
  IR_EACH_PHI (phi, to) {
    ir_operand source = phi->src[ir_pred_index(to, e->block)];
    *next++ = read_incoming(e, phi, source, false);
    *next = read_incoming(e, phi, source, true);
    transfer.blends += *next++ && lanes_wait_at(e, to);
  }
  return transfer;
}

static void write_incoming(emitter *e, const ir_instr *phi, bool is_vector, value x, value mask) {
  if (!x) return;
  const emit_part *part = part_of(e, phi->dst[0].id, is_vector);
  value place = part->incoming ? part->incoming : part->variable;
  if (!place) place = emit_in_context(e, part->offset - 1);
  if (lanes_wait_at(e, phi->block)) {
    value old = ll_load(e, LLVMTypeOf(x), place);
    x = is_vector ? emit_blend(e, mask, x, old)
                  : ll_binary(e, LLVMOr, ll_binary(e, LLVMAnd, x, mask),
                              ll_binary(e, LLVMAnd, old, ll_not(e, mask)));
  }
  ll_store(e, x, place);
}

void emit_write_phis(emitter *e, const emit_transfer *transfer, value mask) {
  const value *next = transfer->values;
  IR_EACH_PHI (phi, transfer->to) {
    write_incoming(e, phi, false, *next++, mask);
    write_incoming(e, phi, true, *next++, mask);
  }
}

void emit_enter_phi(emitter *e, const ir_instr *phi) {
  for (unsigned is_vector = 0; is_vector < 2; is_vector++) {
    emit_part *part = part_of(e, phi->dst[0].id, is_vector);
    if (!part->variable) continue; // a head's phi stays in the context until it is read
    part->now = ll_load(e, emit_part_type(e, phi->dst[0].id, is_vector),
                        part->incoming ? part->incoming : part->variable);
    if (part->incoming) ll_store(e, part->now, part->variable);
    if (part->offset) ll_store(e, part->now, emit_in_context(e, part->offset - 1));
  }
}
