// Where a function's registers go in the interpreter's frame. A register that is read before it is
// written must read as zero, and those for which that could happen come first, to be cleared.
#pragma once

#include "device/ref/code.h"

typedef struct ref_registers {
  ref_operand *place; // by the IR's number
  bool *is_read;      // likewise
  uint32_t zeroed_end, end;
} ref_registers;

ref_registers ref_place_registers(arena *a, const ir_function *function);
