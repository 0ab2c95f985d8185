// A small kernel to try passes and analyses on. There is one at a time.
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "ir/passes/passes.h"
#include "ptx/ptx.h"

// What every body can use, and how many numbered registers there are of each width.
#define REGISTERS ".reg .pred p, q, s; .reg .b16 h<8>; .reg .b32 r<8>; .reg .b64 d<8>;\n"
enum { SAMPLE_REGISTERS = 8 };

typedef struct sample {
  arena scratch;
  ptx_module *module;
  ir_program *program;
  ir_function *kernel;
} sample;

typedef void sample_pass(ir_program *program, ir_function *function);

// Lowers a kernel with this body, which may call `functions`. It replaces the last sample.
sample *sample_with_functions(const char *functions, const char *body);
sample *sample_of(const char *body);
// The same, simplified and in SSA with closed loops.
sample *sample_in_ssa(const char *body);
// A cmocka teardown.
int sample_free(void **state);

// Runs a pass on each function, and verifies the outcome.
void apply(sample *s, sample_pass *pass);
void verify(const sample *s);
// All the passes from lowered code to SSA, but not inlining.
void convert_to_ssa(sample *s);
// Simplifies, closes the loops, and analyses.
ir_shapes *find_shapes(sample *s, unsigned lanes, bool has_huge_memory);
// Specialises on a one-dimensional block.
ir_layout specialise(sample *s, uint32_t threads, uint32_t lanes);

unsigned count_of(const sample *s, ir_op op);
// Counting from 0, in the kernel's order of blocks.
ir_instr *nth(const sample *s, ir_op op, unsigned index);
ir_block *labelled(const sample *s, const char *label);
// What the store with this index writes.
ir_operand stored(const sample *s, unsigned index);

// Seeded, and half of the time a value at which arithmetic changes its ways.
uint64_t random_operand(uint64_t *seed);
uint32_t random_below(uint64_t *seed, uint32_t limit);
