// Likely values, and formulas that carry a prediction over to the values met at run time.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "plan/cost.h"
#include "plan/space.h"

enum { UNKNOWN_TURNS = 48, MOST_TERMS = 4 };

double plan_typical(const plan_expr *e) {
  double x = e->count > 0 ? plan_typical(e->args[0]) : 0;
  double y = e->count > 1 ? plan_typical(e->args[1]) : 0;
  switch (e->op) {
  case PLAN_INTEGER: return (double)e->integer;
  case PLAN_REAL: return e->real;
  case PLAN_REF:
    return e->var->role == PLAN_PARAMETER || e->var->role == PLAN_ITERATOR ? e->var->typical : NAN;
  case PLAN_CAST: return x;
  case PLAN_NEGATE: return -x;
  case PLAN_ADD: return x + y;
  case PLAN_SUB: return x - y;
  case PLAN_MUL: return x * y;
  case PLAN_DIV:
  case PLAN_FLOOR: return y ? x / y : NAN;
  case PLAN_SHL: return x * exp2(fmin(y, 20));
  case PLAN_SHR: return x / exp2(fmin(y, 20));
  case PLAN_MIN: return fmin(x, y);
  case PLAN_MAX: return fmax(x, y);
  default: return NAN;
  }
}

double plan_turns(const plan_stmt *loop) {
  double turns =
      loop->kind == PLAN_FOR ? plan_typical(loop->upper) - plan_typical(loop->lower) : NAN;
  return isnan(turns) ? UNKNOWN_TURNS : fmax(turns, 1);
}

void plan_set_typical(const plan_stmt *stmt) {
  if (stmt->kind == PLAN_FOR)
    stmt->var->typical = (plan_typical(stmt->lower) + plan_typical(stmt->upper) - 1) / 2;
  VEC_EACH (inner, &stmt->body) plan_set_typical(*inner);
  VEC_EACH (inner, &stmt->other) plan_set_typical(*inner);
}

static const plan_expr *without_extremes(void *context, const plan_expr *e) {
  if (e->op == PLAN_FLOOR) return plan_map(context, e->args[0], without_extremes, context);
  if (e->op != PLAN_MIN && e->op != PLAN_MAX) return NULL;
  return plan_map(context, e->args[plan_is_fixed(e->args[1])], without_extremes, context);
}

// Three digits are more than the model knows.
static const plan_expr *rounded(arena *a, double value) {
  char digits[32];
  snprintf(digits, sizeof digits, "%.2e", value);
  return plan_real(a, &plan_double, strtod(digits, NULL));
}

// A part of the work, which grows with the product of some loops' lengths.
typedef struct growth {
  plan_exprs extents; // from the inside out
  double times;
} growth;

static growth growth_at(arena *a, const plan_place *place) {
  growth g = {.times = 1};
  for (; place; place = place->outer) {
    const plan_stmt *loop = place->loop;
    if (loop) g.times *= plan_turns(loop);
    if (!loop || loop->kind != PLAN_FOR) continue;
    const plan_expr *turns = plan_binary(a, PLAN_SUB, loop->upper, loop->lower);
    turns = plan_map(a, turns, without_extremes, a);
    const plan_expr *extent = plan_extreme(a, plan_affine_of(a, turns), place->outer, 1);
    if (extent && extent->op != PLAN_INTEGER && !plan_may_trap(extent) && plan_typical(extent) >= 1)
      VEC_PUSH(a, &g.extents, extent);
  }
  return g;
}

// Whether the part grows with no parameter that the whole does not.
static bool keeps_up(arena *a, const growth *whole, const growth *part) {
  VEC_EACH (extent, &part->extents) {
    plan_uses uses = plan_uses_of(a, *extent);
    VEC_EACH (use, &uses) {
      bool is_known = false;
      VEC_EACH (other, &whole->extents) is_known |= plan_mentions(*other, use->ref->var);
      if (!is_known) return false;
    }
  }
  return true;
}

static int busiest_first(const void *left, const void *right) {
  const growth *one = left, *other = right;
  return (one->times < other->times) - (one->times > other->times);
}

const plan_expr *plan_scaled(plan_context *c, plan_block block, double seconds) {
  arena *a = c->arena;
  VEC_EACH (stmt, &block) plan_set_typical(*stmt);
  plan_uses uses = plan_uses_in(a, block);
  VEC(growth) parts = {0}, terms = {0};
  VEC_PUSH(a, &parts, growth_at(a, NULL));
  VEC_EACH (use, &uses)
    if (use == uses.items || use->place != use[-1].place)
      VEC_PUSH(a, &parts, growth_at(a, use->place));
  qsort(parts.items, parts.count, sizeof *parts.items, busiest_first);
  double all = 0;
  VEC_EACH (part, &parts) {
    uint32_t at = 0;
    while (at < terms.count && !keeps_up(a, &terms.items[at], part)) at++;
    if (at == MOST_TERMS) continue;
    if (at == terms.count) VEC_PUSH(a, &terms, (growth){part->extents, 0});
    terms.items[at].times += part->times, all += part->times;
  }
  const plan_expr *sum = NULL;
  VEC_EACH (term, &terms) {
    double each = seconds * term->times / all;
    VEC_EACH (extent, &term->extents) each /= plan_typical(*extent);
    const plan_expr *product = rounded(a, each);
    for (uint32_t i = term->extents.count; i--;)
      product = plan_binary(a, PLAN_MUL, product, term->extents.items[i]);
    sum = sum ? plan_binary(a, PLAN_ADD, sum, product) : product;
  }
  return sum;
}

// The loops around the stages, with nothing in them but a mark for each launch.
static plan_block launches_of(arena *a, plan_block block, double *launches, double times) {
  plan_block result = {0};
  VEC_EACH (item, &block) {
    plan_stmt *s = plan_new_stmt(a, **item);
    if (s->kind == PLAN_STAGE) {
      const plan_expr *mark = plan_ref(a, plan_new_var(a, "launch", &plan_int, PLAN_LOCAL));
      s = plan_assign(a, mark, mark);
      *launches += times;
    } else {
      s->body = launches_of(a, s->body, launches, times * (s->var ? plan_turns(s) : 1));
    }
    VEC_PUSH(a, &result, s);
  }
  return result;
}

const plan_expr *plan_gpu_formula(plan_context *c, plan_block block) {
  double seconds = plan_seconds(c, PLAN_CUDA, block, 0), launches = 0;
  plan_block outline = launches_of(c->arena, block, &launches, 1);
  double launching = fmin(seconds, launches * c->gpu->launch_us * 1e-6);
  return plan_binary(c->arena, PLAN_ADD, plan_scaled(c, outline, launching),
                     plan_scaled(c, block, seconds - launching));
}
