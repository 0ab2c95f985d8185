// Taking over a copy of the CUDA runtime that is linked into a program or library.
#pragma once

#include <link.h>

#include "base/diag.h"

// Points every API function of the copy in `object`, if it has one, at the gate. The object is
// mapped from `path`, and none of its code has run.
bool cuda_patch_runtime(const struct link_map *object, const char *path, diag *error);
