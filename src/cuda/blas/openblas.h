// OpenBLAS, which is loaded by the first cublasCreate so that no other program pays for it. Its
// Fortran functions take every argument by address, which lets one caller serve them all.
#pragma once

#include "cuda/blas/call.h"

// Called without the runtime's lock.
bool blas_open_library(unsigned threads, diag *error);

enum { BLAS_MOST_ARGUMENTS = 14 };

// Calls the routine for `type` whose name, after the type's letter, is `stem`.
void blas_invoke(cudaDataType type, const char *stem,
                 const void *const arguments[BLAS_MOST_ARGUMENTS]);
// The same for a routine with its whole name, which returns a number of type `result`.
double complex blas_evaluate(const char *name, cudaDataType result,
                             const void *const arguments[BLAS_MOST_ARGUMENTS]);
// s, d, c or z.
char blas_letter_of(cudaDataType type);

#define BLAS_INVOKE(type, stem, ...)                                                               \
  blas_invoke(type, stem, (const void *[BLAS_MOST_ARGUMENTS]){__VA_ARGS__})
