// A function's blocks in priority order, for those who may not change it.
#pragma once

#include "ir/analysis/cfg.h"

// The copy has blocks of its own, which share the instructions of the original.
ir_function *model_ordered_copy(arena *a, const ir_function *function, ir_cfg *cfg);
