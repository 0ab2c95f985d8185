// Thread frontiers. Lanes that run together always run the earliest block, in ir_order_blocks'
// order, at which any of them waits. A block's frontier is where the other lanes may be waiting
// meanwhile.
//
// The function is reducible and each loop has one back edge, so all lanes inside a loop are in the
// same iteration, and a block runs at most once in each.
#pragma once

#include "base/bitset.h"
#include "ir/ir.h"

typedef struct ir_frontiers {
  bool *divergent; // by block, set by the caller: its branch may send lanes both ways
  bitset *waiting; // by block: its frontier. Bare exits are never in one.
  bool *is_join;   // by block: lanes may arrive while others already wait there
  bitset scratch;
} ir_frontiers;

// With no divergent branch.
ir_frontiers ir_frontiers_new(arena *scratch, const ir_function *function);
// Brings the rest up to date after more branches were marked divergent.
void ir_frontiers_update(ir_frontiers *frontiers, const ir_function *function);
