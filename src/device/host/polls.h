// Which code may be waiting for another thread, or for time to pass.
#pragma once

#include "ir/ir.h"

typedef struct host_polls {
  bool *by_symbol; // whether each function polls, itself or through its calls
} host_polls;

// The program is lowered.
host_polls host_find_polls(arena *a, const ir_program *program);
// Whether a loop through this block may be a wait.
bool host_block_polls(const host_polls *polls, const ir_block *block);

// Whether the program has such a loop. It may say yes for one that only looks like a loop.
bool host_program_may_wait(const ir_program *program);
