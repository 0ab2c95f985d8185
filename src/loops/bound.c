// Bounds of integer expressions over loops, and what must hold of the parameters for them.
#include <math.h>

#include "base/bits.h"
#include "loops/region.h"
#include "plan/cost.h"

plan_space loops_shadow(plan_context *c, plan_space space, const plan_place *place) {
  for (; place; place = place->outer)
    if (place->loop && place->loop->var) space = plan_space_without(c, space, place->loop->var);
  return space;
}

bool loops_is_plain(arena *a, const plan_place *place) {
  plan_space space = {0};
  for (; place; place = place->outer) {
    if (place->test ? !plan_space_add_test(a, &space, place->test) : !place->loop->var)
      return false;
    if (place->loop) space = plan_space_in_loop(a, space, place->loop);
  }
  return plan_space_is_affine(space);
}

static plan_affine opposite(arena *a, plan_affine sum) {
  return plan_affine_add(a, (plan_affine){.constant = -1}, -1, sum);
}

static bool is_likely(arena *a, plan_affine sum) {
  return plan_typical(plan_affine_expr(a, sum)) >= 0;
}

loops_truth loops_require(loops_region *r, plan_affine sum, const plan_place *place,
                          plan_space *needs) {
  plan_context *c = r->context;
  arena *a = c->arena;
  if (!plan_is_affine(sum)) {
    const plan_expr *least = loops_extreme(r, plan_affine_expr(a, sum), place, -1, true, needs);
    return least ? loops_require(r, plan_affine_of(a, least), place, needs) : LOOPS_NEVER;
  }
  plan_space here = plan_space_at(a, place), known = plan_space_join(a, r->assumed, *needs);
  if (plan_space_implies(c, plan_space_join(a, here, known), sum)) return LOOPS_SURELY;
  // It fails somewhere only if all of these hold, so it is enough that one does not.
  plan_affine failure = opposite(a, sum);
  plan_space ways = loops_shadow(c, plan_space_join(a, here, (plan_space){&failure, 1, 1}), place);
  ways = plan_space_gist(c, ways, plan_space_join(a, loops_shadow(c, here, place), known));
  const plan_affine *best = NULL;
  VEC_EACH (way, &ways)
    if (way->terms.count && (!best || is_likely(a, opposite(a, *way)))) best = way;
  if (!best) return LOOPS_NEVER;
  *needs = plan_space_with(a, *needs, opposite(a, *best));
  return is_likely(a, opposite(a, *best)) ? LOOPS_LIKELY : LOOPS_MAYBE;
}

void loops_assume(loops_region *r, plan_space needs) {
  plan_context *c = r->context;
  r->assumed = plan_space_join(c->arena, r->assumed, plan_space_gist(c, needs, r->assumed));
}

// Replaces the counter of `loop` by its ends; without a loop, what is loaded by its limits.
typedef struct pusher {
  loops_region *region;
  const plan_stmt *loop;
  const plan_place *place;
  bool may_widen, ends[2];
  plan_space *needs;
} pusher;

static const plan_expr *push(pusher *p, const plan_expr *e, int sign);

static bool is_loaded(const plan_expr *e) {
  return plan_mentions_role(e, PLAN_BUFFER) || plan_mentions_role(e, PLAN_LOCAL) ||
         plan_mentions_role(e, PLAN_TABLE) || plan_may_trap(e);
}

static bool is_not_negative(pusher *p, const plan_expr *e) {
  return e->type->class == PLAN_UNSIGNED ||
         loops_require(p->region, plan_affine_of(p->region->context->arena, e), p->place,
                       p->needs) >= LOOPS_LIKELY;
}

// The greatest value of something that is never negative, from its form alone; or NULL.
static const plan_expr *ceiling_of(pusher *p, const plan_expr *e) {
  arena *a = p->region->context->arena;
  const plan_expr *right = e->count == 2 ? e->args[1] : NULL;
  if (e->op == PLAN_AND && right->op == PLAN_INTEGER && right->integer >= 0)
    return plan_number(a, right->integer);
  if (e->op == PLAN_MOD && plan_is_fixed(right) && is_not_negative(p, e->args[0]) &&
      is_not_negative(p, right))
    return plan_plus(a, right, -1);
  if (e->op == PLAN_NOT || (e->op >= PLAN_LT && e->op <= PLAN_NE) || e->type == &plan_bool)
    return plan_number(a, 1);
  if (e->type->class == PLAN_UNSIGNED && e->type->bytes < 4)
    return plan_number(a, (int64_t)low_mask(8 * e->type->bytes));
  bool is_widened = e->op == PLAN_CAST && plan_is_integer(e->args[0]->type) &&
                    e->args[0]->type->bytes <= e->type->bytes;
  const plan_expr *inner = is_widened ? ceiling_of(p, e->args[0]) : NULL;
  return inner && (inner->op == PLAN_INTEGER || e->args[0]->type->bytes < e->type->bytes) ? inner
                                                                                          : NULL;
}

static const plan_expr *push_pair(pusher *p, const plan_expr *e, int sign) {
  arena *a = p->region->context->arena;
  const plan_expr *const *pair = e->args + (e->op == PLAN_SELECT);
  const plan_expr *one = push(p, pair[0], sign), *other = push(p, pair[1], sign);
  plan_op op = e->op != PLAN_SELECT ? e->op : sign > 0 ? PLAN_MAX : PLAN_MIN;
  bool is_either = p->may_widen && op == (sign > 0 ? PLAN_MIN : PLAN_MAX);
  if (!one || !other) return !is_either ? NULL : one ? one : other;
  plan_affine gap = plan_difference(a, one, other);
  if (!gap.terms.count) return (gap.constant < 0) == (op == PLAN_MIN) ? one : other;
  return plan_binary(a, op, one, other);
}

static const plan_expr *push_atom(pusher *p, const plan_expr *e, int sign) {
  arena *a = p->region->context->arena;
  if (p->loop ? !plan_mentions(e, p->loop->var) : !is_loaded(e)) return e;
  if (e->op == PLAN_REF && p->loop && e->var == p->loop->var) {
    p->ends[sign > 0] = true;
    return sign > 0 ? plan_plus(a, p->loop->upper, -1) : p->loop->lower;
  }
  if (e->op == PLAN_MIN || e->op == PLAN_MAX || (e->op == PLAN_SELECT && p->may_widen))
    return push_pair(p, e, sign);
  bool is_scaling = e->op == PLAN_MUL || e->op == PLAN_FLOOR || e->op == PLAN_SHR ||
                    (e->op == PLAN_DIV && !plan_may_trap(e));
  for (int side = 0; is_scaling && side < 1 + (e->op == PLAN_MUL); side++) {
    if (!plan_is_fixed(e->args[!side]) || !is_not_negative(p, e->args[!side])) continue;
    const plan_expr *moved = push(p, e->args[side], sign);
    if (moved && e->op == PLAN_MUL && plan_is_number(moved, 0)) return moved;
    if (moved && e->op == PLAN_MUL) moved = plan_cast(a, &plan_long, moved);
    return moved ? plan_binary(a, e->op, moved, e->args[!side]) : NULL;
  }
  const plan_expr *ceiling = p->may_widen ? ceiling_of(p, e) : NULL;
  return ceiling && sign < 0 ? plan_number(a, 0) : ceiling;
}

static const plan_expr *push(pusher *p, const plan_expr *e, int sign) {
  arena *a = p->region->context->arena;
  plan_affine sum = plan_affine_of(a, e), result = {.constant = sum.constant};
  VEC_EACH (term, &sum.terms) {
    const plan_expr *end = push_atom(p, term->atom, term->factor > 0 ? sign : -sign);
    if (!end) return NULL;
    result = plan_affine_add(a, result, term->factor, plan_affine_of(a, end));
  }
  return plan_affine_expr(a, result);
}

const plan_expr *loops_extreme(loops_region *r, const plan_expr *e, const plan_place *place,
                               int sign, bool may_widen, plan_space *needs) {
  pusher loads = {r, NULL, place, may_widen, .needs = needs};
  e = push(&loads, e, sign);
  for (const plan_place *at = place; e && at; at = at->outer) {
    if (!at->loop || !at->loop->var) continue;
    pusher p = {r, at->loop, place, may_widen, .needs = needs};
    e = push(&p, e, sign);
    if (p.ends[0] && p.ends[1] && !may_widen) return NULL;
    if (e) e = push(&loads, e, sign);
  }
  return e;
}
