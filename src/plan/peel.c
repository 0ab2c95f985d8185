// Away from the edges of a stage, its clamps and its tests of the axes all go one way.
#include <stdlib.h>

#include "plan/cost.h"
#include "plan/shape.h"

// What is further from an end of its axis is not an edge.
enum { MOST_EDGE = 32 };

typedef struct peeler {
  arena *arena;
  const plan_stmt *stage;
  const plan_place *place; // the loops inside the item
  plan_space inside;
} peeler;

// Whether the sum is at least 0 but near one end of one axis. If so, the inside now excludes that.
static bool holds_inside(peeler *p, plan_affine sum) {
  arena *a = p->arena;
  const plan_expr *least = plan_is_affine(sum) ? plan_extreme(a, sum, p->place, -1) : NULL;
  if (!least || !plan_is_affine(sum = plan_affine_of(a, least))) return false;
  for (uint32_t i = 0; i < p->stage->stage->axes; i++) {
    const plan_stmt *axis = plan_axis(p->stage, i);
    if (llabs(plan_factor_of(sum, axis->var)) != 1) continue;
    const plan_expr *worst = plan_extreme(a, sum, &(plan_place){.loop = axis}, -1);
    if (!worst || worst->op != PLAN_INTEGER || worst->integer < -MOST_EDGE) continue;
    if (worst->integer < 0) p->inside = plan_space_with(a, p->inside, sum);
    return true;
  }
  return false;
}

static bool is_true_inside(peeler *p, const plan_expr *test) {
  plan_space space = {0};
  return plan_space_add_test(p->arena, &space, test) && space.count == 1 &&
         holds_inside(p, space.items[0]);
}

static const plan_expr *settled(peeler *p, const plan_expr *e) {
  arena *a = p->arena;
  if (!e || !e->count) return e;
  const plan_expr *args[e->count];
  for (uint32_t i = 0; i < e->count; i++) args[i] = settled(p, e->args[i]);
  if (e->op == PLAN_SELECT && args[0]->op == PLAN_INTEGER) return args[args[0]->integer ? 1 : 2];
  for (int side = 0; side < 2 && (e->op == PLAN_BOTH || e->op == PLAN_EITHER); side++) {
    if (args[side]->op != PLAN_INTEGER) continue;
    if (!args[side]->integer == (e->op == PLAN_BOTH)) return plan_number(a, e->op == PLAN_EITHER);
    const plan_expr *other = args[!side];
    if (other->op == PLAN_INTEGER) return plan_number(a, other->integer != 0);
    if ((other->op >= PLAN_LT && other->op <= PLAN_NE) || other->op == PLAN_BOTH ||
        other->op == PLAN_EITHER)
      return other;
  }
  e = plan_rebuild(a, e, e->count, args);
  if (e->op >= PLAN_LT && e->op <= PLAN_LE && args[0]->type->class == PLAN_SIGNED) {
    if (is_true_inside(p, e)) return plan_number(a, 1);
    if (is_true_inside(p, plan_negation(a, e))) return plan_number(a, 0);
  }
  bool is_clamp = (e->op == PLAN_MIN || e->op == PLAN_MAX) && e->type->class == PLAN_SIGNED;
  for (int side = 0; side < 2 && is_clamp; side++)
    if (holds_inside(p, plan_difference(a, args[side], args[!side])))
      return args[e->op == PLAN_MAX ? side : !side];
  return e;
}

static plan_block settled_block(peeler *p, plan_block block) {
  plan_block result = {0};
  VEC_EACH (item, &block) {
    plan_stmt *s = plan_new_stmt(p->arena, **item);
    s->target = settled(p, s->target), s->value = settled(p, s->value);
    if (s->kind == PLAN_IF && s->value->op == PLAN_INTEGER) {
      plan_append(p->arena, &result, settled_block(p, s->value->integer ? s->body : s->other));
      continue;
    }
    plan_place place = {.outer = p->place, .loop = s};
    if (s->kind == PLAN_FOR) p->place = &place;
    s->body = settled_block(p, s->body), s->other = settled_block(p, s->other);
    p->place = place.outer;
    VEC_PUSH(p->arena, &result, s);
  }
  return result;
}

bool plan_peel(plan_context *c, const plan_stmt *stage, plan_inside *inside) {
  arena *a = c->arena;
  peeler p = {.arena = a, .stage = stage};
  const plan_var *lane = plan_axis(stage, stage->stage->axes - 1)->var;
  inside->item = settled_block(&p, plan_item(stage));
  plan_space space = plan_space_gist(c, p.inside, (plan_space){0}), outer = {0};
  VEC_EACH (sum, &space)
    if (!plan_factor_of(*sum, lane)) VEC_PUSH(a, &outer, *sum);
  inside->test = plan_space_test(a, outer);
  inside->lanes.lower = plan_space_bound(a, plan_space_side(a, space, lane, 1), lane);
  inside->lanes.upper = plan_space_bound(a, plan_space_side(a, space, lane, -1), lane);
  return space.count;
}
