// Loops for the instances of atoms. `known` is what the loops around them have settled.
#pragma once

#include "loops/depend.h"

bool loops_is_fixed(const loops_atom *atom, const plan_stmt *loop);
// The loops that all the atoms are in, and that still have many turns for each.
plan_block loops_common(arena *a, loops_atoms atoms);
plan_space loops_domain(arena *a, const loops_atom *atom);
// A stage whose axes are the common loops that `axes` has a bit for, perhaps inside a test. An item
// runs its instances in their first order. NULL if the atoms cannot share their loops.
plan_stmt *loops_scan_stage(plan_context *c, loops_atoms atoms, uint32_t axes, plan_space known,
                            plan_stage stage);
// A loop, with no body yet, over all the values that the atoms' fixed counters give `var`.
plan_stmt *loops_scan_steps(plan_context *c, loops_atoms atoms, plan_var *var, plan_space known);
