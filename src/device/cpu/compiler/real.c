// f32 and f64 arithmetic that rounds to nearest.
#include <math.h>

#include "device/cpu/compiler/emit.h"
#include "ir/semantics/formats.h"

static value zero_where(emitter *e, value x, value condition) {
  value lost = ll_with(e, LLVMLShr, ll_resize(e, condition, 32, true), 1);
  return ll_as_real(e, ll_binary(e, LLVMAnd, ll_as_bits(e, x), ll_not(e, lost)));
}

static value flush(emitter *e, value x) {
  return zero_where(
      e, x, ll_test(e, LLVMIntEQ, ll_with(e, LLVMAnd, ll_as_bits(e, x), ir_f32.infinity), 0));
}

value emit_flush_tiny(emitter *e, value x, value doubled) {
  value size = LL_INTRINSIC(e, "llvm.fabs", doubled);
  return zero_where(e, x, ll_compare_reals(e, LLVMRealOLT, size, ll_real(size, 0x1p-125)));
}

// Whether .ftz takes any instructions: the processor may be flushing by itself.
static bool must_flush(const emitter *e, const ir_form *form) {
  return ir_has(form, IR_W_FTZ) && !(e->plan->flushes_always && cpu_is_flushed_by_host(form));
}

static bool is_flushed(const emitter *e, ir_operand operand) {
  const ir_instr *def = ir_def_of(&e->shapes->defs, operand);
  if (!def || def->form.types[0] != IR_F32) return false;
  return ir_has(&def->form, IR_W_FTZ) ||
         (def->form.op == IR_OP_CVT && ir_type_is_integer(def->form.types[1]));
}

value emit_real_source(emitter *e, const ir_instr *instr, unsigned index, ir_type type) {
  ir_operand source = instr->src[index];
  bool is_constant = source.kind == IR_IMM && ir_has(&instr->form, IR_W_FTZ);
  if (type != IR_F32 || !(is_constant || must_flush(e, &instr->form)) || is_flushed(e, source))
    return emit_number(e, source, type);
  if (!e->wide || !ir_is_uniform(emit_shape(e, source)))
    return flush(e, emit_number(e, source, type));
  return ll_splat(e, flush(e, emit_scalar(e, source, type)), e->lanes);
}

// x if it is on the `how` side of `bound`, else `bound`: one instruction, which a NaN also takes to
// `bound`.
static value keep_if(emitter *e, value x, LLVMRealPredicate how, value bound) {
  return ll_select(e, ll_compare_reals(e, how, x, bound), x, bound);
}

static value saturate(emitter *e, const ir_form *form, value x) {
  if (!ir_has(form, IR_W_SAT)) return x;
  return keep_if(e, keep_if(e, x, LLVMRealOGT, ll_real(x, 0)), LLVMRealOLT, ll_real(x, 1));
}

value emit_real_result(emitter *e, const ir_form *form, value x) {
  if (form->types[0] == IR_F32 && must_flush(e, form)) x = flush(e, x);
  return saturate(e, form, x);
}

static value is_nan(emitter *e, value x) {
  return ll_compare_reals(e, LLVMRealUNO, x, x);
}

// In f64 a GPU hands on the payload of one source, by a fixed order. The host does so by another,
// which is mended where a result's bits are read at once. `preferred` ends with NULL.
static value prefer_nans(emitter *e, const ir_instr *instr, value result, const value *preferred) {
  if (instr->form.types[0] != IR_F64 || !e->registers[instr->dst[0].id].bits_are_read ||
      !*preferred)
    return result;
  value quiet = ll_as_real(e, ll_with(e, LLVMOr, ll_as_bits(e, *preferred), IR_F64_QUIET));
  return ll_select(e, is_nan(e, *preferred), quiet, prefer_nans(e, instr, result, preferred + 1));
}

#define PREFER(result, ...) prefer_nans(e, instr, result, (value[]){__VA_ARGS__, NULL})

// A NaN loses to a number, and -0 is less than +0.
static value extreme(emitter *e, const ir_instr *instr, value a, value b) {
  const ir_form *form = &instr->form;
  if (!IR_HAS_ONLY(form, IR_W_FTZ)) return NULL;
  bool is_max = form->op == IR_OP_MAX;
  LLVMRealPredicate better = is_max ? LLVMRealOGT : LLVMRealOLT;
  const ir_format *format = form->types[0] == IR_F32 ? &ir_f32 : &ir_f64;
  for (unsigned i = 0; i < 2; i++) {
    uint64_t bound = (uint64_t)instr->src[i].value;
    bool is_tiny = ir_magnitude(format, bound) >> format->fraction_bits == 0;
    if (instr->src[i].kind == IR_IMM && !ir_is_nan(format, bound) &&
        (!is_tiny || (is_max && !bound)))
      return keep_if(e, i ? a : b, better, i ? b : a);
  }
  value chosen = ll_select(e, is_nan(e, b), a, keep_if(e, a, better, b));
  value zero =
      ll_as_real(e, ll_binary(e, is_max ? LLVMAnd : LLVMOr, ll_as_bits(e, a), ll_as_bits(e, b)));
  chosen = ll_select(e, ll_compare_reals(e, LLVMRealOEQ, a, b), zero, chosen);
  return PREFER(chosen, ll_select(e, is_nan(e, a), b, a));
}

static value compare(emitter *e, const ir_form *form, value a, value b) {
  static const struct {
    ir_word word;
    LLVMRealPredicate how;
  } tests[] = {{IR_W_EQ, LLVMRealOEQ},  {IR_W_NE, LLVMRealONE},  {IR_W_LT, LLVMRealOLT},
               {IR_W_LE, LLVMRealOLE},  {IR_W_GT, LLVMRealOGT},  {IR_W_GE, LLVMRealOGE},
               {IR_W_EQU, LLVMRealUEQ}, {IR_W_NEU, LLVMRealUNE}, {IR_W_LTU, LLVMRealULT},
               {IR_W_LEU, LLVMRealULE}, {IR_W_GTU, LLVMRealUGT}, {IR_W_GEU, LLVMRealUGE},
               {IR_W_NUM, LLVMRealORD}, {IR_W_NAN, LLVMRealUNO}};
  for (size_t i = 0; i < COUNT_OF(tests); i++)
    if (ir_has(form, tests[i].word)) return ll_compare_reals(e, tests[i].how, a, b);
  return NULL;
}

// expf rounds down `saturated * b + c` for constants b and a much larger c. Then c less the nearest
// result is exact, and so a second fma gives the sign of the error.
static value fma_downward(emitter *e, const ir_instr *instr, value a, value b, value c) {
  const ir_instr *def = ir_def_of(&e->shapes->defs, instr->src[0]);
  if (instr->form.op != IR_OP_FMA || instr->form.types[0] != IR_F32 ||
      !ir_has(&instr->form, IR_W_RM) || !def || def->form.types[0] != IR_F32 ||
      !ir_has(&def->form, IR_W_SAT) || instr->src[1].kind != IR_IMM || instr->src[2].kind != IR_IMM)
    return NULL;
  float factor = ir_as_f32((uint64_t)instr->src[1].value),
        addend = ir_as_f32((uint64_t)instr->src[2].value);
  if (!(factor >= 1 && addend >= 2 * factor && addend < 0x1p100F)) return NULL;
  value nearest = LL_INTRINSIC(e, "llvm.fma", a, b, c);
  value error = LL_INTRINSIC(e, "llvm.fma", a, b, ll_binary(e, LLVMFSub, c, nearest));
  return ll_as_real(e, ll_binary(e, LLVMAdd, ll_as_bits(e, nearest),
                                 ll_with(e, LLVMAShr, ll_as_bits(e, error), 31)));
}

// Dekker's, which unlike Knuth's cannot overflow on the way.
value emit_exact_sum(emitter *e, value a, value b, value *error) {
  value a_is_larger = ll_compare_reals(e, LLVMRealOGT, LL_INTRINSIC(e, "llvm.fabs", a),
                                       LL_INTRINSIC(e, "llvm.fabs", b));
  value large = ll_select(e, a_is_larger, a, b), small = ll_select(e, a_is_larger, b, a);
  value sum = ll_binary(e, LLVMFAdd, a, b);
  *error = ll_binary(e, LLVMFSub, small, ll_binary(e, LLVMFSub, sum, large));
  return sum;
}

// For roundf. Where the error of the nearest sum points towards zero, the result is a step smaller.
static value sum_towards_zero(emitter *e, const ir_instr *instr, value a, value b) {
  if (instr->form.op != IR_OP_ADD || !ir_has(&instr->form, IR_W_RZ) ||
      instr->form.types[0] != IR_F32)
    return NULL;
  value error = NULL, sum = emit_exact_sum(e, a, b, &error);
  value opposes =
      ll_test(e, LLVMIntSLT, ll_binary(e, LLVMXor, ll_as_bits(e, error), ll_as_bits(e, sum)), 0);
  value went_outward =
      ll_binary(e, LLVMAnd, opposes, ll_compare_reals(e, LLVMRealONE, error, ll_real(a, 0)));
  return ll_as_real(
      e, ll_binary(e, LLVMAdd, ll_as_bits(e, sum), ll_resize(e, went_outward, 32, true)));
}

static value quotient(emitter *e, const ir_form *form, value a, value b) {
  if (ir_has(form, IR_W_APPROX)) {
    value is_huge =
        ll_compare_reals(e, LLVMRealOGT, LL_INTRINSIC(e, "llvm.fabs", b), ll_real(b, 0x1p126));
    b = ll_select(e, is_huge, LL_INTRINSIC(e, "llvm.copysign", ll_real(b, INFINITY), b), b);
  }
  return ll_binary(e, LLVMFDiv, a, b);
}

static value reciprocal(emitter *e, value x) {
  return ll_binary(e, LLVMFDiv, ll_real(x, 1), x);
}

// rcp and rsqrt .approx.ftz.f64 work on the high word alone.
static value coarse_root(emitter *e, const ir_form *form, value x) {
  const uint64_t high_word = 0xffffffff00000000;
  for (unsigned pass = 0; pass < 2; pass++) {
    value bits = ll_as_bits(e, x);
    value is_tiny = ll_test(e, LLVMIntEQ, ll_with(e, LLVMAnd, bits, ir_f64.infinity), 0);
    value kept = ll_select(e, is_tiny, ll_constant(LLVMTypeOf(bits), ir_f64.sign),
                           ll_constant(LLVMTypeOf(bits), high_word));
    x = ll_as_real(e, ll_binary(e, LLVMAnd, bits, kept));
    if (pass == 0) x = reciprocal(e, form->op == IR_OP_RSQRT ? LL_INTRINSIC(e, "llvm.sqrt", x) : x);
  }
  return ll_select(e, is_nan(e, x), ll_constant(LLVMTypeOf(x), high_word >> 1 & high_word), x);
}

static value rounded(emitter *e, const ir_instr *instr, value a, value b, value c) {
  if (IR_WHICH(&instr->form, IR_W_RZ, IR_W_RM, IR_W_RP))
    return c ? fma_downward(e, instr, a, b, c) : sum_towards_zero(e, instr, a, b);
  switch (instr->form.op) {
  case IR_OP_ADD: return PREFER(ll_binary(e, LLVMFAdd, a, b), b);
  case IR_OP_SUB: return PREFER(ll_binary(e, LLVMFSub, a, b), b);
  case IR_OP_MUL: return PREFER(ll_binary(e, LLVMFMul, a, b), b);
  case IR_OP_MAD:
  case IR_OP_FMA: return PREFER(LL_INTRINSIC(e, "llvm.fma", a, b, c), b, c);
  case IR_OP_DIV: return quotient(e, &instr->form, a, b);
  case IR_OP_RCP: return reciprocal(e, a);
  case IR_OP_SQRT: return LL_INTRINSIC(e, "llvm.sqrt", a);
  case IR_OP_RSQRT: return reciprocal(e, LL_INTRINSIC(e, "llvm.sqrt", a));
  case IR_OP_EX2:
  case IR_OP_LG2:
  case IR_OP_SIN:
  case IR_OP_COS:
  case IR_OP_TANH: return emit_approximation(e, instr->form.op, a);
  default: return NULL;
  }
}

// LLVM may reduce x + 0 or x * 1 to x, which then does not pass through the processor's flushing.
static bool may_fold_away(const ir_instr *instr) {
  bool adds = instr->form.op == IR_OP_ADD || instr->form.op == IR_OP_SUB;
  for (unsigned i = instr->form.op == IR_OP_DIV; instr->form.src_count == 2 && i < 2; i++) {
    float size = fabsf(ir_as_f32((uint64_t)instr->src[i].value));
    if (instr->src[i].kind == IR_IMM && (adds ? size < 0x1p-126F : size == 1)) return true;
  }
  return false;
}

value emit_real(emitter *e, const ir_instr *instr) {
  const ir_form *form = &instr->form;
  ir_type type = form->types[0];
  if ((type != IR_F32 && type != IR_F64) || form->types[1] || form->src_count > 3) return NULL;
  if (form->op == IR_OP_COPYSIGN)
    return LL_INTRINSIC(e, "llvm.copysign", emit_operand(e, instr->src[1], type),
                        emit_operand(e, instr->src[0], type));
  value x[3] = {0};
  for (unsigned i = 0; i < form->src_count; i++) x[i] = emit_real_source(e, instr, i, type);
  switch (form->op) {
  case IR_OP_SETP: return compare(e, form, x[0], x[1]);
  case IR_OP_ABS: return PREFER(LL_INTRINSIC(e, "llvm.fabs", x[0]), x[0]);
  case IR_OP_NEG: return PREFER(LLVMBuildFNeg(e->b, x[0], ""), x[0]);
  case IR_OP_MIN:
  case IR_OP_MAX: return extreme(e, instr, x[0], x[1]);
  default: break;
  }
  if (type == IR_F64 && ir_has(form, IR_W_FTZ) && ir_has(form, IR_W_APPROX))
    return coarse_root(e, form, x[0]);
  value result = rounded(e, instr, x[0], x[1], x[2]);
  if (!result) return NULL;
  if (e->plan->flushes_always && may_fold_away(instr)) result = flush(e, result);
  bool scales = form->op == IR_OP_MUL || form->op == IR_OP_DIV || x[2];
  if (type != IR_F32 || !must_flush(e, form) || !scales || IR_WHICH(form, IR_W_APPROX, IR_W_RM))
    return emit_real_result(e, form, result);
  // A result just below the normal range is flushed, even if it would round up into it.
  value doubled = rounded(e, instr, ll_binary(e, LLVMFAdd, x[0], x[0]), x[1],
                          x[2] ? ll_binary(e, LLVMFAdd, x[2], x[2]) : NULL);
  return saturate(e, form, flush(e, emit_flush_tiny(e, result, doubled)));
}
