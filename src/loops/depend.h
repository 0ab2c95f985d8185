// The statements of a region as atoms, and the exact dependences between their instances.
#pragma once

#include "plan/space.h"

// Statements that stay together, with the affine loops and tests around them.
typedef struct loops_atom {
  uint32_t index; // in the order of the source
  plan_block body;
  VEC(const plan_stmt *) loops; // the outermost first
  plan_space domain;
  plan_uses uses;
  plan_swaps
      fixed; // the counters that have only one value, once the loops around stages have theirs
} loops_atom;
typedef VEC(loops_atom *) loops_atoms;

// An instance of `from` touches an element that a later one of `to` does. In `space`, the counters
// of the later one are their twins.
typedef struct loops_dependence {
  uint32_t from, to;
  const plan_use *earlier, *later;
  const plan_stmt *carrier; // the loop in whose turns they differ, or NULL
  plan_space space;
} loops_dependence;
typedef VEC(loops_dependence) loops_dependences;

typedef struct loops_graph {
  plan_context *context;
  loops_atoms atoms;
  loops_dependences dependences;
  plan_swaps twins;
  uint32_t questions; // asked of isl
} loops_graph;

// With `splits`, a loop that reads the row or column which an outer counter picks is cut into the
// turns before that one, that one, and those after. False if the block is too large.
bool loops_analyse(loops_graph *g, plan_block block, bool splits);
// Whether `later` at the later instance, less `earlier` at the earlier, can have this sign.
bool loops_can_differ(loops_graph *g, const loops_dependence *d, plan_affine earlier,
                      plan_affine later, int sign);
// Keeps the pairs of instances for which the two are equal. False if there are none.
bool loops_keep_equal(loops_graph *g, loops_dependence *d, plan_affine earlier, plan_affine later);
bool loops_is_tired(const loops_graph *g);
// In words.
const char *loops_describe(arena *a, const loops_dependence *d);
