// What the two ways of finding extents share.
#pragma once

#include "loops/region.h"

enum { LOOPS_WHOLE = -1 }; // not one dimension, but the offset from the start of the buffer

// Cells that come to hold the least and the greatest position at which a buffer is touched.
typedef struct loops_probe {
  plan_var *buffer, *ends[2];
  int dimension;
} loops_probe;
typedef VEC(loops_probe) loops_probes;

const plan_expr *loops_position(arena *a, const plan_var *buffer,
                                const plan_expr *const *subscripts, int dimension);
// Statements that only update the probes. False if they would need what the region itself writes.
bool loops_inspect(loops_region *r, loops_probes probes, plan_block *inspection);
// The same value, in the type that it was widened from.
const plan_expr *loops_narrow_position(arena *a, const plan_expr *ref, int dimension);
