// Interpreting a kernel before compiling it. A test's launches are often over long before LLVM
// would be, so a kernel is interpreted for a small part of the time that compiling it would take.
// The device changes to compiled code between two blocks once that time is spent.
#pragma once

#include "device/host/engine.h"

// One kernel's. A zeroed one has not begun.
typedef struct cpu_trial {
  void *interpreter; // the ref engine's state
  struct cpu_trial_code *codes;
  uint64_t size; // instructions
  bool has_loops, is_mostly_matrices;
  uint64_t budget; // nanoseconds
  _Atomic uint64_t spent;
  _Atomic bool is_over;
} cpu_trial;

// Whether this launch should start in the interpreter.
bool cpu_trial_admits(cpu_trial *trial, const host_kernel *kernel, const ir_grid *grid);
const host_code *cpu_trial_prepare(cpu_trial *trial, const host_kernel *kernel,
                                   const host_request *request, diag *error);
void cpu_trial_end(cpu_trial *trial);
