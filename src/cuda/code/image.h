// Finding PTX in whatever a program hands to the driver, including what Margay's own linker made
// and cubins whose making Margay has watched. These functions need no lock.
#pragma once

#include "ptx/fatbin.h"

enum { CUDA_MOST_IMAGE_BYTES = INT32_MAX };

// As ptx_bundle_add, and also for host objects and archives of them.
ptx_image_status cuda_image_add(ptx_bundle *bundle, const char *name, const void *image,
                                size_t size, diag *error);
bool cuda_image_is_text(const void *image);
// One text, in the bundle's arena, that cuda_image_add takes back as the same units.
char *cuda_image_of(ptx_bundle *bundle);

// Notes that a cubin was made from the bundle's units, for this process and in the cache.
void cuda_cubin_remember(const void *cubin, ptx_bundle *bundle);
// The cuda_image_of that was noted for a cubin, in the arena; or NULL.
const char *cuda_cubin_recall(arena *a, ptx_bytes cubin);
