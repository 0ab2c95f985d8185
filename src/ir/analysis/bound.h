// How large an integer can be, as far as a short look at its definition shows.
#pragma once

#include "ir/analysis/values.h"

// No lane's value, read as `bits` unsigned bits, is above the result.
uint64_t ir_upper_bound(const ir_defs *defs, ir_operand operand, unsigned bits);
