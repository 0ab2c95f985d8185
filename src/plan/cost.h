// Predicted times, at the typical values of the parameters.
#pragma once

#include "plan/plan.h"

// A floating-point sum inside a sequential loop keeps its order up to this length: splitting it
// would gain little, and the loop may compound the change.
enum { PLAN_SHORT_SUM = 4096 };

// The value with every variable at its typical one; NAN if it depends on data.
double plan_typical(const plan_expr *e);
// Gives the iterators of the statement's loops their middle values.
void plan_set_typical(const plan_stmt *stmt);
double plan_turns(const plan_stmt *loop);

// Of stages and the loops around them, without transfers. `resident_bytes` is what the loops
// around the block keep going over, or 0 if there are none.
double plan_seconds(plan_context *c, plan_target target, plan_block block, double resident_bytes);
// Of plain statements, on one core.
double plan_sequential_seconds(plan_context *c, plan_block block);
// Of bringing what the block reads to a GPU, and what it writes back.
double plan_transfer_seconds(plan_context *c, plan_block block);
double plan_bytes(plan_context *c, plan_block block);
// A double that is `seconds` at the typical values, and grows with the block's loops.
const plan_expr *plan_scaled(plan_context *c, plan_block block, double seconds);
// The time of a whole job on a GPU, but for transfers, as a function of its parameters.
const plan_expr *plan_gpu_formula(plan_context *c, plan_block block);
