// The ways to put one sequential loop around atoms that depend on each other: by a counter of each,
// which amounts to interchange, or by a skewed sum of counters, which makes wavefronts.
#pragma once

#include "loops/depend.h"

// Atoms, and the dependences between them that the loops around them leave.
typedef struct loops_group {
  loops_atoms atoms;
  loops_dependences dependences;
} loops_group;

// When an atom's instance runs. `loop` is the one whose counter that settles.
typedef struct loops_time {
  plan_affine sum;
  const plan_stmt *loop;
} loops_time;
typedef VEC(loops_time *) loops_orders; // each has a time for every atom of the graph

// Orders that keep every dependence; the source's own comes first.
loops_orders loops_find_orders(loops_graph *g, loops_group group, bool may_skew);
// The group within one turn of a new loop, which is returned without a body; or NULL.
plan_stmt *loops_follow_order(loops_graph *g, loops_group *group, const loops_time *order,
                              plan_space known);
