// The mixtures of types that the Ex routines take. Arithmetic is in float or double; double is
// exact for the sums of products of bytes.
#include <string.h>

#include "cuda/blas/call.h"

typedef enum compute_type {
  COMPUTE_16F = 64,
  COMPUTE_16F_PEDANTIC = 65,
  COMPUTE_32F = 68,
  COMPUTE_32F_PEDANTIC = 69,
  COMPUTE_64F = 70,
  COMPUTE_64F_PEDANTIC = 71,
  COMPUTE_32I = 72,
  COMPUTE_32I_PEDANTIC = 73,
  COMPUTE_32F_FAST_16F = 74,
  COMPUTE_32F_FAST_16BF = 75,
  COMPUTE_32F_FAST_TF32 = 77,
  COMPUTE_32F_EMULATED = 78,
  COMPUTE_64F_EMULATED = 79,
} compute_type;

static const struct {
  cudaDataType input, output, scalar;
} products[] = {
    {CUDA_R_16F, CUDA_R_16F, CUDA_R_16F},  {CUDA_R_16F, CUDA_R_16F, CUDA_R_32F},
    {CUDA_R_16F, CUDA_R_32F, CUDA_R_32F},  {CUDA_R_16BF, CUDA_R_16BF, CUDA_R_32F},
    {CUDA_R_16BF, CUDA_R_32F, CUDA_R_32F}, {CUDA_R_8I, CUDA_R_32F, CUDA_R_32F},
    {CUDA_R_8I, CUDA_R_32I, CUDA_R_32I},   {CUDA_C_8I, CUDA_C_32F, CUDA_C_32F},
    {CUDA_R_32F, CUDA_R_32F, CUDA_R_32F},  {CUDA_R_64F, CUDA_R_64F, CUDA_R_64F},
    {CUDA_C_32F, CUDA_C_32F, CUDA_C_32F},  {CUDA_C_64F, CUDA_C_64F, CUDA_C_64F},
};

static bool is_half(cudaDataType type) {
  return type == CUDA_R_16F || type == CUDA_R_16BF;
}

static cudaDataType arithmetic_for(cudaDataType type) {
  return is_half(type) ? CUDA_R_32F : type == CUDA_R_32I ? CUDA_R_64F : type;
}

// Programs written for CUDA 10 give a data type, which cuBLAS still takes.
static cudaDataType scalar_type_of(int64_t compute, bool is_complex) {
  switch (compute) {
  case COMPUTE_16F:
  case COMPUTE_16F_PEDANTIC: return CUDA_R_16F;
  case COMPUTE_32I:
  case COMPUTE_32I_PEDANTIC: return CUDA_R_32I;
  case COMPUTE_64F:
  case COMPUTE_64F_PEDANTIC:
  case COMPUTE_64F_EMULATED: return is_complex ? CUDA_C_64F : CUDA_R_64F;
  case COMPUTE_32F:
  case COMPUTE_32F_PEDANTIC:
  case COMPUTE_32F_FAST_16F:
  case COMPUTE_32F_FAST_16BF:
  case COMPUTE_32F_FAST_TF32:
  case COMPUTE_32F_EMULATED: return is_complex ? CUDA_C_32F : CUDA_R_32F;
  default: return (cudaDataType)compute;
  }
}

static bool suits_groups(cudaDataType input, cudaDataType output, int64_t compute) {
  bool is_other_float = compute == COMPUTE_32F_PEDANTIC || compute == COMPUTE_32F_FAST_TF32;
  return input == output && !blas_is_complex(input) &&
         (compute == COMPUTE_32F || compute == COMPUTE_64F ||
          (is_other_float && input == CUDA_R_32F));
}

static bool suits_product(blas_call *call) {
  blas_operand *o = call->operands;
  int64_t compute = call->numbers[BLAS_COMPUTE];
  if (blas_takes(call->routine, BLAS_ARGUMENT_compute))
    o[BLAS_ALPHA].type = scalar_type_of(compute, blas_is_complex(o[BLAS_C].type));
  if (blas_takes(call->routine, BLAS_ARGUMENT_groups) &&
      !suits_groups(o[BLAS_A].type, o[BLAS_C].type, compute))
    return false;
  for (size_t i = 0; i < COUNT_OF(products); i++)
    if (o[BLAS_A].type == products[i].input && o[BLAS_B].type == products[i].input &&
        o[BLAS_C].type == products[i].output && o[BLAS_ALPHA].type == products[i].scalar)
      return true;
  return false;
}

static bool suits_vectors(const blas_call *call) {
  const blas_routine *routine = call->routine;
  const blas_operand *o = call->operands;
  cudaDataType x = o[BLAS_X].type, wide = arithmetic_for(x), real = blas_real_of(x);
  cudaDataType alpha = o[BLAS_ALPHA].type, result = o[BLAS_RESULT].type;
  bool is_norm = strcmp(routine->family, "nrm2") == 0,
       is_sum = strcmp(routine->family, "asum") == 0;
  if (!is_half(x) && real != CUDA_R_32F && real != CUDA_R_64F) return false;
  if (o[BLAS_Y].argument && o[BLAS_Y].type != x) return false;
  if (blas_takes(routine, BLAS_ARGUMENT_execution) &&
      call->numbers[BLAS_EXECUTION] != (is_norm ? blas_real_of(wide) : wide))
    return false;
  if (blas_takes(routine, BLAS_ARGUMENT_resulttype))
    return result == (is_norm ? real : is_sum ? blas_real_of(wide) : x);
  if (o[BLAS_BETA].argument) return alpha == x || alpha == real; // a rotation
  return !o[BLAS_ALPHA].argument || alpha == wide;
}

static void set_integers(blas_operand *operand, bool is_wide) {
  operand->type = operand->work_type = is_wide ? CUDA_R_64I : CUDA_R_32I;
}

blas_status blas_choose_types(blas_call *call) {
  const blas_routine *routine = call->routine;
  blas_operand *o = call->operands;
  bool is_product = blas_takes(routine, BLAS_ARGUMENT_Atype);
  if (is_product ? !suits_product(call)
                 : blas_takes(routine, BLAS_ARGUMENT_xtype) && !suits_vectors(call))
    return BLAS_FAIL(BLAS_NOT_SUPPORTED, "%s does not take this mixture of types", routine->name);
  call->type = arithmetic_for(o[is_product ? BLAS_ALPHA : BLAS_X].type);
  o[BLAS_BETA].type = o[BLAS_ALPHA].type;
  for (blas_slot slot = 0; slot < BLAS_SLOT_COUNT; slot++) {
    bool is_real = o[slot].argument && o[slot].argument->kind == BLAS_IS_REAL;
    if (is_real) o[slot].type = blas_real_of(o[slot].type);
    o[slot].work_type = is_real ? blas_real_of(call->type) : call->type;
  }
  set_integers(&o[BLAS_PIVOTS], false);
  if (blas_takes(routine, BLAS_ARGUMENT_index) || blas_takes(routine, BLAS_ARGUMENT_infos))
    set_integers(&o[BLAS_RESULT], routine->is_wide);
  return BLAS_SUCCESS;
}
