// What the code around a region does with a variable.
#pragma once

#include "loops/source.h"

// Whether the code assigns to the variable by name, or takes its address.
bool loops_changes(arena *a, CXCursor code, CXCursor variable);
// Whether a pointer may lead to the variable, or code outside the function may read it.
bool loops_is_exposed(loops_source *s, CXCursor function, CXCursor variable);
// Whether the rest of the function may read what the statements leave in the variable.
bool loops_is_read_after(const loops_source *s, CXCursor function, loops_cursors statements,
                         CXCursor variable);
// The constant that a variable starts with, or that a call in the file passes for it; or NAN.
double loops_guess(loops_source *s, CXCursor variable);
// The value of a constant expression, in the given type; or NULL.
const plan_expr *loops_constant(arena *a, CXCursor expression, const plan_type *type);
