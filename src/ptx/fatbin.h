// Finding the PTX in what NVIDIA's tools produce.
#pragma once

#include "ptx/container.h"
#include "ptx/ptx.h"

enum { PTX_HIGHEST_TARGET = 90 };

// The most registers that one thread of a kernel uses, from a cubin's metadata.
typedef struct ptx_register_count {
  const char *kernel;
  unsigned registers;
} ptx_register_count;

// What has been found so far. Zero it, add images, link `units`, and free the arena.
typedef struct ptx_bundle {
  arena arena;
  VEC(ptx_text) units;
  VEC(ptx_register_count) register_counts;
  const void *fatbin; // the one that nvcc's wrapper points to, or NULL
} ptx_bundle;

typedef enum ptx_image_status {
  PTX_IMAGE_OK,
  PTX_IMAGE_DAMAGED,
  PTX_IMAGE_NO_PTX, // machine code only, or PTX only for later GPUs
} ptx_image_status;

// Adds the PTX of an image: a fat binary (its highest target not above PTX_HIGHEST_TARGET, or else
// a later one if it has machine code for that target), nvcc's wrapper around one (with -rdc, each
// prelinked unit but libcudadevrt's), a cubin that carries its PTX, or PTX text. `size` is SIZE_MAX
// where the caller has only a pointer. On failure `error` gives the cause and the way out.
ptx_image_status ptx_bundle_add(ptx_bundle *bundle, const char *name, const void *image,
                                size_t size, diag *error);
// The same for a fat binary that is already open. `error` does not get the name in front.
ptx_image_status ptx_bundle_add_fatbin(ptx_bundle *bundle, const char *name,
                                       const ptx_fatbin *fatbin, diag *error);

// Whether its machine code has no function or variable, so that it needs no PTX.
bool ptx_fatbin_is_empty(const ptx_fatbin *fatbin);
