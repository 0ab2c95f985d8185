// Looking through trees, and copying them with changes.
#pragma once

#include "plan/tree.h"

// What surrounds a use, from the inside out: loops, and tests that came out a certain way.
typedef struct plan_place {
  const struct plan_place *outer;
  const plan_stmt *loop;
  const plan_expr *test; // which is true here
} plan_place;

typedef struct plan_use {
  const plan_expr *ref;
  const plan_expr *whole; // `ref`, or the field of it that is meant
  const plan_stmt *stmt;
  const plan_place *place;
  bool is_write;
} plan_use;
typedef VEC(plan_use) plan_uses;

// Every mention of a variable, in the order of execution.
plan_uses plan_uses_in(arena *a, plan_block block);
plan_uses plan_uses_of(arena *a, const plan_expr *e);

bool plan_mentions(const plan_expr *e, const plan_var *var);
bool plan_mentions_role(const plan_expr *e, plan_role role);
bool plan_block_mentions(plan_block block, const plan_var *var);
bool plan_block_writes(plan_block block, const plan_var *var);
// Whether the block assigns to something that `e` reads.
bool plan_block_changes(plan_block block, const plan_expr *e);
bool plan_block_has(plan_block block, plan_kind kind);
// Whether the block may leave the loop that it is the body of, in that way.
bool plan_block_jumps(plan_block block, plan_kind kind);
// Whether it reads nothing but parameters and cannot fail, so that it can be computed anywhere.
bool plan_is_fixed(const plan_expr *e);
// Whether computing it may stop the program, as a division by zero does.
bool plan_may_trap(const plan_expr *e);
uint32_t plan_size(const plan_expr *e);

// Returns what replaces `e`, or NULL to look at its operands.
typedef const plan_expr *plan_mapper(void *context, const plan_expr *e);
const plan_expr *plan_map(arena *a, const plan_expr *e, plan_mapper *mapper, void *context);
// A copy of all the statements.
plan_block plan_map_block(arena *a, plan_block block, plan_mapper *mapper, void *context);

typedef struct plan_swap {
  const plan_expr *from, *to;
} plan_swap;
typedef VEC(plan_swap) plan_swaps;

// These make all the replacements at once, and tidy the subscripts that change.
const plan_expr *plan_replace(arena *a, const plan_expr *e, plan_swaps swaps);
plan_block plan_replace_block(arena *a, plan_block block, plan_swaps swaps);
plan_swaps plan_one_swap(arena *a, const plan_expr *from, const plan_expr *to);

// `target = target OP operand`, in any of its spellings, where the operand is not the target and
// the operation is associative but for rounding.
typedef struct plan_update {
  plan_op op; // PLAN_ADD, MUL, MIN, MAX, AND, OR or XOR
  const plan_expr *operand;
} plan_update;
bool plan_update_of(arena *a, const plan_stmt *stmt, plan_update *update);
const plan_expr *plan_identity(arena *a, plan_op op, const plan_type *type);
