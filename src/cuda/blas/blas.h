// cuBLAS on OpenBLAS. Its names and numbers are repeated here so that Margay builds without
// cuBLAS's headers; tests/blas compares them with the real library.
#pragma once

#include <library_types.h>

#include "cuda/api.h"

typedef enum blas_status {
  BLAS_SUCCESS = 0,
  BLAS_NOT_INITIALIZED = 1,
  BLAS_ALLOC_FAILED = 3,
  BLAS_INVALID_VALUE = 7,
  BLAS_ARCH_MISMATCH = 8,
  BLAS_MAPPING_ERROR = 11,
  BLAS_EXECUTION_FAILED = 13,
  BLAS_INTERNAL_ERROR = 14,
  BLAS_NOT_SUPPORTED = 15,
  BLAS_LICENSE_ERROR = 16,
} blas_status;

#define BLAS_TRY(call)                                                                             \
  do {                                                                                             \
    blas_status tried = (call);                                                                    \
    if (tried != BLAS_SUCCESS) return tried;                                                       \
  } while (0)

// Explains a status on standard error.
#define BLAS_FAIL(status, ...) (rt_fail(CUDA_ERROR_UNKNOWN, __VA_ARGS__), (status))

typedef struct blas_handle {
  rt_object object;
  CUstream stream;
  int scalars_on_device;                         // the pointer mode
  int atomics, math, multiprocessors, emulation; // only kept, to be given back
} blas_handle;

bool blas_is_handle(const blas_handle *handle);

// Carries out a call of libcublas. Called without the runtime's lock; the functions behind it have
// the lock, as those of the runtime API do.
uint64_t blas_enter(cuda_entry *entry, const cuda_frame *frame);
