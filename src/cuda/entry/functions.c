// Apart from the toolkit's headers, which declare these names with their true types.
#include "cuda/entry/functions.h"

#define FUNCTION(name, kind)                                                                       \
  extern cuda_code name __attribute__((weak, visibility("hidden")));                               \
  extern cuda_code name##_cuda12 __attribute__((weak, visibility("hidden")));
#include "functions.def"
#undef FUNCTION

const cuda_export cuda_exports[] = {
#define FUNCTION(name, kind) {#name, CUDA_KIND_##kind, name, name##_cuda12},
#include "functions.def"
#undef FUNCTION
};

const size_t cuda_export_count = sizeof cuda_exports / sizeof *cuda_exports;
