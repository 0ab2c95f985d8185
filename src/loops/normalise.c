// Substitutes the locals that only name an index, turns clamps into minima and maxima, and does
// unsigned index arithmetic in signed numbers where it cannot wrap round.
#include "base/bits.h"
#include "loops/region.h"
#include "plan/cost.h"

enum { MOST_INDEX_SIZE = 60 };

typedef struct normaliser {
  loops_region *region;
  arena *arena;
  const plan_place *place;
  plan_swaps known; // the values of locals
} normaliser;

static bool is_index(const plan_expr *e) {
  return plan_is_integer(e->type) && !plan_mentions_role(e, PLAN_BUFFER) &&
         !plan_mentions_role(e, PLAN_TABLE) && !plan_may_trap(e) && plan_size(e) <= MOST_INDEX_SIZE;
}

static bool can_assume_between(normaliser *n, const plan_expr *low, const plan_expr *e,
                               const plan_expr *high) {
  plan_space needs = {0};
  if (loops_require(n->region, plan_difference(n->arena, e, low), n->place, &needs) <
          LOOPS_LIKELY ||
      (high && loops_require(n->region, plan_difference(n->arena, high, e), n->place, &needs) <
                   LOOPS_LIKELY))
    return false;
  loops_assume(n->region, needs);
  return true;
}

static const plan_expr *as_long(normaliser *n, const plan_expr *e);

// A signed number with the same low bits as `e`, in as many as `e` has.
static const plan_expr *congruent(normaliser *n, const plan_expr *e) {
  arena *a = n->arena;
  if (e->op == PLAN_INTEGER)
    return plan_integer(a, &plan_long, sign_extend(e->integer, 8 * e->type->bytes));
  if (e->type->class == PLAN_UNSIGNED &&
      (e->op == PLAN_ADD || e->op == PLAN_SUB || e->op == PLAN_MUL))
    return plan_binary(a, e->op, congruent(n, e->args[0]), congruent(n, e->args[1]));
  if (e->op != PLAN_CAST || !plan_is_integer(e->args[0]->type)) return plan_cast(a, &plan_long, e);
  return e->args[0]->type->bytes >= e->type->bytes ? congruent(n, e->args[0])
                                                   : as_long(n, e->args[0]);
}

// The same value as `(long)e`, with fewer conversions inside it.
static const plan_expr *as_long(normaliser *n, const plan_expr *e) {
  arena *a = n->arena;
  const plan_expr *plain = plan_cast(a, &plan_long, e);
  if (e->type->bytes < 4 || e->op == PLAN_INTEGER || e->op == PLAN_REF) return plain;
  bool is_signed = e->type->class == PLAN_SIGNED;
  if (is_signed && (e->op == PLAN_ADD || e->op == PLAN_SUB || e->op == PLAN_MUL)) {
    const plan_expr *left = as_long(n, e->args[0]), *right = as_long(n, e->args[1]);
    bool is_same = plan_equal(left, plan_cast(a, &plan_long, e->args[0])) &&
                   plan_equal(right, plan_cast(a, &plan_long, e->args[1]));
    return is_same ? plain : plan_binary(a, e->op, left, right);
  }
  if (e->type->bytes == 4 && (!is_index(e) || plan_mentions_role(e, PLAN_LOCAL))) return plain;
  const plan_expr *wide = congruent(n, e);
  if (e->type->bytes == 8 || plan_equal(wide, plain)) return wide;
  return can_assume_between(n, plan_number(a, is_signed ? INT32_MIN : 0), wide,
                            plan_number(a, is_signed ? INT32_MAX : UINT32_MAX))
             ? wide
             : plain;
}

static const plan_expr *subscript(normaliser *n, const plan_expr *e) {
  const plan_expr *wide = as_long(n, e);
  return plan_tidy(n->arena, plan_equal(wide, plan_cast(n->arena, &plan_long, e)) ? e : wide);
}

// PLAN_MIN or PLAN_MAX if `test ? yes : no` is one; otherwise PLAN_SELECT.
static plan_op extreme_of(arena *a, const plan_expr *test, const plan_expr *yes,
                          const plan_expr *no) {
  plan_space space = {0};
  if (yes->type->class != PLAN_SIGNED || test->op < PLAN_LT || test->op > PLAN_LE ||
      !plan_space_add_test(a, &space, test))
    return PLAN_SELECT;
  bool is_less = test->op == PLAN_LT || test->op == PLAN_LE;
  plan_affine margin = plan_difference(a, test->args[is_less], test->args[!is_less]);
  margin.constant -= test->op == PLAN_LT || test->op == PLAN_GT;
  for (int sign = -1; sign <= 1; sign += 2) {
    plan_affine rest = plan_affine_add(a, margin, -sign, plan_difference(a, yes, no));
    if (!rest.terms.count && (rest.constant == 0 || rest.constant == -1))
      return sign > 0 ? PLAN_MAX : PLAN_MIN;
  }
  return PLAN_SELECT;
}

static const plan_expr *choice(normaliser *n, const plan_expr *e) {
  arena *a = n->arena;
  const plan_expr *test = e->args[0], *yes = e->args[1], *no = e->args[2];
  if (!is_index(e)) return e;
  plan_op op = extreme_of(a, test, yes, no);
  if (op != PLAN_SELECT) return plan_binary(a, op, yes, no);
  // x < low ? low : min(x, high)
  for (int side = 0; side < 2 && (no->op == PLAN_MIN || no->op == PLAN_MAX); side++) {
    const plan_expr *x = no->args[side], *limit = no->args[!side];
    op = extreme_of(a, test, yes, x);
    if (op != PLAN_SELECT && op != no->op &&
        can_assume_between(n, op == PLAN_MAX ? yes : limit, op == PLAN_MAX ? limit : yes, NULL))
      return plan_binary(a, no->op, plan_binary(a, op, x, yes), limit);
  }
  return e;
}

// At the edge of a loop `!=` is `<` or `>`, which keeps the space convex.
static const plan_expr *as_order(normaliser *n, const plan_expr *e) {
  arena *a = n->arena;
  for (int side = 0; side < 2 && e->op >= PLAN_EQ; side++) {
    plan_affine gap = plan_difference(a, e->args[side], e->args[!side]);
    if (!plan_is_affine(gap) ||
        !plan_space_implies(n->region->context, plan_space_at(a, n->place), gap))
      continue;
    const plan_expr *differs = plan_binary(a, side ? PLAN_LT : PLAN_GT, e->args[0], e->args[1]);
    return e->op == PLAN_NE ? differs : plan_negation(a, differs);
  }
  return e;
}

static const plan_expr *comparison(normaliser *n, const plan_expr *e) {
  arena *a = n->arena;
  if (!plan_is_integer(e->args[0]->type) || !is_index(e) || plan_mentions_role(e, PLAN_LOCAL) ||
      !plan_mentions_role(e, PLAN_ITERATOR))
    return e;
  if (e->args[0]->type->class != PLAN_UNSIGNED) return as_order(n, e);
  const plan_expr *sides[2];
  for (int side = 0; side < 2; side++) {
    sides[side] = plan_tidy(a, as_long(n, e->args[side]));
    if (!plan_is_affine(plan_affine_of(a, sides[side])) || plan_size(sides[side]) > 12 ||
        !can_assume_between(n, plan_number(a, 0), sides[side], NULL))
      return e;
  }
  return as_order(n, plan_binary(a, e->op, sides[0], sides[1]));
}

static const plan_expr *simplify(normaliser *n, const plan_expr *e) {
  arena *a = n->arena;
  if (!e) return NULL;
  VEC_EACH (swap, &n->known)
    if (e->op == PLAN_REF && swap->from->var == e->var) return swap->to;
  const plan_expr *args[e->count + 1];
  for (uint32_t i = 0; i < e->count; i++) {
    args[i] = simplify(n, e->args[i]);
    if (e->op == PLAN_REF) args[i] = subscript(n, args[i]);
  }
  if (e->op == PLAN_CAST) return plan_cast(a, e->type, args[0]);
  if (e->op == PLAN_NOT && args[0]->type == &plan_int && args[0]->op >= PLAN_LT &&
      args[0]->op <= PLAN_NE)
    return plan_negation(a, args[0]);
  if (e->op >= PLAN_MUL && e->op <= PLAN_SHL) return plan_binary(a, e->op, args[0], args[1]);
  e = plan_rebuild(a, e, e->count, args);
  if (e->op == PLAN_SELECT) return choice(n, e);
  return e->op >= PLAN_LT && e->op <= PLAN_NE ? comparison(n, e) : e;
}

// The value that a block of branches leaves in an integer local, if it does nothing else.
static const plan_expr *chosen(arena *a, plan_block block, const plan_expr *local) {
  if (block.count != 1) return block.count ? NULL : local;
  const plan_stmt *s = block.items[0];
  if (!s->value || !is_index(s->value) || s->kind == PLAN_WHILE) return NULL;
  if (s->kind == PLAN_ASSIGN) return plan_equal(s->target, local) ? s->value : NULL;
  const plan_expr *yes = chosen(a, s->body, local), *no = chosen(a, s->other, local);
  return yes && no ? plan_cast(a, local->type, plan_select(a, s->value, yes, no)) : NULL;
}

// The assignment that a branch amounts to: a clamp of an index, or a running minimum or maximum.
static plan_stmt *as_assignment(arena *a, plan_stmt *branch) {
  const plan_expr *target = branch->body.count == 1 ? branch->body.items[0]->target : NULL;
  if (!target || target->op != PLAN_REF || target->type->class == PLAN_RECORD) return branch;
  const plan_expr *value = target->var->role == PLAN_LOCAL && !target->count
                               ? chosen(a, plan_just(a, branch), target)
                               : NULL;
  plan_stmt *s = plan_assign(
      a, target,
      value ? value : plan_select(a, branch->value, branch->body.items[0]->value, target));
  s->line = branch->line;
  return value || (!branch->other.count && plan_update_of(a, s, &(plan_update){0})) ? s : branch;
}

// The test that an unsigned loop gets against a negative start.
static bool is_needless_guard(normaliser *n, const plan_stmt *s) {
  const plan_expr *test = s->value;
  if (test->op != PLAN_EITHER || test->args[0]->op != PLAN_GE || test->args[1]->op != PLAN_LT ||
      !s->body.count || s->body.items[0]->kind != PLAN_FOR ||
      test->args[0]->args[0]->type->class != PLAN_SIGNED ||
      !plan_same_value(n->arena, test->args[0]->args[0], s->body.items[0]->lower))
    return false;
  return can_assume_between(n, test->args[0]->args[1],
                            subscript(n, simplify(n, test->args[0]->args[0])), NULL);
}

static void forget(normaliser *n, plan_stmt *s) {
  plan_swaps kept = {0};
  VEC_EACH (swap, &n->known)
    if (!plan_block_writes(plan_just(n->arena, s), swap->from->var))
      VEC_PUSH(n->arena, &kept, *swap);
  n->known = kept;
}

static plan_block normalise_block(normaliser *n, plan_block block);

static plan_block inside(normaliser n, plan_block block, plan_place place) {
  place.outer = n.place;
  n.place = arena_copy(n.arena, &place, sizeof place);
  return normalise_block(&n, block);
}

static plan_block normalise_block(normaliser *n, plan_block block) {
  arena *a = n->arena;
  plan_block result = {0};
  VEC_EACH (item, &block) {
    plan_stmt *s = plan_new_stmt(a, **item);
    if (s->kind == PLAN_IF && is_needless_guard(n, s)) {
      plan_append(a, &result, normalise_block(n, s->body));
      continue;
    }
    if (s->kind == PLAN_IF) s = as_assignment(a, s);
    if (s->kind == PLAN_WHILE) forget(n, s);
    s->value = simplify(n, s->value);
    if (s->kind == PLAN_FOR) {
      s->lower = subscript(n, simplify(n, s->lower));
      s->upper = subscript(n, simplify(n, s->upper));
    }
    if (s->target && s->target->count) s->target = simplify(n, s->target);
    if (s->kind == PLAN_IF) {
      s->body = inside(*n, s->body, (plan_place){.test = s->value});
      s->other = inside(*n, s->other, (plan_place){.test = plan_negation(a, s->value)});
    }
    forget(n, s);
    if (s->kind == PLAN_FOR || s->kind == PLAN_WHILE) {
      s->body = inside(*n, s->body, (plan_place){.loop = s});
      s->other = inside(*n, s->other, (plan_place){.loop = s});
    }
    if (s->target && !s->target->count && s->target->var->role == PLAN_LOCAL &&
        is_index(s->value) && !plan_mentions_role(s->value, PLAN_LOCAL))
      VEC_PUSH(a, &n->known, (plan_swap){s->target, s->value});
    VEC_PUSH(a, &result, s);
  }
  return result;
}

void loops_normalise(loops_region *r) {
  normaliser n = {.region = r, .arena = r->context->arena};
  r->block = loops_without_unused(n.arena, normalise_block(&n, r->block));
}
