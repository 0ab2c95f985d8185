// Putting calls of probes into a parsed function.
#pragma once

#include "ptx/counters/counters.h"

typedef struct ptx_probe {
  ptx_point point;
  const char *name; // of its counter
  uint32_t symbol;
  bool is_constant; // it always returns the same
} ptx_probe;

typedef struct ptx_inserter {
  ir_program *program;
  ptx_counters *counters;
  VEC(ptx_probe) probes;
  // The functions (offset, amount) that add to a counter in memory: any amount, or one that is the
  // same in all threads.
  uint32_t add, add_each;
  bool may_keep_sums; // in registers, until a function ends
} ptx_inserter;

void ptx_insert_probes(const ptx_inserter *inserter, ir_function *function);
