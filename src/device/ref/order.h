// The order of a function's blocks that makes "run the earliest lanes first" reconverge: reverse
// post-order with each loop contiguous. Irreducible loops are loops like any other.
#pragma once

#include "ir/ir.h"

// A block, or the latch that ends the loop headed by `block`. Every edge that goes backwards is
// routed through the latch, so that lanes finish an iteration together.
typedef struct ref_place {
  const ir_block *block;
  bool is_latch;
  uint32_t latch; // for a loop's header, the place of its latch
} ref_place;

typedef struct ref_order {
  ref_place *places; // unreachable blocks have none
  uint32_t count;
  uint32_t *place_of; // by block index
} ref_order;

ref_order ref_order_blocks(arena *a, const ir_function *function);

// The place that an edge leads to.
static inline uint32_t ref_order_follow(const ref_order *order, const ir_block *from,
                                        const ir_block *to) {
  uint32_t place = order->place_of[to->index];
  return place > order->place_of[from->index] ? place : order->places[place].latch;
}
