#include "plan/space.h"

#include <isl/mat.h>
#include <isl/set.h>
#include <isl/space.h>
#include <isl/val.h>
#include <stdlib.h>

static const plan_affine zero;

plan_space plan_space_join(arena *a, plan_space space, plan_space more) {
  plan_space both = {0};
  VEC_EACH (sum, &space) VEC_PUSH(a, &both, *sum);
  VEC_EACH (sum, &more) VEC_PUSH(a, &both, *sum);
  return both;
}

plan_space plan_space_with(arena *a, plan_space space, plan_affine sum) {
  VEC_EACH (term, &sum.terms) {
    const plan_expr *atom = term->atom;
    bool splits = atom->op == (term->factor > 0 ? PLAN_MIN : PLAN_MAX);
    if (!splits && !(atom->op == PLAN_FLOOR && llabs(term->factor) == 1)) continue;
    plan_affine rest = plan_affine_add(a, sum, -term->factor, plan_affine_of(a, atom));
    plan_affine first = plan_affine_of(a, atom->args[0]), second = plan_affine_of(a, atom->args[1]);
    if (splits) {
      space = plan_space_with(a, space, plan_affine_add(a, rest, term->factor, first));
      return plan_space_with(a, space, plan_affine_add(a, rest, term->factor, second));
    }
    rest = plan_affine_add(a, plan_affine_add(a, zero, second.constant, rest), term->factor, first);
    if (term->factor < 0) rest.constant += second.constant - 1;
    return plan_space_with(a, space, rest);
  }
  return plan_space_join(a, space, (plan_space){&sum, 1, 1});
}

// Adds: left >= right + gap.
static plan_space with_order(arena *a, plan_space space, const plan_expr *left,
                             const plan_expr *right, int gap) {
  plan_affine sum = plan_difference(a, left, right);
  sum.constant -= gap;
  return plan_space_with(a, space, sum);
}

plan_space plan_space_in_loop(arena *a, plan_space space, const plan_stmt *loop) {
  const plan_expr *var = plan_ref(a, loop->var);
  return with_order(a, with_order(a, space, var, loop->lower, 0), loop->upper, var, 1);
}

bool plan_space_add_test(arena *a, plan_space *space, const plan_expr *test) {
  if (test->op == PLAN_BOTH) {
    bool is_whole = plan_space_add_test(a, space, test->args[0]);
    return plan_space_add_test(a, space, test->args[1]) && is_whole;
  }
  if (test->op < PLAN_LT || test->op > PLAN_EQ || test->args[0]->type->class != PLAN_SIGNED)
    return false;
  if (test->op != PLAN_LT && test->op != PLAN_LE)
    *space = with_order(a, *space, test->args[0], test->args[1], test->op == PLAN_GT);
  if (test->op != PLAN_GT && test->op != PLAN_GE)
    *space = with_order(a, *space, test->args[1], test->args[0], test->op == PLAN_LT);
  return true;
}

plan_space plan_space_at(arena *a, const plan_place *place) {
  plan_space all = {0}, space = {0};
  for (; place; place = place->outer) {
    if (place->test) plan_space_add_test(a, &all, place->test);
    if (place->loop && place->loop->kind == PLAN_FOR) all = plan_space_in_loop(a, all, place->loop);
  }
  VEC_EACH (sum, &all)
    if (plan_is_affine(*sum)) VEC_PUSH(a, &space, *sum);
  return space;
}

plan_space plan_space_of_axes(arena *a, const plan_stmt *stage) {
  plan_space space = {0};
  for (uint32_t i = 0; i < stage->stage->axes; i++)
    space = plan_space_in_loop(a, space, plan_axis(stage, i));
  return space;
}

bool plan_space_is_affine(plan_space space) {
  VEC_EACH (sum, &space)
    if (!plan_is_affine(*sum)) return false;
  return true;
}

static uint32_t dimension_of(arena *a, plan_exprs *atoms, const plan_expr *atom) {
  for (uint32_t i = 0; i < atoms->count; i++)
    if (plan_equal(atoms->items[i], atom)) return i;
  VEC_PUSH(a, atoms, atom);
  return atoms->count - 1;
}

static isl_basic_set *set_of(plan_context *c, plan_space space, plan_exprs *atoms) {
  VEC_EACH (sum, &space)
    VEC_EACH (term, &sum->terms) dimension_of(c->arena, atoms, term->atom);
  int columns = (int)atoms->count + 1;
  isl_mat *rows = isl_mat_add_zero_rows(isl_mat_alloc(c->isl, 0, columns), space.count);
  for (int row = 0; row < (int)space.count; row++) {
    const plan_affine *sum = &space.items[row];
    rows =
        isl_mat_set_element_val(rows, row, columns - 1, isl_val_int_from_si(c->isl, sum->constant));
    VEC_EACH (term, &sum->terms)
      rows = isl_mat_set_element_val(rows, row, (int)dimension_of(c->arena, atoms, term->atom),
                                     isl_val_int_from_si(c->isl, term->factor));
  }
  return isl_basic_set_from_constraint_matrices(
      isl_space_set_alloc(c->isl, 0, atoms->count), isl_mat_alloc(c->isl, 0, columns), rows,
      isl_dim_set, isl_dim_div, isl_dim_param, isl_dim_cst);
}

bool plan_space_is_empty(plan_context *c, plan_space space) {
  isl_basic_set *set = set_of(c, space, &(plan_exprs){0});
  bool is_empty = isl_basic_set_is_empty(set) == isl_bool_true;
  isl_basic_set_free(set);
  return is_empty;
}

bool plan_space_implies(plan_context *c, plan_space space, plan_affine sum) {
  if (!sum.terms.count && sum.constant >= 0) return true;
  plan_affine opposite = plan_affine_add(c->arena, (plan_affine){.constant = -1}, -1, sum);
  return plan_space_is_empty(c, plan_space_join(c->arena, space, (plan_space){&opposite, 1, 1}));
}

bool plan_may_meet(plan_context *c, plan_space known, const plan_expr *element,
                   const plan_use *use) {
  arena *a = c->arena;
  plan_space space = plan_space_join(a, known, plan_space_at(a, use->place));
  for (uint32_t d = 0; d < element->count; d++) {
    plan_affine gap = plan_difference(a, element->args[d], use->ref->args[d]);
    if (!plan_is_affine(gap)) continue;
    space = plan_space_with(a, plan_space_with(a, space, gap), plan_affine_add(a, zero, -1, gap));
  }
  return !plan_space_is_empty(c, space);
}

plan_space plan_space_gist(plan_context *c, plan_space space, plan_space known) {
  plan_space kept = {0};
  for (uint32_t i = 0; i < space.count; i++) {
    plan_space later = {space.items + i + 1, space.count - i - 1, 0};
    plan_space others = plan_space_join(c->arena, plan_space_join(c->arena, known, kept), later);
    if (!plan_space_implies(c, others, space.items[i])) VEC_PUSH(c->arena, &kept, space.items[i]);
  }
  return kept;
}

const plan_expr *plan_space_outermost(plan_context *c, plan_space known, plan_op op,
                                      const plan_expr *one, const plan_expr *other) {
  arena *a = c->arena;
  if (!one) return other;
  for (const plan_expr *e = one; e->op == op; e = e->args[0])
    if (plan_equal(e->args[0], other) || plan_equal(e->args[1], other)) return one;
  for (int side = 0; side < 2; side++)
    if (plan_space_implies(c, known, plan_difference(a, side ? one : other, side ? other : one)))
      return side == (op == PLAN_MIN) ? other : one;
  return plan_binary(a, op, one, other);
}

plan_space plan_space_side(arena *a, plan_space space, const plan_var *var, int sign) {
  plan_space side = {0};
  VEC_EACH (sum, &space)
    if (sign * plan_factor_of(*sum, var) > 0 && plan_is_linear_in(*sum, var))
      VEC_PUSH(a, &side, *sum);
  return side;
}

// Pairing the bounds, unlike isl's projection, keeps both of them for every other variable even
// where the space is empty or flat, and loops need both.
plan_space plan_space_without(plan_context *c, plan_space space, const plan_var *var) {
  arena *a = c->arena;
  plan_space rest = {0}, made = {0};
  VEC_EACH (sum, &space)
    if (!plan_affine_mentions(*sum, var)) VEC_PUSH(a, &rest, *sum);
  plan_space below = plan_space_side(a, space, var, 1), above = plan_space_side(a, space, var, -1);
  VEC_EACH (lower, &below)
    VEC_EACH (upper, &above) {
      plan_affine sum = plan_affine_add(a, zero, -plan_factor_of(*upper, var), *lower);
      sum = plan_affine_add(a, sum, plan_factor_of(*lower, var), *upper);
      if (sum.terms.count || sum.constant < 0) VEC_PUSH(a, &made, sum);
    }
  plan_space all = plan_space_join(a, made, rest);
  return all.count > 16 && !plan_space_is_empty(c, all) ? plan_space_gist(c, all, (plan_space){0})
                                                        : all;
}

const plan_expr *plan_space_bound(arena *a, plan_space side, const plan_var *var) {
  const plan_expr *bound = NULL;
  VEC_EACH (sum, &side) {
    int64_t factor = plan_factor_of(*sum, var), divisor = llabs(factor);
    plan_affine rest =
        plan_affine_add(a, *sum, -factor, plan_affine_of(a, plan_ref(a, (plan_var *)var)));
    if (factor > 0) rest = plan_affine_add(a, zero, -1, rest);
    rest.constant += factor > 0 ? divisor - 1 : divisor;
    const plan_expr *one = plan_affine_expr(a, rest);
    if (divisor > 1) one = plan_binary(a, PLAN_FLOOR, one, plan_number(a, divisor));
    bound = bound ? plan_binary(a, factor > 0 ? PLAN_MAX : PLAN_MIN, bound, one) : one;
  }
  return bound;
}

// Iterators go on the left.
static const plan_expr *comparison(arena *a, plan_affine sum, bool is_equality) {
  const plan_term *lead = sum.terms.items;
  VEC_EACH (term, &sum.terms)
    if (plan_mentions_role(term->atom, PLAN_ITERATOR) &&
        !plan_mentions_role(lead->atom, PLAN_ITERATOR))
      lead = term;
  if (!lead) return plan_number(a, sum.constant >= 0);
  bool is_upper = lead->factor < 0;
  if (is_upper) sum = plan_affine_add(a, zero, -1, sum);
  plan_affine left = plan_affine_add(a, zero, llabs(lead->factor), plan_affine_of(a, lead->atom));
  plan_affine right = plan_affine_add(a, left, -1, sum);
  bool is_strict = !is_equality && (is_upper ? right.constant < 0 : right.constant > 0);
  if (is_strict) right.constant += is_upper ? 1 : -1;
  plan_op op = is_equality ? PLAN_EQ
               : is_upper  ? (is_strict ? PLAN_LT : PLAN_LE)
                           : (is_strict ? PLAN_GT : PLAN_GE);
  return plan_binary(a, op, plan_affine_expr(a, left), plan_affine_expr(a, right));
}

const plan_expr *plan_space_test(arena *a, plan_space space) {
  const plan_expr *test = NULL;
  VEC_EACH (sum, &space) {
    const plan_affine *opposite = NULL;
    VEC_EACH (other, &space) {
      plan_affine total = plan_affine_add(a, *sum, 1, *other);
      if (sum->terms.count && !total.terms.count && !total.constant) opposite = other;
    }
    if (!opposite || opposite > sum) test = plan_both(a, test, comparison(a, *sum, opposite));
  }
  return test;
}

static const plan_expr *pruned_bound(plan_context *c, plan_space space, const plan_var *var,
                                     int sign, plan_space known) {
  plan_space side = plan_space_side(c->arena, space, var, sign);
  plan_space needed = plan_space_gist(c, side, known);
  return plan_space_bound(c->arena, needed.count ? needed : side, var);
}

plan_range plan_space_range(plan_context *c, plan_space space, const plan_var *var,
                            plan_vars free) {
  VEC_EACH (other, &free)
    if (*other != var) space = plan_space_without(c, space, *other);
  return (plan_range){pruned_bound(c, space, var, 1, (plan_space){0}),
                      pruned_bound(c, space, var, -1, (plan_space){0})};
}

plan_range plan_box(plan_context *c, const plan_stmt *stage, uint32_t axis) {
  const plan_stmt *loop = plan_axis(stage, axis);
  plan_space space = plan_space_in_loop(c->arena, (plan_space){0}, loop);
  bool is_plain = true;
  for (uint32_t i = axis; i--;) {
    const plan_stmt *outer = plan_axis(stage, i);
    is_plain &= !plan_mentions(loop->lower, outer->var) && !plan_mentions(loop->upper, outer->var);
    space = plan_space_without(c, plan_space_in_loop(c->arena, space, outer), outer->var);
  }
  return is_plain ? (plan_range){loop->lower, loop->upper}
                  : plan_space_range(c, space, loop->var, (plan_vars){0});
}

plan_stmt *plan_with_innermost(plan_context *c, const plan_stmt *stage, uint32_t axis) {
  arena *a = c->arena;
  plan_stmt *moved = plan_with_item(a, stage, plan_item(stage));
  uint32_t last = stage->stage->axes - 1;
  if (axis == last) return moved;
  // Each of the loops that now stand outside keeps its own constraints, and gains the shadow of
  // those that mention the one that moves.
  const plan_stmt *moving = plan_axis(stage, axis);
  plan_space space = plan_space_in_loop(a, (plan_space){0}, moving), known = {0};
  for (uint32_t i = axis; i < last; i++) {
    const plan_stmt *from = plan_axis(stage, i + 1);
    plan_stmt *to = plan_axis(moved, i);
    space = plan_space_in_loop(a, space, from);
    plan_space shadow = plan_space_without(c, space, moving->var);
    to->var = from->var;
    to->lower = pruned_bound(c, shadow, to->var, 1, known);
    to->upper = pruned_bound(c, shadow, to->var, -1, known);
    known = plan_space_in_loop(a, known, to);
  }
  plan_stmt *to = plan_axis(moved, last);
  to->var = moving->var;
  to->lower = pruned_bound(c, space, to->var, 1, known);
  to->upper = pruned_bound(c, space, to->var, -1, known);
  return moved;
}

const plan_expr *plan_extreme(arena *a, plan_affine sum, const plan_place *place, int sign) {
  for (; place; place = place->outer) {
    const plan_stmt *loop = place->loop;
    if (!loop || loop->kind != PLAN_FOR || !plan_affine_mentions(sum, loop->var)) continue;
    if (!plan_is_linear_in(sum, loop->var)) return NULL;
    int64_t factor = plan_factor_of(sum, loop->var);
    const plan_expr *end = factor * sign < 0 ? loop->lower : plan_plus(a, loop->upper, -1);
    sum = plan_affine_add(a, sum, factor, plan_difference(a, end, plan_ref(a, loop->var)));
  }
  const plan_expr *e = plan_affine_expr(a, sum);
  return plan_mentions_role(e, PLAN_BUFFER) || plan_mentions_role(e, PLAN_LOCAL) ? NULL : e;
}
