// Convex sets of iterations, and the loops that scan them.
#pragma once

#include "plan/affine.h"
#include "plan/plan.h"
#include "plan/walk.h"

// The points at which every sum is at least 0. Different atoms are taken to be independent.
// No function changes the space that it is given.
typedef VEC(plan_affine) plan_space;

// Minima, maxima and rounded quotients are taken apart where the result is still convex.
plan_space plan_space_with(arena *a, plan_space space, plan_affine sum);
plan_space plan_space_join(arena *a, plan_space space, plan_space more);
plan_space plan_space_in_loop(arena *a, plan_space space, const plan_stmt *loop);
// Adds the comparisons of signed integers that a test is made of. False if it has other parts.
bool plan_space_add_test(arena *a, plan_space *space, const plan_expr *test);
// What the loops and tests around a use say about iterators and parameters.
plan_space plan_space_at(arena *a, const plan_place *place);
plan_space plan_space_of_axes(arena *a, const plan_stmt *stage);
bool plan_space_is_affine(plan_space space);

// When isl gives up, the answers are "no".
bool plan_space_is_empty(plan_context *c, plan_space space);
bool plan_space_implies(plan_context *c, plan_space space, plan_affine sum);
// Whether the use may be of that element, somewhere in the space. When isl gives up, it may.
bool plan_may_meet(plan_context *c, plan_space known, const plan_expr *element,
                   const plan_use *use);
// The shadow of the space without a variable, which may have more points than the true one.
plan_space plan_space_without(plan_context *c, plan_space space, const plan_var *var);
// What `space` says that `known` does not.
plan_space plan_space_gist(plan_context *c, plan_space space, plan_space known);
// The PLAN_MIN or PLAN_MAX of the two, or just one if the space says which. `one` may be NULL.
const plan_expr *plan_space_outermost(plan_context *c, plan_space known, plan_op op,
                                      const plan_expr *one, const plan_expr *other);
// The part that bounds a variable from below, for a `sign` of 1, or from above, for -1.
plan_space plan_space_side(arena *a, plan_space space, const plan_var *var, int sign);
// The lower bound of a loop, or its upper, from such a part; NULL if it is empty.
const plan_expr *plan_space_bound(arena *a, plan_space side, const plan_var *var);
// The space as a test; NULL if it is everything.
const plan_expr *plan_space_test(arena *a, plan_space space);

typedef struct plan_range {
  const plan_expr *lower, *upper; // the upper one is not in the range
} plan_range;

// The values of `var` in the space, whatever the values of the `free` variables.
plan_range plan_space_range(plan_context *c, plan_space space, const plan_var *var, plan_vars free);
// The range of an axis over the whole of its stage.
plan_range plan_box(plan_context *c, const plan_stmt *stage, uint32_t axis);
// The stage with one of its axes moved to be the innermost.
plan_stmt *plan_with_innermost(plan_context *c, const plan_stmt *stage, uint32_t axis);
// The least value of a sum over the loops around it, for a `sign` of -1, or the greatest; NULL if
// that depends on data.
const plan_expr *plan_extreme(arena *a, plan_affine sum, const plan_place *place, int sign);
