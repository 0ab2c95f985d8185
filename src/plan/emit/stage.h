// What the emitters of stages share.
#pragma once

#include "plan/emit/emit.h"
#include "plan/emit/skeleton.h"
#include "plan/shape.h"

// A function that is being printed for a stage, with its parameters in scope.
typedef struct plan_frame {
  plan_emitter *emitter;
  plan_printer printer;
  const plan_stmt *stage;
  const char *name, *comment;
  plan_vars inputs;
  const char *parameters, *arguments; // the second in its own scope
  const char *passed;                 // the arguments in the caller's
} plan_frame;

// Each of these defines the stage's functions, and returns the statement that runs it.
const char *plan_emit_openmp(plan_frame *f);
const char *plan_emit_cuda(plan_frame *f);
const char *plan_emit_product(plan_frame *f, const plan_product *product);
const char *plan_emit_tile(plan_frame *f, const plan_tile *tile);

// The loops of a kernel whose threads take `width` items each, and how many threads that needs.
typedef struct plan_packs {
  uint32_t width;
  const char *loops, *groups;
} plan_packs;
bool plan_emit_packs(plan_frame *f, const plan_stmt *stage, plan_block item, plan_packs *packs);

void plan_define(plan_frame *f, const char *code);
// Takes a name made of the variable's own and a suffix.
const char *plan_derived_name(plan_printer *p, const plan_var *var, const char *suffix);
// A variable that a skeleton declares.
const plan_expr *plan_verbatim(arena *a, const char *name, const plan_type *type);
// The length of an axis' range over the stage, in the caller's scope.
const char *plan_extent_text(plan_frame *f, const plan_stmt *stage, uint32_t axis);
const char *plan_test_text(plan_printer *p, const plan_expr *test);
// The items with each reduction going into a new local, which `totals` gets, or NULL for a vote.
plan_block plan_with_totals(arena *a, const plan_stmt *stage, plan_vars *totals);
