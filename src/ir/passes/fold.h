// The rules by which ir_simplify makes one instruction simpler.
#pragma once

#include "ir/passes/integer.h"

typedef struct ir_folder {
  ir_program *program;
  ir_function *function;
  const ir_defs *defs;
  ir_operand *replacement; // by register, for those that `defs` knows; IR_NONE to keep one
  bool changed;
} ir_folder;

// May change the instruction, add others before it, or note replacements for its results. Returns
// whether all its results are replaced, so that it can go.
bool ir_fold(ir_folder *f, ir_instr *instr);

// Notes that `value` stands for result `index`. Returns true.
bool ir_replace_result(ir_folder *f, const ir_instr *instr, unsigned index, ir_operand value);
