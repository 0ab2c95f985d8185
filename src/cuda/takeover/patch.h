// Leading an object's CUDA functions to the gate. The loader has mapped the object from `binary`,
// and has neither relocated it nor run any of its code.
#pragma once

#include <link.h>

#include "base/diag.h"
#include "cuda/takeover/binary.h"

// Takes over the copy of the CUDA runtime that is linked into the object, if there is one.
bool cuda_patch_runtime(const struct link_map *object, const cuda_binary *binary, diag *error);
// Has the calls of NVRTC, nvJitLink or cuRAND watched. Where that fails, the library is left alone.
void cuda_patch_watched(const struct link_map *object, const cuda_binary *binary);
