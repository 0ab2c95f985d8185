// Making libraries of images, and telling the program how that went.
#pragma once

#include "cuda/api.h"
#include "runtime/module.h"

// The options that a program gives to the driver's compiler. Margay answers those that ask for
// something; the others tune machine code.
typedef struct cuda_jit_options {
  unsigned count;
  CUjit_option *names;
  void **values;
} cuda_jit_options;

CUresult cuda_jit_check(cuda_jit_options options);
// Fills in the logs and the other results. `error` goes to the program's log if it has one, and to
// standard error otherwise. Returns `status`.
CUresult cuda_jit_finish(cuda_jit_options options, CUresult status, const diag *error);

CUresult cuda_load_image(const void *image, cuda_jit_options options, rt_library **made);
CUresult cuda_load_file(const char *path, cuda_jit_options options, rt_library **made);
