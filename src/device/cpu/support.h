// What compiled code calls, apart from the functions of strand.h.
#pragma once

#include "device/cpu/abi.h"

// Makes `step` refer to the operands. `pointers` has room for them all.
void cpu_point_at_operands(ir_step *step, uint64_t **pointers, cpu_lanes *operands);

void cpu_call(ir_meaning *meaning, const ir_form *form, ir_cta *cta, uint32_t first_thread,
              uint32_t active, cpu_lanes *operands);
// Between 32-bit lanes at the start of a cpu_lanes and its 64-bit ones, for each bit of `which`.
void cpu_widen(cpu_lanes *operands, uint64_t which);
void cpu_narrow(cpu_lanes *operands, uint64_t which);
void cpu_tell(ir_event *event);
void cpu_fault(ir_cta *cta, uint32_t fault) __attribute__((noreturn));

// The address of what compiled code means by an undefined symbol, or NULL.
void *cpu_resolve(const char *name);
