// A data-parallel job: stages, and the sequential loops around them. A front end fills one in,
// fusion improves it, and an emitter prints it as CUDA or as C with OpenMP.
#pragma once

#include "model/hull.h"
#include "plan/tree.h"

enum { PLAN_MOST_AXES = 8 };

typedef enum plan_target { PLAN_OPENMP, PLAN_CUDA } plan_target;

// What all the plans of one compilation share.
typedef struct plan_context {
  arena *arena;
  struct isl_ctx *isl;
  plan_target target;
  const model_gpu *gpu;
  model_machine machine;
  bool is_exact;         // floating-point reductions keep their order
  bool has_steady_votes; // the time of a vote must not depend on the data
} plan_context;

// A buffer that the items of a stage all update with one associative operation.
typedef struct plan_shared {
  plan_var *buffer;
  plan_op op;
  const plan_expr *element; // the one that a reduction updates; NULL for a vote
} plan_shared;

// Items that may run in any order, or at once. A stage with no axes is sequential code.
struct plan_stage {
  uint32_t axes;
  VEC(plan_shared) shared;
  bool is_repeated; // inside a sequential loop, where errors of rounding compound
  uint32_t last_line;
  // A stage that has been fused into this one, whose items read a neighbourhood of what it writes.
  plan_stmt *feeder;
};

typedef struct plan {
  const char *name;
  const char *file, *function; // where it came from, for comments
  uint32_t line, last_line;
  plan_vars inputs;         // the parameters and buffers that a call passes
  plan_vars temporaries;    // the other buffers
  const plan_expr *applies; // a test of the parameters, or NULL
  plan_block inspection;    // fills the cells of `probes`, which extents may mention
  plan_vars probes;
  plan_block body;     // PLAN_STAGE, inside PLAN_FOR and PLAN_IF of parameters and iterators
  plan_block original; // what the job replaces, for the cost model
} plan;

// The parts of a PLAN_STAGE.
plan_stmt *plan_axis(const plan_stmt *stage, uint32_t index);
plan_block plan_item(const plan_stmt *stage);
// A copy with other statements for each item.
plan_stmt *plan_with_item(arena *a, const plan_stmt *stage, plan_block item);
bool plan_is_axis(const plan_stmt *stage, const plan_var *var);
const plan_shared *plan_shared_of(const plan_stmt *stage, const plan_var *buffer);
// Whether a run-time test must show that the two do not overlap.
bool plan_may_clash(const plan_var *one, const plan_var *other);

// The stage's algorithmic species: how its items read and write each buffer.
const char *plan_species(plan_context *c, const plan_stmt *stage);

// Joins neighbouring stages whose items depend only on each other's, at any depth of the block.
plan_block plan_fuse_threads(plan_context *c, plan_block block);
// Joins a stage to the one before it, if it reads only a neighbourhood of what that one writes.
plan_block plan_fuse_blocks(plan_context *c, plan_block block);
// Keeps in locals the elements that the inner loops of a stage accumulate into.
plan_stmt *plan_promote(plan_context *c, const plan_stmt *stage);
