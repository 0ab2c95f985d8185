// Which loops may be waiting for another thread, and so must let other threads run.
#pragma once

#include "ir/analysis/cfg.h"
#include "ir/analysis/values.h"

// A flag for each of `cfg`'s loops, in `scratch`. The function is in SSA. A loop waits if whether
// it ends depends on something that it polls; a counted loop that merely does atomics does not.
bool *ir_find_waits(arena *scratch, const ir_program *program, const ir_function *function,
                    const ir_cfg *cfg);
