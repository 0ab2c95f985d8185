// Inlining before lowering, since ptxas leaves a call a call.
#pragma once

#include "ir/ir.h"

// Replaces each call in a parsed function of a callee that has `is_wanted` set, by symbol, where
// all that passes between them is scalars in registers.
void ptx_inline_calls(ir_program *program, ir_function *function, const bool *is_wanted);
