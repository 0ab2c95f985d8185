#include <string.h>

#include "device/cpu/compiler/emit.h"

enum { MOST_ELEMENTS = 256, MOST_ARGUMENTS = 8, LIKELY_WEIGHT = 200 };

static bool is_vector(LLVMTypeRef type) {
  return LLVMGetTypeKind(type) == LLVMVectorTypeKind;
}

static LLVMTypeRef element_of(LLVMTypeRef type) {
  return is_vector(type) ? LLVMGetElementType(type) : type;
}

LLVMTypeRef ll_int(const emitter *e, unsigned bits) {
  return LLVMIntTypeInContext(e->m->context, bits);
}

LLVMTypeRef ll_type(const emitter *e, ir_type type) {
  if (type == IR_F32) return LLVMFloatTypeInContext(e->m->context);
  if (type == IR_F64) return LLVMDoubleTypeInContext(e->m->context);
  return ll_int(e, ir_type_bits(type));
}

LLVMTypeRef ll_shaped(LLVMTypeRef element, value like) {
  LLVMTypeRef type = LLVMTypeOf(like);
  return is_vector(type) ? LLVMVectorType(element, LLVMGetVectorSize(type)) : element;
}

unsigned ll_element_bits(LLVMTypeRef type) {
  switch (LLVMGetTypeKind(element_of(type))) {
  case LLVMIntegerTypeKind: return LLVMGetIntTypeWidth(element_of(type));
  case LLVMHalfTypeKind: return 16;
  case LLVMFloatTypeKind: return 32;
  default: return 64;
  }
}

static value repeated(LLVMTypeRef type, value element) {
  if (!is_vector(type)) return element;
  value elements[MOST_ELEMENTS];
  unsigned count = LLVMGetVectorSize(type);
  for (unsigned i = 0; i < count; i++) elements[i] = element;
  return LLVMConstVector(elements, count);
}

value ll_constant(LLVMTypeRef type, uint64_t bits) {
  unsigned width = ll_element_bits(type);
  value number = LLVMConstInt(LLVMIntTypeInContext(LLVMGetTypeContext(type), width),
                              zero_extend(bits, width), 0);
  return repeated(type, LLVMConstBitCast(number, element_of(type)));
}

value ll_i32(const emitter *e, uint32_t bits) {
  return LLVMConstInt(e->m->i32, bits, 0);
}

value ll_i64(const emitter *e, uint64_t bits) {
  return LLVMConstInt(e->m->i64, bits, 0);
}

value ll_real(value like, double number) {
  return repeated(LLVMTypeOf(like), LLVMConstReal(element_of(LLVMTypeOf(like)), number));
}

value ll_lane_constants(const emitter *e, unsigned bits, const int64_t *each) {
  value elements[IR_WARP_SIZE];
  for (unsigned lane = 0; lane < e->lanes; lane++)
    elements[lane] = ll_constant(ll_int(e, bits), each ? (uint64_t)each[lane] : 0);
  return LLVMConstVector(elements, e->lanes);
}

value ll_binary(emitter *e, LLVMOpcode op, value x, value y) {
  return LLVMBuildBinOp(e->b, op, x, y, "");
}

value ll_with(emitter *e, LLVMOpcode op, value x, uint64_t constant) {
  if (constant == 0 && (op == LLVMAdd || op == LLVMSub || op == LLVMShl || op == LLVMLShr))
    return x;
  return ll_binary(e, op, x, ll_constant(LLVMTypeOf(x), constant));
}

value ll_not(emitter *e, value x) {
  return LLVMBuildNot(e->b, x, "");
}

value ll_compare(emitter *e, LLVMIntPredicate how, value x, value y) {
  return LLVMBuildICmp(e->b, how, x, y, "");
}

value ll_test(emitter *e, LLVMIntPredicate how, value x, uint64_t constant) {
  return ll_compare(e, how, x, ll_constant(LLVMTypeOf(x), constant));
}

value ll_compare_reals(emitter *e, LLVMRealPredicate how, value x, value y) {
  return LLVMBuildFCmp(e->b, how, x, y, "");
}

value ll_select(emitter *e, value condition, value if_true, value if_false) {
  return LLVMBuildSelect(e->b, condition, if_true, if_false, "");
}

value ll_resize(emitter *e, value x, unsigned bits, bool is_signed) {
  return LLVMBuildIntCast2(e->b, x, ll_shaped(ll_int(e, bits), x), is_signed, "");
}

value ll_cast(emitter *e, value x, LLVMTypeRef type) {
  return LLVMBuildBitCast(e->b, x, type, "");
}

value ll_as_bits(emitter *e, value x) {
  return ll_cast(e, x, ll_shaped(ll_int(e, ll_element_bits(LLVMTypeOf(x))), x));
}

value ll_as_real(emitter *e, value x) {
  return ll_cast(e, x,
                 ll_shaped(ll_type(e, ll_element_bits(LLVMTypeOf(x)) == 32 ? IR_F32 : IR_F64), x));
}

value ll_splat(emitter *e, value x, unsigned count) {
  LLVMTypeRef type = LLVMVectorType(LLVMTypeOf(x), count);
  if (LLVMIsConstant(x)) return repeated(type, x);
  value one = LLVMBuildInsertElement(e->b, LLVMGetPoison(type), x, ll_i32(e, 0), "");
  return LLVMBuildShuffleVector(e->b, one, LLVMGetPoison(type),
                                LLVMConstNull(LLVMVectorType(e->m->i32, count)), "");
}

value ll_extract(emitter *e, value vector, value index) {
  return LLVMBuildExtractElement(e->b, vector, index, "");
}

value ll_shuffle(emitter *e, value x, value y, const int *picks, unsigned count) {
  value elements[MOST_ELEMENTS];
  for (unsigned i = 0; i < count; i++) elements[i] = ll_i32(e, (uint32_t)picks[i]);
  return LLVMBuildShuffleVector(e->b, x, y ? y : LLVMGetPoison(LLVMTypeOf(x)),
                                LLVMConstVector(elements, count), "");
}

value ll_slice(emitter *e, value x, unsigned first, unsigned step, unsigned count) {
  if (count == LLVMGetVectorSize(LLVMTypeOf(x))) return x;
  int picks[MOST_ELEMENTS];
  for (unsigned i = 0; i < count; i++) picks[i] = (int)(first + i * step);
  return ll_shuffle(e, x, NULL, picks, count);
}

value ll_concat(emitter *e, const value *parts, unsigned count) {
  if (count == 1) return parts[0];
  value low = ll_concat(e, parts, count / 2), high = ll_concat(e, parts + count / 2, count / 2);
  int picks[MOST_ELEMENTS];
  unsigned size = 2 * LLVMGetVectorSize(LLVMTypeOf(low));
  for (unsigned i = 0; i < size; i++) picks[i] = (int)i;
  return ll_shuffle(e, low, high, picks, size);
}

value ll_offset(emitter *e, value pointer, value bytes) {
  if (LLVMIsNull(bytes) && !is_vector(LLVMTypeOf(bytes))) return pointer;
  return LLVMBuildGEP2(e->b, ll_int(e, 8), pointer, &bytes, 1, "");
}

static unsigned alignment_of(value pointer) {
  return LLVMIsAAllocaInst(pointer) ? LLVMGetAlignment(pointer) : 1;
}

value ll_load(emitter *e, LLVMTypeRef type, value pointer) {
  value load = LLVMBuildLoad2(e->b, type, pointer, "");
  LLVMSetAlignment(load, alignment_of(pointer));
  return load;
}

value ll_store(emitter *e, value x, value pointer) {
  value store = LLVMBuildStore(e->b, x, pointer);
  LLVMSetAlignment(store, alignment_of(pointer));
  return store;
}

value ll_variable(emitter *e, LLVMTypeRef type) {
  value variable = LLVMBuildAlloca(e->entry, type, "");
  if (LLVMGetAlignment(variable) > 64) LLVMSetAlignment(variable, 64);
  return variable;
}

value ll_overloaded(emitter *e, const char *name, LLVMTypeRef *types, unsigned type_count,
                    value *arguments, unsigned count) {
  unsigned id = LLVMLookupIntrinsicID(name, strlen(name));
  if (!LLVMIntrinsicIsOverloaded(id)) type_count = 0;
  value function = LLVMGetIntrinsicDeclaration(e->m->module, id, types, type_count);
  return LLVMBuildCall2(e->b, LLVMGlobalGetValueType(function), function, arguments, count, "");
}

value ll_intrinsic_of(emitter *e, const char *name, value *arguments, unsigned count) {
  return ll_overloaded(e, name, (LLVMTypeRef[]){LLVMTypeOf(arguments[0])}, 1, arguments, count);
}

void ll_add_attribute(const emit_module *m, value function, unsigned index, const char *name) {
  unsigned kind = LLVMGetEnumAttributeKindForName(name, strlen(name));
  LLVMAddAttributeAtIndex(function, index, LLVMCreateEnumAttribute(m->context, kind, 0));
}

value ll_call_of(emitter *e, const char *name, LLVMTypeRef result, value *arguments,
                 unsigned count) {
  value function = LLVMGetNamedFunction(e->m->module, name);
  if (!function) {
    LLVMTypeRef types[MOST_ARGUMENTS];
    for (unsigned i = 0; i < count; i++) types[i] = LLVMTypeOf(arguments[i]);
    if (!result) result = LLVMVoidTypeInContext(e->m->context);
    function = LLVMAddFunction(e->m->module, name, LLVMFunctionType(result, types, count, false));
    ll_add_attribute(e->m, function, LLVMAttributeFunctionIndex, "nounwind");
    ll_add_attribute(e->m, function, LLVMAttributeFunctionIndex, "nonlazybind");
  }
  return LLVMBuildCall2(e->b, LLVMGlobalGetValueType(function), function, arguments, count, "");
}

LLVMBasicBlockRef ll_block(emitter *e) {
  return LLVMAppendBasicBlockInContext(e->m->context, e->function, "");
}

void ll_goto(emitter *e, LLVMBasicBlockRef target) {
  LLVMBuildBr(e->b, target);
}

void ll_continue_at(emitter *e, LLVMBasicBlockRef block) {
  LLVMMoveBasicBlockAfter(block, LLVMGetInsertBlock(e->b));
  LLVMPositionBuilderAtEnd(e->b, block);
}

void ll_branch(emitter *e, value condition, ll_odds odds, LLVMBasicBlockRef if_true,
               LLVMBasicBlockRef if_false) {
  value branch = LLVMBuildCondBr(e->b, condition, if_true, if_false);
  if (odds == LL_EVEN) return;
  LLVMContextRef context = e->m->context;
  LLVMMetadataRef weights[] = {
      LLVMMDStringInContext2(context, "branch_weights", strlen("branch_weights")),
      LLVMValueAsMetadata(ll_i32(e, odds == LL_LIKELY ? LIKELY_WEIGHT : 1)),
      LLVMValueAsMetadata(ll_i32(e, odds == LL_LIKELY ? 1 : LIKELY_WEIGHT))};
  LLVMSetMetadata(branch, LLVMGetMDKindIDInContext(context, "prof", strlen("prof")),
                  LLVMMetadataAsValue(context, LLVMMDNodeInContext2(context, weights, 3)));
}

ll_choice ll_if(emitter *e, value condition, ll_odds odds) {
  LLVMBasicBlockRef first = ll_block(e);
  ll_choice choice = {.otherwise = ll_block(e), .merge = ll_block(e)};
  ll_branch(e, condition, odds, first, choice.otherwise);
  ll_continue_at(e, first);
  return choice;
}

void ll_else(emitter *e, ll_choice *choice, const value *yields, unsigned count) {
  choice->count = count;
  for (unsigned i = 0; i < count; i++) choice->first[i] = yields[i];
  choice->first_end = LLVMGetInsertBlock(e->b);
  ll_goto(e, choice->merge);
  ll_continue_at(e, choice->otherwise);
}

void ll_end(emitter *e, ll_choice *choice, value *yields) {
  if (!choice->first_end) ll_else(e, choice, NULL, 0);
  LLVMBasicBlockRef ends[] = {choice->first_end, LLVMGetInsertBlock(e->b)};
  ll_goto(e, choice->merge);
  ll_continue_at(e, choice->merge);
  for (unsigned i = 0; i < choice->count; i++) {
    value phi = LLVMBuildPhi(e->b, LLVMTypeOf(yields[i]), "");
    LLVMAddIncoming(phi, (value[]){choice->first[i], yields[i]}, ends, 2);
    yields[i] = phi;
  }
}
