// The table of API functions. A function is built by defining it, under its own name, in any file
// of this layer; NAME_cuda12 is preferred for CUDA 12's runtime. The per-thread variants (_ptsz,
// _ptds) are the same functions, for which cuda_stream reads a null handle differently.
#pragma once

#include <stdbool.h>
#include <stddef.h>

typedef enum cuda_export_kind {
  CUDA_KIND_DRIVER,
  CUDA_KIND_RUNTIME, // a failure becomes the thread's last error
  CUDA_KIND_PLAIN,   // returns no status, and is called without the runtime's lock
} cuda_export_kind;

typedef void cuda_code(void);

typedef struct cuda_export {
  const char *name;
  cuda_export_kind kind;
  cuda_code *code, *code_for_12; // NULL where not built
} cuda_export;

// Sorted by name.
extern const cuda_export cuda_exports[];
extern const size_t cuda_export_count;
