// The same steps as ir/semantics/approximate.c, which explains them.
#include "ir/semantics/approximate.h"

#include <math.h>

#include "device/cpu/compiler/emit.h"

static value horner(emitter *e, const float *terms, unsigned count, value x) {
  value sum = ll_real(x, terms[count - 1]);
  for (unsigned i = count - 1; i-- > 0;)
    sum = LL_INTRINSIC(e, "llvm.fma", sum, x, ll_real(x, terms[i]));
  return sum;
}

#define POLYNOMIAL(terms, x) horner(e, terms, COUNT_OF(terms), x)

static value with(emitter *e, LLVMOpcode op, value x, double number) {
  return ll_binary(e, op, x, ll_real(x, number));
}

static value test(emitter *e, LLVMRealPredicate how, value x, double number) {
  return ll_compare_reals(e, how, x, ll_real(x, number));
}

static value clamp(emitter *e, value x, double limit) {
  x = ll_select(e, test(e, LLVMRealOGT, x, limit), ll_real(x, limit), x);
  return ll_select(e, test(e, LLVMRealOLT, x, -limit), ll_real(x, -limit), x);
}

static value times_power_of_two(emitter *e, value x, value exponent) {
  return ll_binary(e, LLVMFMul, x,
                   ll_as_real(e, ll_with(e, LLVMShl, ll_with(e, LLVMAdd, exponent, 127), 23)));
}

static value ex2(emitter *e, value x) {
  x = clamp(e, x, IR_EX2_LIMIT);
  value rounded = with(e, LLVMFAdd, x, IR_ROUNDER);
  value fraction = ll_binary(e, LLVMFSub, x, with(e, LLVMFSub, rounded, IR_ROUNDER));
  value whole =
      ll_binary(e, LLVMSub, ll_as_bits(e, rounded), ll_as_bits(e, ll_real(x, IR_ROUNDER)));
  value first = ll_with(e, LLVMAShr, whole, 1);
  return times_power_of_two(e, times_power_of_two(e, POLYNOMIAL(ir_ex2_terms, fraction), first),
                            ll_binary(e, LLVMSub, whole, first));
}

static value lg2(emitter *e, value x) {
  value is_tiny = test(e, LLVMRealOLT, x, 0x1p-126);
  value normal = ll_select(e, is_tiny, with(e, LLVMFMul, x, 0x1p23), x);
  value offset = ll_with(e, LLVMSub, ll_as_bits(e, normal), IR_LG2_START);
  value exponent = ll_binary(e, LLVMSub, ll_with(e, LLVMAShr, offset, 23),
                             ll_with(e, LLVMAnd, ll_resize(e, is_tiny, 32, true), 23));
  value t = with(
      e, LLVMFSub,
      ll_as_real(e, ll_with(e, LLVMAdd, ll_with(e, LLVMAnd, offset, 0x7fffff), IR_LG2_START)), 1);
  value result = LL_INTRINSIC(e, "llvm.fma", POLYNOMIAL(ir_lg2_terms, t), t,
                              LLVMBuildSIToFP(e->b, exponent, LLVMTypeOf(x), ""));
  result = ll_select(e, test(e, LLVMRealOLT, x, INFINITY), result, x);
  result = ll_select(e, test(e, LLVMRealOEQ, x, 0), ll_real(x, -INFINITY), result);
  return ll_select(e, test(e, LLVMRealOLT, x, 0), ll_real(x, NAN), result);
}

static value wave(emitter *e, bool is_sine, value x) {
  value rounded =
      LL_INTRINSIC(e, "llvm.fma", x, ll_real(x, IR_HALF_TURNS_PER_RADIAN), ll_real(x, IR_ROUNDER));
  value turns = with(e, LLVMFSub, rounded, IR_ROUNDER);
  value r = LL_INTRINSIC(e, "llvm.fma", turns, ll_real(x, -IR_HALF_TURN), x);
  r = LL_INTRINSIC(e, "llvm.fma", turns, ll_real(x, -IR_HALF_TURN_REST), r);
  r = clamp(e, r, IR_HALF_TURN / 2);
  value square = ll_binary(e, LLVMFMul, r, r);
  value result = is_sine ? clamp(e, ll_binary(e, LLVMFMul, POLYNOMIAL(ir_sin_terms, square), r), 1)
                         : POLYNOMIAL(ir_cos_terms, square);
  return ll_as_real(e, ll_binary(e, LLVMXor, ll_as_bits(e, result),
                                 ll_with(e, LLVMShl, ll_as_bits(e, rounded), 31)));
}

static value hyperbolic_tangent(emitter *e, value x) {
  x = clamp(e, x, IR_TANH_LIMIT);
  value square = ll_binary(e, LLVMFMul, x, x);
  value above = ll_binary(e, LLVMFMul, POLYNOMIAL(ir_tanh_numerator, square), x);
  return clamp(e, ll_binary(e, LLVMFDiv, above, POLYNOMIAL(ir_tanh_denominator, square)), 1);
}

value emit_approximation(emitter *e, ir_op op, value x) {
  switch (op) {
  case IR_OP_EX2: return ex2(e, x);
  case IR_OP_LG2: return lg2(e, x);
  case IR_OP_SIN: return wave(e, true, x);
  case IR_OP_COS: return wave(e, false, x);
  default: return hyperbolic_tangent(e, x);
  }
}
