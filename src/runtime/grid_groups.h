// The grid-wide barrier of libcudadevrt, which Numba calls. CUDA C++ has its own, inlined.
#pragma once

#include "ptx/fatbin.h"

// Links the units of a bundle, and that barrier if any of them names it.
ptx_module *rt_link_with_grid_groups(const ptx_bundle *bundle, diag *error);
