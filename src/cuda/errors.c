// The names and texts of statuses, and the last error.
#include "base/bits.h"
#include "cuda/api.h"

typedef struct status_text {
  int status;
  const char *name, *text;
} status_text;

#define STATUS(status, text) {status, #status, text},
static const status_text runtime_texts[] = {
#include "cuda/runtime_errors.def"
};
static const status_text driver_texts[] = {
#include "cuda/driver_errors.def"
};
#undef STATUS

static status_text runtime_text(cudaError_t status) {
  for (size_t i = 0; i < COUNT_OF(runtime_texts); i++)
    if (runtime_texts[i].status == (int)status) return runtime_texts[i];
  return (status_text){status, "unrecognized error code", "unrecognized error code"};
}

static status_text driver_text(CUresult status) {
  for (size_t i = 0; i < COUNT_OF(driver_texts); i++)
    if (driver_texts[i].status == (int)status) return driver_texts[i];
  return (status_text){status, NULL, NULL};
}

const char *cudaGetErrorName(cudaError_t error) {
  return runtime_text(error).name;
}

const char *cudaGetErrorString(cudaError_t error) {
  return runtime_text(error).text;
}

CUresult cuGetErrorName(CUresult error, const char **pStr) {
  RT_TRY(CUDA_GIVE(pStr, driver_text(error).name));
  return *pStr ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuGetErrorString(CUresult error, const char **pStr) {
  RT_TRY(CUDA_GIVE(pStr, driver_text(error).text));
  return *pStr ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

cudaError_t cudaPeekAtLastError(void) {
  return cuda_this_thread.last_error;
}

cudaError_t cudaGetLastError(void) {
  cudaError_t last = cuda_this_thread.last_error;
  cuda_this_thread.last_error = cudaSuccess;
  return last;
}
