// Taking over a copy of the CUDA runtime that is linked into a program or library.
#pragma once

#include <link.h>

#include "base/diag.h"

// Points every API function of the copy in `object`, if it has one, at the gate. The object is
// mapped from `path`, and none of its code has run.
bool cuda_patch_runtime(const struct link_map *object, const char *path, diag *error);
// The address of new code that enters the gate in place of a watched function; or, if no code can
// be made, the function's own. `name` must last.
uintptr_t cuda_patch_watcher(const char *name, uintptr_t function);
