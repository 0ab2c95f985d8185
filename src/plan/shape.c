#include "plan/shape.h"

#include <math.h>
#include <stdlib.h>

#include "base/bits.h"
#include "plan/cost.h"

enum { MOST_CARRIED = 2, MOST_OPERANDS = 3, LEAST_PRODUCT_SIDE = 12, MOST_HALO = 8 };

static bool has_loops(plan_block block) {
  return plan_block_has(block, PLAN_FOR) || plan_block_has(block, PLAN_WHILE);
}

static bool stores(arena *a, plan_block block) {
  plan_uses uses = plan_uses_in(a, block);
  VEC_EACH (use, &uses)
    if (use->is_write && use->ref->var->role != PLAN_LOCAL) return true;
  return false;
}

// Only the statements after the loop may store.
static bool split_item(arena *a, const plan_stmt *stage, plan_split *split) {
  plan_block item = plan_item(stage);
  *split = (plan_split){0};
  while (item.count == 1 && item.items[0]->kind == PLAN_IF && !item.items[0]->other.count &&
         !plan_block_changes(item, item.items[0]->value)) {
    split->guard = plan_both(a, split->guard, item.items[0]->value);
    item = item.items[0]->body;
  }
  uint32_t at = 0;
  while (at < item.count && item.items[at]->kind != PLAN_FOR) at++;
  if (at == item.count || stage->stage->shared.count || stage->stage->feeder) return false;
  split->before = plan_part(item, 0, at);
  split->loop = item.items[at];
  split->after = plan_part(item, at + 1, item.count);
  if (has_loops(split->before) || has_loops(split->after) || split->loop->descends ||
      stores(a, plan_part(item, 0, at + 1)))
    return false;
  plan_uses uses = plan_uses_in(a, plan_part(item, at, item.count));
  VEC_EACH (use, &uses) {
    plan_var *var = use->ref->var;
    if (var->role != PLAN_LOCAL) continue;
    if (var->rank || var->type->class == PLAN_RECORD) return false;
    if (plan_block_mentions(split->before, var) ||
        (plan_block_mentions(split->loop->body, var) && plan_block_mentions(split->after, var)))
      plan_add_var(a, &split->carried, var);
  }
  // What the loop carries has a value before it.
  VEC_EACH (var, &split->carried)
    if (!plan_block_writes(split->before, *var)) return false;
  return split->carried.count;
}

typedef struct sides {
  arena *arena;
  const plan_var *axes[2];
  plan_exprs *operands;
} sides;

// Gathers the largest parts that a row or a column shares. False if a load is shared by neither,
// or might not be made.
static bool gather(sides *s, const plan_expr *e, bool is_sure) {
  if (!plan_mentions_role(e, PLAN_BUFFER) && !plan_mentions_role(e, PLAN_TABLE))
    return !plan_may_trap(e);
  bool by_row = plan_mentions(e, s->axes[0]), by_column = plan_mentions(e, s->axes[1]);
  if (!(by_row && by_column) && !plan_mentions_role(e, PLAN_LOCAL) &&
      e->type->class != PLAN_RECORD) {
    plan_exprs *operands = &s->operands[by_column];
    VEC_EACH (known, operands)
      if (plan_equal(*known, e)) return true;
    VEC_PUSH(s->arena, operands, e);
    return is_sure;
  }
  bool is_lazy = e->op == PLAN_SELECT || e->op == PLAN_BOTH || e->op == PLAN_EITHER;
  if (e->op == PLAN_REF || e->op == PLAN_FIELD || e->op == PLAN_CALL ||
      ((e->op == PLAN_DIV || e->op == PLAN_MOD) && plan_is_integer(e->type)))
    return false;
  for (uint32_t i = 0; i < e->count; i++)
    if (!gather(s, e->args[i], is_sure && !(is_lazy && i))) return false;
  return true;
}

static bool is_product(plan_context *c, plan_product *product) {
  arena *a = c->arena;
  const plan_stmt *stage = product->stage;
  plan_split *split = &product->split;
  uint32_t axes = stage->stage->axes;
  if (!split_item(a, stage, split) || split->carried.count > MOST_CARRIED) return false;
  plan_space space = plan_space_in_loop(a, (plan_space){0}, split->loop);
  if ((split->guard && !plan_space_add_test(a, &space, split->guard)) ||
      !plan_space_is_affine(space))
    return false;
  sides s = {
      a, {plan_axis(stage, axes - 2)->var, plan_axis(stage, axes - 1)->var}, product->operands};
  VEC_EACH (stmt, &split->loop->body)
    if ((*stmt)->kind != PLAN_ASSIGN || !gather(&s, (*stmt)->value, true)) return false;
  for (int side = 0; side < 2; side++) {
    if (!product->operands[side].count || product->operands[side].count > MOST_OPERANDS ||
        plan_turns(plan_axis(stage, axes - 2 + side)) < LEAST_PRODUCT_SIDE)
      return false;
    // Tiles load a little more than the loop does, which only a plain subscript can bear.
    VEC_EACH (operand, &product->operands[side]) {
      plan_uses uses = plan_uses_of(a, *operand);
      VEC_EACH (use, &uses)
        for (uint32_t d = 0; d < use->ref->count; d++)
          if (!plan_is_affine(plan_affine_of(a, use->ref->args[d]))) return false;
      if (plan_may_trap(*operand)) return false;
    }
  }
  return plan_turns(split->loop) >= LEAST_PRODUCT_SIDE;
}

bool plan_product_of(plan_context *c, const plan_stmt *stage, plan_product *product) {
  uint32_t axes = stage->stage->axes;
  if (axes < 2 || axes > 3 || !split_item(c->arena, stage, &product->split)) return false;
  plan_set_typical(stage);
  for (uint32_t turn = 0; turn < (axes == 2 ? 1 : axes); turn++) {
    *product = (plan_product){.stage = plan_with_innermost(c, stage, turn ? 0 : axes - 1)};
    if (is_product(c, product)) return true;
    stage = product->stage;
  }
  return false;
}

// Bytes that come in whole lines as the variable goes up, less those that do not.
static double locality(arena *a, plan_block block, const plan_var *var) {
  double score = 0;
  plan_uses uses = plan_uses_in(a, block);
  VEC_EACH (use, &uses) {
    if (use->ref->var->role != PLAN_BUFFER) continue;
    int64_t stride = llabs(plan_stride(a, use->ref, var));
    double weight = use->is_write ? 1.5 : 1;
    for (const plan_place *place = use->place; place; place = place->outer)
      if (place->loop) weight *= 16;
    score += !stride ? 0 : stride == 1 ? weight : stride <= 4 ? weight / 2 : -2 * weight;
  }
  return score;
}

uint32_t plan_best_axis(plan_context *c, const plan_stmt *stage) {
  uint32_t best = 0;
  double best_score = -INFINITY;
  plan_set_typical(stage);
  for (uint32_t i = 0; i < stage->stage->axes; i++) {
    const plan_stmt *axis = plan_axis(stage, i);
    double score = locality(c->arena, plan_item(stage), axis->var);
    if (plan_is_short(c->arena, axis) && plan_turns(axis) <= 4) score = -1e30;
    if (score >= best_score) best = i, best_score = score;
  }
  return best;
}

// Whether the loop's only mentions of a local are updates of one kind.
static bool reduces(plan_context *c, const plan_stmt *loop, const plan_var *var, plan_op *op) {
  *op = PLAN_REF;
  if (!plan_block_writes(loop->body, var)) return true;
  plan_uses uses = plan_uses_in(c->arena, loop->body);
  VEC_EACH (use, &uses) {
    plan_update update;
    if (use->ref->var != var) continue;
    if (!plan_update_of(c->arena, use->stmt, &update) || use->stmt->target->var != var ||
        (*op != PLAN_REF && *op != update.op))
      return false;
    *op = update.op;
  }
  return true;
}

bool plan_team_of(plan_context *c, const plan_stmt *stage, plan_team *team) {
  arena *a = c->arena;
  plan_split *split = &team->split;
  if (!stage->stage->axes || !split_item(a, stage, split) ||
      split->carried.count > COUNT_OF(team->ops))
    return false;
  plan_set_typical(stage);
  double items = 1, turns = plan_turns(split->loop);
  for (uint32_t i = 0; i < stage->stage->axes; i++) items *= plan_turns(plan_axis(stage, i));
  const plan_var *axis = plan_axis(stage, plan_best_axis(c, stage))->var;
  team->is_by_rows =
      locality(a, split->loop->body, split->loop->var) > locality(a, split->loop->body, axis);
  double threads = c->gpu->processors * c->gpu->processor_threads;
  if (turns < 32 || (!team->is_by_rows && (items > threads / 4 || stage->stage->axes > 1)))
    return false;
  for (uint32_t i = 0; i < split->carried.count; i++) {
    const plan_var *var = split->carried.items[i];
    if (!reduces(c, split->loop, var, &team->ops[i])) return false;
    if (team->ops[i] != PLAN_REF && var->type->class == PLAN_FLOAT &&
        (c->is_exact || (stage->stage->is_repeated && turns <= PLAN_SHORT_SUM)))
      return false;
  }
  return true;
}

// Whether each subscript is its axis plus a constant; if so, widens the tile's halo.
static bool is_neighbour(arena *a, const plan_stmt *stage, const plan_expr *ref, plan_tile *tile) {
  if (ref->count != stage->stage->axes) return false;
  for (uint32_t d = 0; d < ref->count; d++) {
    plan_affine gap = plan_difference(a, ref->args[d], plan_ref(a, plan_axis(stage, d)->var));
    if (gap.terms.count) return false;
    tile->low[d] = MIN_OF(tile->low[d], gap.constant);
    tile->high[d] = MAX_OF(tile->high[d], gap.constant);
  }
  return true;
}

// The offsets that short loops add to a subscript count as part of the neighbourhood.
static bool is_near(plan_context *c, const plan_stmt *stage, const plan_expr *ref,
                    const plan_place *place, plan_tile *tile) {
  arena *a = c->arena;
  if (!place) return is_neighbour(a, stage, ref, tile);
  const plan_stmt *loop = place->loop;
  if (!loop || loop->kind != PLAN_FOR || !plan_mentions(ref, loop->var))
    return is_near(c, stage, ref, place->outer, tile);
  const plan_expr *var = plan_ref(a, loop->var), *last = plan_plus(a, loop->upper, -1);
  for (uint32_t d = 0; d < ref->count; d++)
    if (!plan_is_affine(plan_affine_of(a, ref->args[d]))) return false;
  return is_near(c, stage, plan_replace(a, ref, plan_one_swap(a, var, loop->lower)), place->outer,
                 tile) &&
         is_near(c, stage, plan_replace(a, ref, plan_one_swap(a, var, last)), place->outer, tile);
}

// Neighbouring blocks each compute the items of the feeder that lie on their border, so the feeder
// must not read what either stage writes.
bool plan_tile_of(plan_context *c, const plan_stmt *stage, plan_tile *tile) {
  arena *a = c->arena;
  const plan_stmt *feeder = stage->stage->feeder;
  *tile = (plan_tile){0};
  if (!feeder || stage->stage->axes != 2 || feeder->stage->axes != 2 ||
      stage->stage->shared.count || feeder->stage->shared.count || plan_is_uneven(stage) ||
      plan_is_uneven(feeder))
    return false;
  plan_block made = plan_item(feeder), used = plan_item(stage);
  const plan_stmt *store = made.items[made.count - 1];
  if (!store->target || store->target->op != PLAN_REF || store->target->var->role != PLAN_BUFFER ||
      stores(a, plan_part(made, 0, made.count - 1)) ||
      !is_neighbour(a, feeder, store->target, tile))
    return false;
  tile->buffer = store->target->var;
  if (tile->low[0] || tile->low[1] || tile->high[0] || tile->high[1] ||
      plan_block_writes(used, tile->buffer) || !plan_block_mentions(used, tile->buffer) ||
      tile->buffer->type->bytes > 16)
    return false;
  plan_uses uses = plan_uses_in(a, made);
  VEC_EACH (use, &uses) {
    if (!use->is_write && use->ref->var->role == PLAN_BUFFER &&
        (use->ref->var == tile->buffer || plan_block_writes(used, use->ref->var)))
      return false;
    for (const plan_place *place = use->place; place; place = place->outer)
      if (place->loop && !plan_is_short(a, place->loop)) return false;
  }
  uses = plan_uses_in(a, used);
  VEC_EACH (use, &uses)
    if (use->ref->var == tile->buffer && !is_near(c, stage, use->ref, use->place, tile))
      return false;
  return tile->high[0] - tile->low[0] <= MOST_HALO && tile->high[1] - tile->low[1] <= MOST_HALO;
}

bool plan_is_short(arena *a, const plan_stmt *loop) {
  if (loop->kind != PLAN_FOR) return false;
  plan_affine turns = plan_difference(a, loop->upper, loop->lower);
  return !turns.terms.count && turns.constant <= 9;
}

static bool varies(plan_block block, const plan_stmt *stage) {
  VEC_EACH (item, &block) {
    const plan_stmt *s = *item;
    if (s->kind == PLAN_WHILE || (s->kind == PLAN_IF && has_loops(s->body) &&
                                  !plan_is_fixed(s->value) && s->value->op != PLAN_LT))
      return true;
    if (s->kind == PLAN_FOR &&
        (plan_mentions_role(s->upper, PLAN_BUFFER) || plan_mentions_role(s->upper, PLAN_LOCAL)))
      return true;
    for (uint32_t i = 0; s->kind == PLAN_FOR && i < stage->stage->axes; i++)
      if (plan_mentions(s->lower, plan_axis(stage, i)->var) ||
          plan_mentions(s->upper, plan_axis(stage, i)->var))
        return true;
    if (varies(s->body, stage) || varies(s->other, stage)) return true;
  }
  return false;
}

bool plan_is_uneven(const plan_stmt *stage) {
  return varies(stage->body, stage);
}

typedef struct inner_loops {
  bool any, are_alike;  // alike: every lane takes the same turns
  double along, across; // locality along the lanes, and along the innermost loops
  uint32_t depth;
} inner_loops;

static void survey(arena *a, plan_block block, const plan_var *lane, uint32_t depth,
                   inner_loops *loops) {
  VEC_EACH (item, &block) {
    const plan_stmt *s = *item;
    inner_loops inside = {.are_alike = true};
    survey(a, s->body, lane, depth + (s->kind == PLAN_FOR), &inside);
    survey(a, s->other, lane, depth, &inside);
    bool is_long = s->kind == PLAN_WHILE || (s->kind == PLAN_FOR && !plan_is_short(a, s));
    if (!is_long && !inside.any) continue;
    const plan_expr *controls[] = {s->lower, s->upper, s->value};
    for (size_t i = 0; i < COUNT_OF(controls); i++)
      inside.are_alike &= !plan_mentions(controls[i], lane) &&
                          !plan_mentions_role(controls[i], PLAN_LOCAL) &&
                          !plan_mentions_role(controls[i], PLAN_BUFFER);
    if (!inside.any && s->kind == PLAN_FOR) {
      inside.along = locality(a, s->body, lane);
      inside.across = locality(a, s->body, s->var);
    }
    loops->any = true;
    loops->are_alike &= inside.are_alike && s->kind != PLAN_WHILE;
    loops->along += inside.along, loops->across += inside.across;
    loops->depth = MAX_OF(loops->depth, MAX_OF(inside.depth, depth + 1));
  }
}

static bool has_local_arrays(arena *a, plan_block block) {
  plan_uses uses = plan_uses_in(a, block);
  VEC_EACH (use, &uses)
    if (use->ref->var->role == PLAN_LOCAL && (use->ref->count || use->ref != use->whole))
      return true;
  return false;
}

plan_lanes plan_lanes_of(plan_context *c, const plan_stmt *stage) {
  arena *a = c->arena;
  uint32_t axes = stage->stage->axes;
  plan_block item = plan_item(stage);
  plan_lanes lanes = {.stage = (plan_stmt *)stage, .kind = PLAN_SINGLE, .width = 1};
  if (!axes) return lanes;
  uint32_t best = plan_best_axis(c, stage);
  inner_loops loops = {.are_alike = true};
  survey(a, item, plan_axis(stage, best)->var, 0, &loops);
  bool is_plain = !has_local_arrays(a, item);
  VEC_EACH (shared, &stage->stage->shared) is_plain &= shared->element && !loops.any;
  if (!loops.any) {
    lanes.stage = plan_with_innermost(c, stage, best);
    if (is_plain) lanes.kind = PLAN_VECTOR;
  } else if (is_plain && loops.are_alike) {
    lanes.stage = plan_with_innermost(c, stage, best);
    bool is_along = loops.along >= 0 && loops.along >= loops.across;
    lanes.kind = is_along || loops.along > loops.across ? PLAN_STRIP : PLAN_JAM;
    lanes.width = lanes.kind == PLAN_JAM ? 8 : !is_along ? 16 : loops.depth > 1 ? 64 : 512;
  }
  return lanes;
}
