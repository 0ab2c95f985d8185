// A GPU thread has up to 255 registers, and nvcc orders instructions to use them. Here a vector of
// threads has 4 to 32, so long stretches of arithmetic are worth ordering again.
#pragma once

#include "ir/analysis/shape.h"

// Picks, for each stretch, the order that spills less when `registers` vectors fit. Returns by what
// share of its time the function would speed up if twice as many did.
double cpu_relieve_pressure(ir_program *program, ir_function *function, const ir_shapes *shapes,
                            unsigned registers);
