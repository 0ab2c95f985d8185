// Integer expressions as sums of multiples of atoms. An atom is any expression that is not itself
// such a sum: a variable, but also `n * m` or `a[i]`. Signed arithmetic is taken not to overflow.
#pragma once

#include "plan/tree.h"

typedef struct plan_term {
  const plan_expr *atom;
  int64_t factor; // never 0
} plan_term;

typedef struct plan_affine {
  VEC(plan_term) terms;
  int64_t constant;
} plan_affine;

plan_affine plan_affine_of(arena *a, const plan_expr *e);
const plan_expr *plan_affine_expr(arena *a, plan_affine sum);
// left + factor * right
plan_affine plan_affine_add(arena *a, plan_affine left, int64_t factor, plan_affine right);
plan_affine plan_difference(arena *a, const plan_expr *left, const plan_expr *right);
int64_t plan_factor_of(plan_affine sum, const plan_var *var);
// Whether the variable is in no atom but itself.
bool plan_is_linear_in(plan_affine sum, const plan_var *var);
bool plan_affine_mentions(plan_affine sum, const plan_var *var);
// Whether every atom is an iterator or is fixed.
bool plan_is_affine(plan_affine sum);
bool plan_same_value(arena *a, const plan_expr *left, const plan_expr *right);

// These give an int or a long with like terms gathered.
const plan_expr *plan_tidy(arena *a, const plan_expr *e);
const plan_expr *plan_plus(arena *a, const plan_expr *e, int64_t constant);
const plan_expr *plan_sum(arena *a, const plan_expr *left, const plan_expr *right);
const plan_expr *plan_minus(arena *a, const plan_expr *left, const plan_expr *right);

// What a subscript is away from the edges at which it is clamped.
const plan_expr *plan_unclamped(arena *a, const plan_expr *e);
// An element's distance from the start of its array, in elements, as a long.
const plan_expr *plan_offset(arena *a, const plan_var *var, const plan_expr *const *subscripts);
// How far a reference moves, in elements, when the variable goes up by one; PLAN_FAR if that is
// not a small constant.
enum { PLAN_FAR = 1 << 20 };
int64_t plan_stride(arena *a, const plan_expr *ref, const plan_var *var);
