// Handles and their settings.
#include <stdlib.h>

#include "cuda/blas/openblas.h"
#include "runtime/attributes.h"

static const rt_class handle_class = {0};

bool blas_is_handle(const blas_handle *handle) {
  return rt_status() == CUDA_SUCCESS && rt_object_is(handle, &handle_class);
}

blas_status cublasCreate_v2(blas_handle **made) {
  rt_context *context;
  if (!made) return BLAS_INVALID_VALUE;
  if (cuda_context(&context) != CUDA_SUCCESS) return BLAS_NOT_INITIALIZED;
  if (rt_backend(context)->ops->mark)
    return BLAS_FAIL(BLAS_NOT_INITIALIZED,
                     "Margay's cuBLAS works on the devices cpu and ref, not on %s",
                     rt_backend(context)->name);
  unsigned threads = rt_backend(context)->threads;
  diag error;
  rt_unlock(); // a thread that holds the loader's lock may be waiting for ours
  bool is_open = blas_open_library(threads, &error);
  rt_lock();
  if (!is_open) return BLAS_FAIL(BLAS_NOT_INITIALIZED, "%s", error.text);
  *made = RT_NEW(blas_handle);
  rt_object_add(&(*made)->object, &handle_class, NULL);
  return BLAS_SUCCESS;
}

blas_status cublasDestroy_v2(blas_handle *handle) {
  if (!blas_is_handle(handle)) return BLAS_NOT_INITIALIZED;
  rt_object_remove(&handle->object);
  free(handle);
  // Freeing its workspace makes cuBLAS wait, and programs count on that.
  cudaDeviceSynchronize();
  return BLAS_SUCCESS;
}

// SETTING(name, field, type, whether `value` is valid)
#define SETTING(name, field, type, is_valid)                                                       \
  blas_status cublasSet##name(blas_handle *handle, type value) {                                   \
    if (!blas_is_handle(handle)) return BLAS_NOT_INITIALIZED;                                      \
    if (!(is_valid)) return BLAS_INVALID_VALUE;                                                    \
    handle->field = value;                                                                         \
    return BLAS_SUCCESS;                                                                           \
  }                                                                                                \
  blas_status cublasGet##name(blas_handle *handle, type *value) {                                  \
    if (!blas_is_handle(handle)) return BLAS_NOT_INITIALIZED;                                      \
    if (!value) return BLAS_INVALID_VALUE;                                                         \
    *value = handle->field;                                                                        \
    return BLAS_SUCCESS;                                                                           \
  }

SETTING(Stream_v2, stream, CUstream, true)
SETTING(PointerMode_v2, scalars_on_device, int, value == 0 || value == 1)
SETTING(AtomicsMode, atomics, int, value == 0 || value == 1)
SETTING(MathMode, math, int, value >= 0 && value < 32)
SETTING(SmCountTarget, multiprocessors, int,
        value >= 0 && value <= (int)RT_LIMIT(MULTIPROCESSOR_COUNT))
SETTING(EmulationStrategy, emulation, int, value >= 0 && value <= 2)

// No routine here needs device memory to work in.
blas_status cublasSetWorkspace_v2(blas_handle *handle, void *workspace, size_t bytes) {
  (void)workspace;
  (void)bytes;
  return blas_is_handle(handle) ? BLAS_SUCCESS : BLAS_NOT_INITIALIZED;
}

blas_status cublasGetProperty(libraryPropertyType type, int *value) {
  bool is_12 = cuda_this_thread.call.api == CUDA_RUNTIME_12;
  const int parts[] = {is_12 ? 12 : 13, is_12 ? 9 : 1, 0};
  if (!value || (unsigned)type >= COUNT_OF(parts)) return BLAS_INVALID_VALUE;
  *value = parts[type];
  return BLAS_SUCCESS;
}

blas_status cublasGetVersion_v2(blas_handle *handle, int *version) {
  int major, minor;
  (void)handle;
  if (!version) return BLAS_INVALID_VALUE;
  cublasGetProperty(MAJOR_VERSION, &major);
  cublasGetProperty(MINOR_VERSION, &minor);
  *version = major * 10000 + minor * 100;
  return BLAS_SUCCESS;
}

size_t cublasGetCudartVersion(void) {
  int version;
  cudaRuntimeGetVersion(&version);
  return version;
}

#define STATUS(name, text) [BLAS_##name] = {"CUBLAS_STATUS_" #name, text}
static const struct {
  const char *name, *text;
} statuses[] = {
    STATUS(SUCCESS, "success"),
    STATUS(NOT_INITIALIZED, "cuBLAS has no valid handle"),
    STATUS(ALLOC_FAILED, "there is not enough memory"),
    STATUS(INVALID_VALUE, "an argument is out of range"),
    STATUS(ARCH_MISMATCH, "the device lacks a feature"),
    STATUS(MAPPING_ERROR, "device memory could not be reached"),
    STATUS(EXECUTION_FAILED, "the work could not be run"),
    STATUS(INTERNAL_ERROR, "an internal step failed"),
    STATUS(NOT_SUPPORTED, "the function or its types are not supported"),
    STATUS(LICENSE_ERROR, "a licence is missing"),
};

const char *cublasGetStatusName(unsigned status) {
  return status < COUNT_OF(statuses) && statuses[status].name ? statuses[status].name : "<unknown>";
}

const char *cublasGetStatusString(unsigned status) {
  return status < COUNT_OF(statuses) && statuses[status].text ? statuses[status].text : "<unknown>";
}

size_t cublasLtGetVersion(void) {
  int version;
  cublasGetVersion_v2(NULL, &version);
  return version;
}
CUDA_ALIAS(cublasLtGetProperty, cublasGetProperty);
CUDA_ALIAS(cublasLtGetCudartVersion, cublasGetCudartVersion);
CUDA_ALIAS(cublasLtGetStatusName, cublasGetStatusName);
CUDA_ALIAS(cublasLtGetStatusString, cublasGetStatusString);
