#include "device/cpu/compiler/emit.h"

typedef struct operation {
  emitter *e;
  const ir_instr *instr;
  unsigned bits;
  bool is_signed;
  value a, b;
} operation;

static value constant(const operation *o, uint64_t bits) {
  return ll_constant(LLVMTypeOf(o->a), bits);
}

static value shift(const operation *o, LLVMOpcode how) {
  emitter *e = o->e;
  ir_operand source = o->instr->src[1];
  bool is_shared = e->wide && ir_is_uniform(emit_shape(e, source));
  value amount = is_shared ? emit_scalar(e, source, IR_U32) : emit_operand(e, source, IR_U32);
  value fits = ll_test(e, LLVMIntULT, amount, o->bits);
  if (how == LLVMAShr || is_shared)
    amount = ll_select(e, fits, amount, ll_constant(LLVMTypeOf(amount), o->bits - 1));
  amount = ll_resize(e, amount, o->bits, false);
  value shifted = ll_binary(e, how, o->a, is_shared ? ll_splat(e, amount, e->lanes) : amount);
  if (how == LLVMAShr || (LLVMIsConstant(fits) && !LLVMIsNull(fits) && (is_shared || !e->wide)))
    return shifted;
  if (!is_shared) return ll_select(e, fits, shifted, constant(o, 0));
  return ll_binary(e, LLVMAnd, shifted, ll_splat(e, ll_resize(e, fits, o->bits, true), e->lanes));
}

static value high_product(const operation *o) {
  emitter *e = o->e;
  value product = ll_binary(e, LLVMMul, ll_resize(e, o->a, 2 * o->bits, o->is_signed),
                            ll_resize(e, o->b, 2 * o->bits, o->is_signed));
  return ll_resize(e, ll_with(e, LLVMLShr, product, o->bits), o->bits, false);
}

// There is no vector instruction for 128-bit products, so they are made of four 64-bit ones.
static value high_product_by_halves(const operation *o) {
  emitter *e = o->e;
  value a[] = {ll_with(e, LLVMAnd, o->a, UINT32_MAX), ll_with(e, LLVMLShr, o->a, 32)};
  value b[] = {ll_with(e, LLVMAnd, o->b, UINT32_MAX), ll_with(e, LLVMLShr, o->b, 32)};
  value middle = ll_binary(e, LLVMAdd, ll_binary(e, LLVMMul, a[1], b[0]),
                           ll_with(e, LLVMLShr, ll_binary(e, LLVMMul, a[0], b[0]), 32));
  value other = ll_binary(e, LLVMAdd, ll_binary(e, LLVMMul, a[0], b[1]),
                          ll_with(e, LLVMAnd, middle, UINT32_MAX));
  value high = ll_binary(
      e, LLVMAdd, ll_binary(e, LLVMMul, a[1], b[1]),
      ll_binary(e, LLVMAdd, ll_with(e, LLVMLShr, middle, 32), ll_with(e, LLVMLShr, other, 32)));
  if (!o->is_signed) return high;
  high = ll_binary(e, LLVMSub, high, ll_binary(e, LLVMAnd, ll_with(e, LLVMAShr, o->a, 63), o->b));
  return ll_binary(e, LLVMSub, high, ll_binary(e, LLVMAnd, ll_with(e, LLVMAShr, o->b, 63), o->a));
}

static value to_double(emitter *e, value x, bool is_signed) {
  return LLVMBuildCast(e->b, is_signed ? LLVMSIToFP : LLVMUIToFP, x,
                       ll_shaped(ll_type(e, IR_F64), x), "");
}

// Doubles hold 32-bit quotients exactly enough. With a shared divisor the reciprocal is taken once,
// and the added half keeps the product clear of whole numbers by far more than its rounding.
static value quotient_in_doubles(const operation *o, value divisor, bool is_shared) {
  emitter *e = o->e;
  value a = to_double(e, o->a, o->is_signed), b = to_double(e, divisor, o->is_signed), q = NULL;
  if (is_shared) {
    value half = ll_real(a, 0.5);
    if (o->is_signed) half = LL_INTRINSIC(e, "llvm.copysign", half, a);
    q = ll_binary(e, LLVMFMul, ll_binary(e, LLVMFAdd, a, half),
                  ll_splat(e, ll_binary(e, LLVMFDiv, ll_real(b, 1), b), e->lanes));
  } else {
    q = ll_binary(e, LLVMFDiv, a, b);
  }
  // The divisor is at least 2 in size, so the quotient fits a signed word.
  return ll_resize(e, LLVMBuildFPToSI(e->b, q, ll_shaped(e->m->i32, q), ""), o->bits, true);
}

// Sizes and strides are very often powers of two.
static value shared_quotient(const operation *o, value divisor) {
  emitter *e = o->e;
  value below = ll_with(e, LLVMSub, divisor, 1);
  value is_power =
      ll_binary(e, LLVMAnd, ll_test(e, LLVMIntEQ, ll_binary(e, LLVMAnd, divisor, below), 0),
                ll_test(e, LLVMIntSGT, divisor, 0));
  ll_choice choice = ll_if(e, is_power, LL_EVEN);
  value a = o->a;
  if (o->is_signed)
    a = ll_binary(
        e, LLVMAdd, a,
        ll_binary(e, LLVMAnd, ll_with(e, LLVMAShr, a, o->bits - 1), ll_splat(e, below, e->lanes)));
  value q = ll_binary(e, o->is_signed ? LLVMAShr : LLVMLShr, a,
                      ll_splat(e, LL_INTRINSIC(e, "llvm.ctpop", below), e->lanes));
  ll_else(e, &choice, &q, 1);
  q = quotient_in_doubles(o, divisor, true);
  ll_end(e, &choice, &q);
  return q;
}

// Division by 0 gives all ones. By 1 and -1 it is a product, which also avoids the host's overflow.
static value divide(const operation *o, bool wants_remainder) {
  emitter *e = o->e;
  ir_operand source = o->instr->src[1];
  bool in_doubles = e->wide && o->bits <= 32 && source.kind != IR_IMM;
  bool is_shared = in_doubles && ir_is_uniform(emit_shape(e, source));
  value b = is_shared ? emit_scalar(e, source, o->instr->form.types[0]) : o->b;
  value is_trivial = ll_test(e, LLVMIntULE, ll_with(e, LLVMAdd, b, o->is_signed), 1 + o->is_signed);
  value divisor = ll_select(e, is_trivial, ll_constant(LLVMTypeOf(b), 2), b);
  value q = is_shared    ? shared_quotient(o, divisor)
            : in_doubles ? quotient_in_doubles(o, divisor, false)
                         : ll_binary(e, o->is_signed ? LLVMSDiv : LLVMUDiv, o->a, divisor);
  if (!LLVMIsNull(is_trivial)) q = ll_select(e, is_trivial, ll_binary(e, LLVMMul, o->a, o->b), q);
  if (wants_remainder) q = ll_binary(e, LLVMSub, o->a, ll_binary(e, LLVMMul, q, o->b));
  return ll_select(e, ll_test(e, LLVMIntEQ, b, 0), constant(o, UINT64_MAX), q);
}

static value compare(const operation *o) {
  static const struct {
    ir_word word;
    LLVMIntPredicate if_unsigned, if_signed;
  } tests[] = {{IR_W_EQ, LLVMIntEQ, LLVMIntEQ},   {IR_W_NE, LLVMIntNE, LLVMIntNE},
               {IR_W_LT, LLVMIntULT, LLVMIntSLT}, {IR_W_LE, LLVMIntULE, LLVMIntSLE},
               {IR_W_GT, LLVMIntUGT, LLVMIntSGT}, {IR_W_GE, LLVMIntUGE, LLVMIntSGE},
               {IR_W_LO, LLVMIntULT, LLVMIntULT}, {IR_W_LS, LLVMIntULE, LLVMIntULE},
               {IR_W_HI, LLVMIntUGT, LLVMIntUGT}, {IR_W_HS, LLVMIntUGE, LLVMIntUGE}};
  for (size_t i = 0; i < COUNT_OF(tests); i++)
    if (ir_has(&o->instr->form, tests[i].word))
      return ll_compare(o->e, o->is_signed ? tests[i].if_signed : tests[i].if_unsigned, o->a, o->b);
  return NULL;
}

value emit_index_comparison(emitter *e, const ir_instr *instr) {
  const ir_form *form = &instr->form;
  ir_type type = form->types[0];
  if (!ir_type_is_integer(type) || form->dst_count != 1 || form->src_count != 2 ||
      IR_WHICH(form, IR_W_EQ, IR_W_NE))
    return NULL;
  unsigned side = ir_is_uniform(emit_shape(e, instr->src[0]));
  ir_shape index = emit_shape(e, instr->src[side]);
  if (!ir_is_uniform(emit_shape(e, instr->src[!side])) || !ir_has_stride(e->shapes, index, 1) ||
      !ir_never_wraps(e->shapes, index, ir_type_bits(type)))
    return NULL;
  bool wants_low = (IR_WHICH(form, IR_W_LT, IR_W_LE, IR_W_LO, IR_W_LS) != IR_NO_WORD) != side;
  bool allows_equal = IR_WHICH(form, IR_W_LE, IR_W_GE, IR_W_LS, IR_W_HS);
  // Counts the lanes below the bound, with the one that equals it where that goes their way.
  value first = emit_scalar(e, instr->src[side], type),
        bound = emit_scalar(e, instr->src[!side], type);
  bool counts_equal = wants_low == allows_equal;
  value room = LL_INTRINSIC(e, "llvm.umin", ll_binary(e, LLVMSub, bound, first),
                            ll_constant(LLVMTypeOf(first), e->lanes - counts_equal));
  value is_past = ll_compare(e, ir_type_is_signed(type) ? LLVMIntSGT : LLVMIntUGT, first, bound);
  value low =
      ll_with(e, LLVMSub,
              ll_binary(e, LLVMShl, ll_i64(e, 1 + counts_equal), ll_resize(e, room, 64, false)), 1);
  low = ll_select(e, is_past, ll_i32(e, 0), ll_resize(e, low, 32, false));
  return wants_low ? low : ll_binary(e, LLVMXor, low, emit_all_lanes(e));
}

static value leading_zeros(emitter *e, value x) {
  return ll_resize(e, LL_INTRINSIC(e, "llvm.ctlz", x, ll_constant(e->m->i1, false)), 32, false);
}

static value find_bit(const operation *o) {
  emitter *e = o->e;
  value x =
      o->is_signed ? ll_binary(e, LLVMXor, o->a, ll_with(e, LLVMAShr, o->a, o->bits - 1)) : o->a;
  value zeros = leading_zeros(e, x);
  if (!ir_has(&o->instr->form, IR_W_SHIFTAMT))
    return ll_binary(e, LLVMSub, ll_constant(LLVMTypeOf(zeros), o->bits - 1), zeros);
  return ll_select(e, ll_test(e, LLVMIntEQ, zeros, o->bits),
                   ll_constant(LLVMTypeOf(zeros), UINT32_MAX), zeros);
}

static value permute_bytes(const operation *o) {
  emitter *e = o->e;
  if (o->instr->form.words[0]) return NULL;
  value selectors = emit_operand(e, o->instr->src[2], IR_B32), result = constant(o, 0);
  for (unsigned i = 0; i < 4; i++) {
    value selector = ll_with(e, LLVMLShr, selectors, 4 * i);
    value word =
        ll_select(e, ll_test(e, LLVMIntEQ, ll_with(e, LLVMAnd, selector, 4), 0), o->a, o->b);
    value byte =
        ll_binary(e, LLVMLShr, word, ll_with(e, LLVMShl, ll_with(e, LLVMAnd, selector, 3), 3));
    value sign = ll_with(e, LLVMAShr, ll_with(e, LLVMShl, byte, 24), 31);
    byte = ll_select(e, ll_test(e, LLVMIntEQ, ll_with(e, LLVMAnd, selector, 8), 0), byte, sign);
    result =
        ll_binary(e, LLVMOr, result, ll_with(e, LLVMShl, ll_with(e, LLVMAnd, byte, 0xff), 8 * i));
  }
  return result;
}

static value plain(const operation *o) {
  emitter *e = o->e;
  switch (o->instr->form.op) {
  case IR_OP_ADD: return ll_binary(e, LLVMAdd, o->a, o->b);
  case IR_OP_SUB: return ll_binary(e, LLVMSub, o->a, o->b);
  case IR_OP_MUL: return ll_binary(e, LLVMMul, o->a, o->b);
  case IR_OP_AND: return ll_binary(e, LLVMAnd, o->a, o->b);
  case IR_OP_OR: return ll_binary(e, LLVMOr, o->a, o->b);
  case IR_OP_XOR: return ll_binary(e, LLVMXor, o->a, o->b);
  case IR_OP_SHL: return shift(o, LLVMShl);
  case IR_OP_SHR: return shift(o, o->is_signed ? LLVMAShr : LLVMLShr);
  case IR_OP_DIV: return divide(o, false);
  case IR_OP_REM: return divide(o, true);
  case IR_OP_MIN: return LL_INTRINSIC(e, o->is_signed ? "llvm.smin" : "llvm.umin", o->a, o->b);
  case IR_OP_MAX: return LL_INTRINSIC(e, o->is_signed ? "llvm.smax" : "llvm.umax", o->a, o->b);
  case IR_OP_ABS: return LL_INTRINSIC(e, "llvm.abs", o->a, ll_constant(e->m->i1, false));
  case IR_OP_POPC: return LL_INTRINSIC(e, "llvm.ctpop", o->a);
  case IR_OP_CLZ: return leading_zeros(e, o->a);
  case IR_OP_BREV: return LL_INTRINSIC(e, "llvm.bitreverse", o->a);
  default: return NULL;
  }
}

value emit_integer(emitter *e, const ir_instr *instr) {
  const ir_form *form = &instr->form;
  ir_type type = form->types[0];
  if (!form->src_count || form->types[1]) return NULL;
  operation o = {e,
                 instr,
                 ir_type_bits(type),
                 ir_type_is_signed(type),
                 emit_operand(e, instr->src[0], type),
                 form->src_count > 1 ? emit_operand(e, instr->src[1], type) : NULL};
  switch (form->op) {
  case IR_OP_SETP: return compare(&o);
  case IR_OP_BFIND: return find_bit(&o);
  case IR_OP_PRMT: return permute_bytes(&o);
  case IR_OP_MUL:
    if (!ir_has(form, IR_W_HI)) break;
    return e->wide && o.bits == 64 ? high_product_by_halves(&o) : high_product(&o);
  default: break;
  }
  return ir_is_plain(instr, form->op) ? plain(&o) : NULL;
}
