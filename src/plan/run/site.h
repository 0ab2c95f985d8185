// Where plans run, and what compiles them. The strings belong to the caller.
#pragma once

#include <stddef.h>

#include "base/diag.h"

typedef struct plan_site {
  const char *device;    // "gpu", or a device of Margay's own driver
  const char *libraries; // the folder of that driver
  const char *toolkit;   // the folder of the CUDA toolkit, or NULL
  const char *cache;     // or NULL
  const char *compiler;  // of C
  unsigned threads;
  bool is_exact; // C for the host is to fuse no product and sum, whatever that costs
} plan_site;

typedef struct plan_image {
  char *bytes; // the caller frees them; a NUL follows
  size_t size;
} plan_image;

enum {
  PLAN_EXACT = 1, // a product and a sum are never fused
  PLAN_HASTY = 2, // without the optimisations that take long on large kernels
};

// Machine code for that GPU, such as 90, or PTX if it is 0.
bool plan_compile_cuda(const plan_site *site, const char *code, int architecture, unsigned flags,
                       plan_image *image, diag *error);
// Returns a handle for dlsym, or NULL.
void *plan_load_c(const plan_site *site, const char *code, diag *error);
