// Where something happened. Kernels and stacks are kept for good, as a finding may speak of a
// module that has been unloaded. Any thread may call these.
#pragma once

#include "ir/probe.h"

typedef struct check_kernel {
  const char *name, *ptx_file;
  uint32_t ptx_line;
  const ir_source *sources;
  const ir_site *sites; // their blocks and functions live only as long as the module
  uint32_t site_count;
  bool synchronises;            // a block may need more than one stamp
  _Atomic uint32_t most_stamps; // that a block has needed
} check_kernel;

enum { CHECK_MOST_CALLS = 16 };

// The program's calls that led into Margay, innermost first.
typedef struct check_stack {
  unsigned count;
  struct {
    const char *module;
    uint64_t offset; // of an address inside the call
  } frames[];
} check_stack;

// A thread of a kernel, or a call on the host, or neither.
typedef struct check_place {
  const check_kernel *kernel;
  ir_place code;
  uint32_t block[3], thread[3];
  const check_stack *stack;
} check_place;

check_kernel *check_keep_kernel(const ir_program *program);
// Equal stacks are the same object. In a signal handler, it is the stack of the interrupted code.
const check_stack *check_this_stack(void);
const char *check_keep_string(const char *text);

// Splits an index into a grid or block of this size.
void check_unflatten(uint64_t index, const uint32_t size[3], uint32_t id[3]);

// Equal for two places in the same code.
static inline uint64_t check_place_key(const check_place *place) {
  return (uintptr_t)place->stack + (uintptr_t)place->kernel +
         ((uint64_t)place->code.ptx_line << 44);
}
