// A block of several rows, or a loop with a long stride, reads many short runs of memory, which the
// processor's own prefetcher does not follow. The addresses of a later block or iteration can be
// worked out, though.
#pragma once

#include "ir/passes/passes.h"

void cpu_insert_prefetches(ir_program *program, ir_function *function, const ir_shapes *shapes,
                           const ir_layout *layout);
