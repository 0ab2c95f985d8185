// Telling whether two stretches of SSA compute the same thing. Each value gets a fingerprint: sums,
// differences and products of integers are carried out on the fingerprints, so that any
// rearrangement of them gives the same one, and all else is hashed. Indices are taken not to
// overflow.
#pragma once

#include "ir/analysis/values.h"

typedef uint64_t ir_print;

typedef struct ir_prints {
  const ir_defs *defs;
  ir_print *of; // by register
  bool *is_set;
  ir_print memory; // of all the effects so far
} ir_prints;

ir_prints ir_prints_new(arena *scratch, const ir_defs *defs);
void ir_prints_set(ir_prints *prints, ir_operand reg, ir_print print);
// A register that has not been set gets it from its definition. A constant is its own fingerprint.
ir_print ir_print_of(ir_prints *prints, ir_operand operand, unsigned bits);
// That of an instruction with two sources and no modifier.
ir_print ir_print_binary(ir_op op, ir_type type, ir_print a, ir_print b);
// Goes through a block, having come from `from`.
void ir_prints_run(ir_prints *prints, const ir_block *from, const ir_block *block);
