// f16 and bf16, by way of f32. Its precision is more than twice theirs, so a sum or product rounded
// twice is the same as one rounded once.
#include "device/cpu/compiler/emit.h"

enum { HALF_NAN = 0x7fff };

static bool is_brain(ir_type type) {
  return type == IR_BF16 || type == IR_BF16X2;
}

bool emit_knows_half(const emitter *e, ir_type type) {
  return is_brain(type) || ((type == IR_F16 || type == IR_F16X2) && e->plan->target.has_f16c);
}

static LLVMTypeRef half_like(const emitter *e, value x) {
  return ll_shaped(LLVMHalfTypeInContext(e->m->context), x);
}

// Of the low 16 bits.
static value widen(emitter *e, ir_type type, value bits) {
  if (is_brain(type)) return ll_as_real(e, ll_with(e, LLVMShl, ll_resize(e, bits, 32, false), 16));
  value half = ll_cast(e, ll_resize(e, bits, 16, false), half_like(e, bits));
  return LLVMBuildFPExt(e->b, half, ll_shaped(ll_type(e, IR_F32), bits), "");
}

// Rounds to nearest, into the low half of a word.
static value narrow(emitter *e, ir_type type, value x) {
  value bits = ll_as_bits(e, x);
  if (is_brain(type)) {
    value tie_breaker = ll_with(e, LLVMAnd, ll_with(e, LLVMLShr, bits, 16), 1);
    bits = ll_with(e, LLVMLShr,
                   ll_binary(e, LLVMAdd, ll_with(e, LLVMAdd, bits, 0x7fff), tie_breaker), 16);
  } else {
    bits = ll_resize(e, ll_as_bits(e, LLVMBuildFPTrunc(e->b, x, half_like(e, x), "")), 32, false);
  }
  return ll_select(e, ll_compare_reals(e, LLVMRealUNO, x, x),
                   ll_constant(LLVMTypeOf(bits), HALF_NAN), bits);
}

// The product of two f16 is exact. An inexact sum is moved to its odd neighbour, which keeps the
// second rounding from seeing a tie that is not there.
static value fused(emitter *e, value a, value b, value c) {
  value error = NULL, sum = emit_exact_sum(e, ll_binary(e, LLVMFMul, a, b), c, &error);
  value bits = ll_as_bits(e, sum);
  value outward = ll_with(e, LLVMAShr, ll_binary(e, LLVMXor, ll_as_bits(e, error), bits), 31);
  value odd = ll_with(e, LLVMOr, ll_binary(e, LLVMAdd, bits, outward), 1);
  return ll_select(e, ll_compare_reals(e, LLVMRealONE, error, ll_real(error, 0)),
                   ll_as_real(e, odd), sum);
}

static value compute_part(emitter *e, const ir_instr *instr, unsigned part) {
  ir_type type = instr->form.types[0];
  value x[3] = {0};
  for (unsigned i = 0; i < instr->form.src_count; i++)
    x[i] = widen(e, type, ll_with(e, LLVMLShr, emit_operand(e, instr->src[i], type), 16 * part));
  switch (instr->form.op) {
  case IR_OP_ADD: return narrow(e, type, ll_binary(e, LLVMFAdd, x[0], x[1]));
  case IR_OP_SUB: return narrow(e, type, ll_binary(e, LLVMFSub, x[0], x[1]));
  case IR_OP_MUL: return narrow(e, type, ll_binary(e, LLVMFMul, x[0], x[1]));
  default: return narrow(e, type, fused(e, x[0], x[1], x[2]));
  }
}

static value join(emitter *e, value high, value low) {
  return ll_binary(e, LLVMOr, ll_with(e, LLVMShl, high, 16), low);
}

value emit_half(emitter *e, const ir_instr *instr) {
  const ir_form *form = &instr->form;
  ir_op op = form->op;
  if (!IR_HAS_ONLY(form, IR_W_RN) || (op != IR_OP_ADD && op != IR_OP_SUB && op != IR_OP_MUL &&
                                      (op != IR_OP_FMA || is_brain(form->types[0]))))
    return NULL;
  value low = compute_part(e, instr, 0);
  return ir_types[form->types[0]].parts == 1 ? low : join(e, compute_part(e, instr, 1), low);
}

value emit_half_conversion(emitter *e, const ir_instr *instr) {
  const ir_form *form = &instr->form;
  ir_type to = form->types[0], from = form->types[1];
  if (!IR_HAS_ONLY(form, IR_W_RN)) return NULL;
  if (to == IR_F32) {
    value x = widen(e, from, emit_operand(e, instr->src[0], from));
    return is_brain(from) ? x : emit_clean_nan(e, x);
  }
  if (from != IR_F32) return NULL;
  value first = narrow(e, to, emit_number(e, instr->src[0], from));
  return form->src_count == 1 ? first
                              : join(e, first, narrow(e, to, emit_number(e, instr->src[1], from)));
}
