// Numbers of each type that cuBLAS stores. A double complex holds any of them exactly.
#include <math.h>
#include <string.h>

#include "cuda/blas/call.h"

bool blas_is_complex(cudaDataType type) {
  return blas_real_of(type) != type;
}

cudaDataType blas_real_of(cudaDataType type) {
  switch (type) {
  case CUDA_C_8I: return CUDA_R_8I;
  case CUDA_C_32F: return CUDA_R_32F;
  case CUDA_C_64F: return CUDA_R_64F;
  default: return type;
  }
}

size_t blas_size_of(cudaDataType type) {
  size_t parts = blas_is_complex(type) ? 2 : 1;
  switch (blas_real_of(type)) {
  case CUDA_R_8I: return parts;
  case CUDA_R_16F:
  case CUDA_R_16BF: return 2;
  case CUDA_R_64F:
  case CUDA_R_64I: return 8 * parts;
  default: return 4 * parts;
  }
}

static float from_bfloat16(uint16_t half) {
  uint32_t bits = (uint32_t)half << 16;
  float value;
  memcpy(&value, &bits, sizeof value);
  return value;
}

static uint16_t to_bfloat16(float value) {
  uint32_t bits;
  memcpy(&bits, &value, sizeof bits);
  return isnan(value) ? 0x7fff : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
}

double complex blas_load(cudaDataType type, const void *elements, int64_t index) {
  const int8_t *bytes = elements;
  switch (type) {
  case CUDA_R_8I: return bytes[index];
  case CUDA_C_8I: return __builtin_complex((double)bytes[2 * index], (double)bytes[2 * index + 1]);
  case CUDA_R_32I: return ((const int32_t *)elements)[index];
  case CUDA_R_64I: return (double)((const int64_t *)elements)[index];
  case CUDA_R_16F: return (float)((const _Float16 *)elements)[index];
  case CUDA_R_16BF: return from_bfloat16(((const uint16_t *)elements)[index]);
  case CUDA_R_32F: return ((const float *)elements)[index];
  case CUDA_R_64F: return ((const double *)elements)[index];
  case CUDA_C_32F: return ((const float complex *)elements)[index];
  default: return ((const double complex *)elements)[index];
  }
}

// No routine writes bytes.
void blas_store(cudaDataType type, void *elements, int64_t index, double complex value) {
  double real = creal(value);
  switch (type) {
  case CUDA_R_32I: ((uint32_t *)elements)[index] = (uint32_t)llrint(real); break;
  case CUDA_R_64I: ((int64_t *)elements)[index] = llrint(real); break;
  case CUDA_R_16F: ((_Float16 *)elements)[index] = (_Float16)(float)real; break;
  case CUDA_R_16BF: ((uint16_t *)elements)[index] = to_bfloat16((float)real); break;
  case CUDA_R_32F: ((float *)elements)[index] = (float)real; break;
  case CUDA_R_64F: ((double *)elements)[index] = real; break;
  case CUDA_C_32F: ((float complex *)elements)[index] = (float complex)value; break;
  default: ((double complex *)elements)[index] = value;
  }
}
