#include "device/cpu/compiler/sidestep.h"

#include <stdbool.h>
#include <string.h>

enum { MOST_DEPTH = 8 }; // the DAG combiner looks through six operations

static LLVMOpcode opcode_of(LLVMValueRef v) {
  return LLVMIsAInstruction(v) ? LLVMGetInstructionOpcode(v) : LLVMUnreachable;
}

static bool is_vector(LLVMValueRef v) {
  return LLVMGetTypeKind(LLVMTypeOf(v)) == LLVMVectorTypeKind;
}

static bool is_mask_cast(LLVMValueRef v) {
  return opcode_of(v) == LLVMBitCast && is_vector(v) && !is_vector(LLVMGetOperand(v, 0)) &&
         LLVMGetElementType(LLVMTypeOf(v)) ==
             LLVMInt1TypeInContext(LLVMGetTypeContext(LLVMTypeOf(v)));
}

static bool has_mask_cast(LLVMValueRef v) {
  if (LLVMIsConstant(v)) return false;
  for (LLVMUseRef use = LLVMGetFirstUse(v); use; use = LLVMGetNextUse(use)) {
    LLVMValueRef user = LLVMGetUser(use);
    if (is_mask_cast(user) || (opcode_of(user) == LLVMTrunc && has_mask_cast(user))) return true;
  }
  return false;
}

// Whether two of the values that `v` is a logical function of are used as masks themselves.
static bool has_two_masks(LLVMValueRef v, unsigned depth, LLVMValueRef *first) {
  LLVMOpcode op = opcode_of(v);
  if (op == LLVMTrunc || op == LLVMZExt) return has_two_masks(LLVMGetOperand(v, 0), depth, first);
  if (depth == MOST_DEPTH || (op != LLVMAnd && op != LLVMOr && op != LLVMXor)) return false;
  for (unsigned i = 0; i < 2; i++) {
    LLVMValueRef operand = LLVMGetOperand(v, i);
    if (operand != *first && has_mask_cast(operand)) {
      if (*first) return true;
      *first = operand;
    }
    if (has_two_masks(operand, depth + 1, first)) return true;
  }
  return false;
}

// One rule turns mask(a | b) into mask(a) | mask(b) if those two exist, and another turns it back,
// for ever. An empty piece of assembly hides where the integer came from.
static void hide_integer(LLVMBuilderRef b, LLVMValueRef cast) {
  LLVMValueRef integer = LLVMGetOperand(cast, 0), first = NULL;
  if (!has_two_masks(integer, 0, &first)) return;
  LLVMTypeRef type = LLVMTypeOf(integer), signature = LLVMFunctionType(type, &type, 1, false);
  static const char constraints[] = "=r,0";
  LLVMValueRef nothing = LLVMGetInlineAsm(signature, "", 0, constraints, strlen(constraints), false,
                                          false, LLVMInlineAsmDialectATT, false);
  LLVMSetOperand(cast, 0, LLVMBuildCall2(b, signature, nothing, &integer, 1, ""));
}

// Whether it may take some bits from one value and the rest from another.
static bool may_select_bits(LLVMValueRef v) {
  switch (opcode_of(v)) {
  case LLVMBitCast:
  case LLVMFreeze: return may_select_bits(LLVMGetOperand(v, 0));
  case LLVMOr:
  case LLVMXor: return true;
  case LLVMAdd:
    return opcode_of(LLVMGetOperand(v, 0)) == LLVMAnd && opcode_of(LLVMGetOperand(v, 1)) == LLVMAnd;
  case LLVMCall:
    return strncmp(LLVMGetValueName2(LLVMGetCalledValue(v), &(size_t){0}), "llvm.copysign",
                   strlen("llvm.copysign")) == 0;
  default: return false;
  }
}

// A vpternlog with both a mask and an operand in memory can get the truth table of another order
// of its operands. A fence keeps the mask off it.
static void fence_arm(LLVMModuleRef module, LLVMBuilderRef b, LLVMValueRef select, unsigned arm) {
  LLVMValueRef v = LLVMGetOperand(select, arm);
  if (!may_select_bits(v)) return;
  LLVMTypeRef type = LLVMTypeOf(v), element = LLVMGetElementType(type);
  LLVMContextRef context = LLVMGetModuleContext(module);
  if (element == LLVMInt32TypeInContext(context)) element = LLVMFloatTypeInContext(context);
  if (element == LLVMInt64TypeInContext(context)) element = LLVMDoubleTypeInContext(context);
  if (element != LLVMFloatTypeInContext(context) && element != LLVMDoubleTypeInContext(context))
    return; // narrower elements have no masked form
  static const char name[] = "llvm.arithmetic.fence";
  LLVMTypeRef real = LLVMVectorType(element, LLVMGetVectorSize(type));
  LLVMValueRef fence =
      LLVMGetIntrinsicDeclaration(module, LLVMLookupIntrinsicID(name, strlen(name)), &real, 1);
  v = LLVMBuildBitCast(b, v, real, "");
  v = LLVMBuildCall2(b, LLVMGlobalGetValueType(fence), fence, &v, 1, "");
  LLVMSetOperand(select, arm, LLVMBuildBitCast(b, v, type, ""));
}

void sidestep_avx512_faults(LLVMModuleRef module) {
  LLVMBuilderRef b = LLVMCreateBuilderInContext(LLVMGetModuleContext(module));
  for (LLVMValueRef f = LLVMGetFirstFunction(module); f; f = LLVMGetNextFunction(f))
    for (LLVMBasicBlockRef block = LLVMGetFirstBasicBlock(f); block;
         block = LLVMGetNextBasicBlock(block))
      for (LLVMValueRef v = LLVMGetFirstInstruction(block); v; v = LLVMGetNextInstruction(v)) {
        LLVMPositionBuilderBefore(b, v);
        if (is_mask_cast(v)) hide_integer(b, v);
        if (opcode_of(v) == LLVMSelect && is_vector(LLVMGetOperand(v, 0)))
          for (unsigned arm = 1; arm <= 2; arm++) fence_arm(module, b, v, arm);
      }
  LLVMDisposeBuilder(b);
}
