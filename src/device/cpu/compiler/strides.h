// Estimates of how addresses move through memory. They guide choices and never decide a result.
#pragma once

#include "ir/analysis/shape.h"

typedef enum cpu_stride {
  CPU_STRIDE_NONE,
  CPU_STRIDE_NEAR, // by a known step of a cache line or two
  CPU_STRIDE_FAR,  // by a larger or unknown step
  CPU_STRIDE_WILD, // with data that the loop loads
} cpu_stride;

// How an address changes from one iteration of `loop` to the next.
cpu_stride cpu_stride_in_loop(const ir_shapes *shapes, const ir_loop *loop, ir_operand address);

// A load, store or atomic that may reach global memory.
bool cpu_is_global_access(const ir_instr *instr);
