// What the skeletons need to know of a stage, and which of them suit it.
#pragma once

#include "plan/space.h"

// An item with one inner loop.
typedef struct plan_split {
  plan_block before, after;
  const plan_stmt *loop;
  plan_vars carried;      // the locals that live through the loop
  const plan_expr *guard; // around all of it; or NULL
} plan_split;

// Items in rows and columns, whose inner loops read what a row shares and what a column shares,
// as in a product of matrices.
typedef struct plan_product {
  plan_stmt *stage; // with the rows and the columns as its last two axes
  plan_split split;
  plan_exprs operands[2]; // that vary with the row, and with the column
} plan_product;

// An inner loop that only reduces, so that a team of threads can share it.
typedef struct plan_team {
  plan_split split;
  plan_op ops[4];  // for each carried local; PLAN_REF if the loop only reads it
  bool is_by_rows; // neighbouring turns of the loop read neighbouring elements
} plan_team;

// An item that only votes, in bins of its own, so that blocks of threads can share its turns.
typedef struct plan_tally {
  plan_block before, between;     // what sets locals before each loop
  const plan_stmt *outer, *inner; // the second may be NULL
  double turns;                   // of both, typically
  plan_var *buffer;
  plan_op op;
  const plan_expr *first, *bins; // the offset of the item's bins, and their number
} plan_tally;

// A stage of one or two axes that reads a neighbourhood of the buffer that its feeder writes.
typedef struct plan_tile {
  plan_var *buffer;
  int64_t low[2], high[2]; // the furthest offsets that are read, for each axis
} plan_tile;

bool plan_product_of(plan_context *c, const plan_stmt *stage, plan_product *product);
bool plan_team_of(plan_context *c, const plan_stmt *stage, plan_team *team);
bool plan_tally_of(plan_context *c, const plan_stmt *stage, plan_tally *tally);
bool plan_tile_of(plan_context *c, const plan_stmt *stage, plan_tile *tile);

// The axis along which the most accesses are to neighbouring elements.
uint32_t plan_best_axis(plan_context *c, const plan_stmt *stage);

// How a CPU core takes the items of a stage.
typedef struct plan_lanes {
  plan_stmt *stage; // with the axis of the lanes innermost
  // With PLAN_VECTOR, neighbouring items fill vectors. With PLAN_STRIP they also go through their
  // inner loops together. With PLAN_JAM a few do that in scalars, to overlap their latencies.
  enum { PLAN_SINGLE, PLAN_VECTOR, PLAN_STRIP, PLAN_JAM } kind;
  uint32_t width;
} plan_lanes;

plan_lanes plan_lanes_of(plan_context *c, const plan_stmt *stage);
// The items of a stage that are clear of its edges, and the simpler statements that do for them.
typedef struct plan_inside {
  const plan_expr *test; // of the outer axes; or NULL
  plan_range lanes;      // of the innermost; either end may be NULL
  plan_block item;
} plan_inside;

// False if the edges are no different.
bool plan_peel(plan_context *c, const plan_stmt *stage, plan_inside *inside);
// Whether a compiler can be asked to unroll the loop completely.
bool plan_is_short(arena *a, const plan_stmt *loop);
// Whether a loop of independent turns, with this body, can be marked `omp simd`.
bool plan_suits_simd(arena *a, plan_block turn);
// Whether some items have much more to do than others.
bool plan_is_uneven(const plan_stmt *stage);
// The statements of the items from `lower` to `upper`, which go through their loops together.
plan_block plan_jam(arena *a, const plan_lanes *lanes, const plan_expr *lower,
                    const plan_expr *upper);
