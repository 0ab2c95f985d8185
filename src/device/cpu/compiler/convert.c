// cvt.
#include <math.h>

#include "device/cpu/compiler/emit.h"

static bool is_real(ir_type type) {
  return type == IR_F32 || type == IR_F64;
}

// Lane 0 of an index that is widened on its way to an address. Lane 0 itself may be inactive and on
// the other side of a wrap, as in `a[i - 1]` for unsigned i = 0, so this counts back from an active
// lane: the one nearest to small indices.
static value widen_from_active_lane(emitter *e, value x, ir_shape shape, bool is_signed) {
  int64_t stride = ir_lane_offset(shape, 1), furthest = 0;
  for (unsigned lane = 0; !is_signed && lane < e->lanes; lane++)
    furthest = MAX_OF(furthest, ir_lane_offset(shape, lane));
  value offset = ll_i32(e, (uint32_t)furthest);
  if (!e->is_full && ir_has_stride(e->shapes, shape, stride)) {
    value lane = (stride > 0) == is_signed ? emit_first_lane(e) : emit_last_lane(e);
    offset = ll_with(e, LLVMMul, lane, (uint64_t)stride);
  }
  return ll_binary(e, LLVMSub, ll_resize(e, ll_binary(e, LLVMAdd, x, offset), 64, is_signed),
                   ll_resize(e, offset, 64, true));
}

static value resize(emitter *e, const ir_instr *instr) {
  ir_type to = instr->form.types[0], from = instr->form.types[1];
  if (instr->form.words[0]) return NULL;
  value x = emit_operand(e, instr->src[0], from);
  ir_shape shape = emit_shape(e, instr->src[0]);
  if (!e->wide && ir_is_exact(shape) && !ir_is_exact(emit_shape(e, instr->dst[0])))
    return widen_from_active_lane(e, x, shape, ir_type_is_signed(from));
  return ll_resize(e, x, ir_type_bits(to), ir_type_is_signed(from));
}

static value to_integral(emitter *e, const ir_form *form, value x) {
  switch (IR_WHICH(form, IR_W_RNI, IR_W_RZI, IR_W_RMI, IR_W_RPI)) {
  case IR_W_RNI: return LL_INTRINSIC(e, "llvm.roundeven", x);
  case IR_W_RZI: return LL_INTRINSIC(e, "llvm.trunc", x);
  case IR_W_RMI: return LL_INTRINSIC(e, "llvm.floor", x);
  case IR_W_RPI: return LL_INTRINSIC(e, "llvm.ceil", x);
  default: return x;
  }
}

// Saturates. A NaN becomes zero, or only a top bit where either type has 64 bits.
static value to_integer(emitter *e, const ir_instr *instr) {
  ir_type to = instr->form.types[0], from = instr->form.types[1];
  unsigned bits = ir_type_bits(to);
  bool is_signed = ir_type_is_signed(to);
  value x = emit_real_source(e, instr, 0, from);
  value whole = ir_has(&instr->form, IR_W_RZI) ? x : to_integral(e, &instr->form, x);
  double bound = ldexp(1, (int)bits - is_signed);
  value least = ll_real(x, is_signed ? -bound : 0);
  value above = ll_select(e, ll_compare_reals(e, LLVMRealOGT, whole, least), whole, least);
  LLVMTypeRef type = ll_shaped(ll_int(e, MAX_OF(bits, 32U)), x);
  value result =
      LLVMBuildCast(e->b, is_signed || bits < 32 ? LLVMFPToSI : LLVMFPToUI, above, type, "");
  result = ll_select(e, ll_compare_reals(e, LLVMRealOGE, whole, ll_real(x, bound)),
                     ll_constant(type, low_mask(bits - is_signed)), result);
  uint64_t nan = from == IR_F64 || bits == 64 ? 1ULL << (bits - 1) : 0;
  if (nan != (is_signed ? 1ULL << (bits - 1) : 0))
    result = ll_select(e, ll_compare_reals(e, LLVMRealUNO, x, x), ll_constant(type, nan), result);
  return ll_resize(e, result, bits, false);
}

static value from_integer(emitter *e, const ir_instr *instr) {
  ir_type to = instr->form.types[0], from = instr->form.types[1];
  value x = emit_operand(e, instr->src[0], from);
  return LLVMBuildCast(e->b, ir_type_is_signed(from) ? LLVMSIToFP : LLVMUIToFP, x,
                       ll_shaped(ll_type(e, to), x), "");
}

static value reformat(emitter *e, const ir_instr *instr) {
  const ir_form *form = &instr->form;
  ir_type to = form->types[0], from = form->types[1];
  if (to == from && !form->words[0]) return NULL;
  if (to == from) return to_integral(e, form, emit_real_source(e, instr, 0, from));
  if (ir_has(form, IR_W_FTZ) && to == IR_F64) return NULL;
  value x = emit_operand(e, instr->src[0], from);
  LLVMTypeRef type = ll_shaped(ll_type(e, to), x);
  value result = LLVMBuildFPCast(e->b, x, type, "");
  if (!ir_has(form, IR_W_FTZ)) return result;
  return emit_flush_tiny(e, result, LLVMBuildFPCast(e->b, ll_binary(e, LLVMFAdd, x, x), type, ""));
}

value emit_conversion(emitter *e, const ir_instr *instr) {
  const ir_form *form = &instr->form;
  ir_type to = form->types[0], from = form->types[1];
  if (ir_type_is_integer(to) && ir_type_is_integer(from)) return resize(e, instr);
  if (emit_knows_half(e, to) || emit_knows_half(e, from)) return emit_half_conversion(e, instr);
  if (ir_type_is_integer(to) && is_real(from)) return to_integer(e, instr);
  if (!is_real(to) || IR_WHICH(form, IR_W_RZ, IR_W_RM, IR_W_RP)) return NULL;
  value x = NULL;
  if (ir_type_is_integer(from)) x = from_integer(e, instr);
  if (is_real(from)) x = reformat(e, instr);
  return x ? emit_real_result(e, form, x) : NULL;
}
