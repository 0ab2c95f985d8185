// Chooses how to emit each instruction, and emits those that only move bits.
#include "device/cpu/compiler/address.h"
#include "ir/build.h"
#include "ir/opcode.h"

static void move_parts(emitter *e, const ir_instr *instr) {
  const ir_form *form = &instr->form;
  unsigned bits = ir_type_bits(form->types[0]);
  if (form->dst_count == form->src_count) {
    for (unsigned i = 0; i < form->dst_count; i++)
      emit_define(e, instr->dst[i], emit_operand(e, instr->src[i], form->types[0]));
    return;
  }
  unsigned part = bits / MAX_OF(form->dst_count, form->src_count);
  value whole = ll_resize(e, emit_operand(e, instr->src[0], ir_bits_type(bits / form->src_count)),
                          bits, false);
  for (unsigned i = 1; i < form->src_count; i++) {
    value next = ll_resize(e, emit_operand(e, instr->src[i], ir_bits_type(part)), bits, false);
    whole = ll_binary(e, LLVMOr, whole, ll_with(e, LLVMShl, next, i * part));
  }
  for (unsigned i = 0; i < form->dst_count; i++)
    emit_define(e, instr->dst[i], ll_with(e, LLVMLShr, whole, i * part));
}

// Whether a predicate can be had without spreading out a mask.
static bool has_vector_here(const emitter *e, ir_operand predicate) {

  return predicate.kind == IR_REG && e->registers[predicate.id].home == e->block &&
         e->registers[predicate.id].vector.now;
}

static value select_value(emitter *e, const ir_instr *instr) {
  const emit_register *result = &e->registers[instr->dst[0].id];
  value arms[2];
  for (unsigned i = 0; i < 2; i++)
    arms[i] =
        (result->has_raw_nan ? emit_number : emit_operand)(e, instr->src[i], instr->form.types[0]);
  ir_operand condition = instr->src[2];
  if (ir_is_uniform(emit_shape(e, condition)))
    return ll_select(e, emit_scalar(e, condition, IR_PRED), arms[0], arms[1]);
  if (has_vector_here(e, condition))
    return ll_select(e, emit_vector(e, condition, IR_PRED), arms[0], arms[1]);
  return emit_blend(e, emit_mask(e, condition), arms[0], arms[1]);
}

static value convert_address(emitter *e, const ir_instr *instr) {
  ir_reach reach = ir_reach_of(&instr->form);
  if (!ir_reach_is_private(reach)) return NULL;
  value window = LLVMBuildPtrToInt(e->b, emit_window(e, reach), e->m->i64, "");
  if (e->wide) window = ll_splat(e, window, e->lanes);
  return ll_binary(e, ir_has(&instr->form, IR_W_TO) ? LLVMSub : LLVMAdd,
                   emit_operand(e, instr->src[0], IR_U64), window);
}

// Logic on predicates from other blocks stays on their masks.
static bool combine_masks(emitter *e, const ir_instr *instr) {
  ir_op op = instr->form.op;
  if (!e->wide || instr->form.types[0] != IR_PRED ||
      (op != IR_OP_AND && op != IR_OP_OR && op != IR_OP_XOR) ||
      (has_vector_here(e, instr->src[0]) && has_vector_here(e, instr->src[1])))
    return false;
  LLVMOpcode how = op == IR_OP_AND ? LLVMAnd : op == IR_OP_OR ? LLVMOr : LLVMXor;
  emit_define_mask(e, instr->dst[0],
                   ll_binary(e, how, emit_mask(e, instr->src[0]), emit_mask(e, instr->src[1])));
  return true;
}

static value compute(emitter *e, const ir_instr *instr) {
  const ir_form *form = &instr->form;
  if (form->dst_count != 1 || form->negated) return NULL;
  if (form->op == IR_OP_SELP) return select_value(e, instr);
  if (form->op == IR_OP_CVTA) return convert_address(e, instr);
  if (form->op == IR_OP_CVT) return emit_conversion(e, instr);
  if (ir_type_is_integer(form->types[0]) || form->types[0] == IR_PRED)
    return emit_integer(e, instr);
  return emit_knows_half(e, form->types[0]) ? emit_half(e, instr) : emit_real(e, instr);
}

static void emit_pure_part(emitter *e, const ir_instr *instr, bool wide) {
  e->wide = wide;
  if (instr->form.op == IR_OP_MOV && (ir_type_bits(instr->form.types[0]) <= 64)) {
    move_parts(e, instr);
  } else if (!combine_masks(e, instr)) {
    value result = compute(e, instr);
    if (result)
      emit_define(e, instr->dst[0], result);
    else
      emit_by_meaning(e, instr);
    value mask = wide && instr->form.op == IR_OP_SETP ? emit_index_comparison(e, instr) : NULL;
    if (mask) emit_define_mask(e, instr->dst[0], mask);
  }
}

static void emit_pure(emitter *e, const ir_instr *instr) {
  const ir_operand *result = instr->dst;
  while (result->kind != IR_REG) result++;
  ir_shape shape = emit_shape(e, *result);
  if (ir_has_base(shape)) emit_pure_part(e, instr, false);
  if (!ir_has_base(shape) || e->registers[result->id].vector.exists) emit_pure_part(e, instr, true);
}

static void emit_fence(emitter *e, const ir_form *form) {
  bool leaves_thread = IR_WHICH(form, IR_W_GL, IR_W_GPU, IR_W_SYS);
  bool orders_loads_after_stores = form->op == IR_OP_MEMBAR || ir_has(form, IR_W_SC);
  LLVMBuildFence(e->b,
                 orders_loads_after_stores ? LLVMAtomicOrderingSequentiallyConsistent
                                           : LLVMAtomicOrderingAcquireRelease,
                 !leaves_thread, "");
}

static void emit_barrier(emitter *e, const ir_instr *instr) {
  if (!instr->form.dst_count && cpu_is_whole_barrier(e->plan, instr) && !instr->src[0].value &&
      instr->form.src_count == 1) {
    LL_CALL(e, "cpu_sync_threads", NULL, e->context, e->mask);
    emit_drop_departed(e);
    return;
  }
  emit_strand_call(e, "cpu_barrier", instr);
  emit_fetch_results(e, instr);
}

void emit_instr(emitter *e, const ir_instr *instr) {
  ir_op op = instr->form.op;
  e->wide = true;
  e->spills = 0;
  if (ir_is_simple_access(instr)) {
    (op == IR_OP_LD ? emit_load : emit_store)(e, instr);
  } else if (op == IR_OP_PREFETCH) {
    emit_prefetch(e, instr);
  } else if (op == IR_OP_PROBE) {
    emit_probe(e, instr);
  } else if (op == IR_OP_CALL) {
    emit_call(e, instr);
  } else if (op == IR_OP_MOV || (op != IR_OP_LD && ir_is_pure(instr))) {
    emit_pure(e, instr);
  } else if (op == IR_OP_MEMBAR || op == IR_OP_FENCE) {
    emit_fence(e, &instr->form);
  } else if (ir_effects(&instr->form) & IR_BLOCK_SYNC) {
    emit_barrier(e, instr);
  } else if (ir_effects(&instr->form) & (IR_WARP_SYNC | IR_CROSS_LANE)) {
    emit_warp_instr(e, instr);
  } else if (op != IR_OP_NANOSLEEP && !emit_atomic(e, instr)) {
    emit_by_meaning(e, instr);
  }
}
