// What kernel.c and instruction.c share while they write one case.
#pragma once

#include "conformance.h"

typedef struct writer {
  FILE *out;
  batch *batch;
  test_case *c;
  const setting *setting;
  uint64_t random;
  ir_form form; // with the operands that were chosen
  char instruction[1024];
  ir_type results[MOST_LEAVES]; // of the registers %d0...
  unsigned result_count;
} writer;

// One of 0 to count - 1, from the case's seed.
unsigned choose(writer *w, unsigned count);

const char *register_type(const writer *w, ir_type type);
// Declares and loads the operands, and leaves the instruction itself in `instruction`.
void prepare_instruction(writer *w);
