// Recognises items that each gather votes in bins of their own, as in `h[row][in[row][i]]++`.
#include "plan/cost.h"
#include "plan/shape.h"

enum { LEAST_TURNS = 32 };

// Takes a block that only sets locals before its last statement, a long loop.
static bool split_at_loop(arena *a, plan_block block, plan_block *before, const plan_stmt **loop) {
  if (!block.count) return false;
  *before = plan_part(block, 0, block.count - 1), *loop = block.items[block.count - 1];
  if ((*loop)->kind != PLAN_FOR || plan_is_short(a, *loop)) return false;
  plan_uses uses = plan_uses_in(a, *before);
  VEC_EACH (use, &uses)
    if (use->is_write && use->ref->var->role != PLAN_LOCAL) return false;
  return true;
}

static bool is_set_earlier(const plan_uses *uses, const plan_use *read) {
  for (const plan_use *use = uses->items; use < read; use++) {
    if (!use->is_write || use->ref->var != read->ref->var || use->ref != use->whole) continue;
    const plan_place *place = read->place;
    while (place && place != use->place) place = place->outer;
    if (place == use->place) return true;
  }
  return false;
}

// Whether no turn gets the value of a local from another.
static bool has_free_turns(arena *a, const plan_stmt *loop) {
  plan_uses uses = plan_uses_in(a, loop->body);
  VEC_EACH (use, &uses) {
    const plan_var *var = use->ref->var;
    if (var->role == PLAN_LOCAL && !use->is_write && plan_block_writes(loop->body, var) &&
        (var->rank || !is_set_earlier(&uses, use)))
      return false;
  }
  return true;
}

// Whether the subscript is the same in every turn, and can be computed before the first.
static bool is_steady(const plan_stmt *loop, const plan_expr *e) {
  return !plan_mentions(e, loop->var) && !plan_block_changes(loop->body, e) &&
         !plan_mentions_role(e, PLAN_BUFFER) && !plan_may_trap(e);
}

// The item must write one buffer, only by updates of one kind, at places that depend on data.
static bool find_bins(arena *a, plan_block item, plan_tally *tally) {
  plan_uses uses = plan_uses_in(a, item);
  const plan_expr *first = NULL;
  VEC_EACH (use, &uses) {
    if (!use->is_write || use->ref->var->role == PLAN_LOCAL) continue;
    if (first && first->var != use->ref->var) return false;
    first = use->ref;
  }
  if (!first) return false;
  tally->buffer = first->var, tally->op = PLAN_REF;
  uint32_t own = first->count; // the subscripts that select the item's bins
  bool is_by_data = false;
  VEC_EACH (use, &uses) {
    plan_update update;
    if (use->ref->var != tally->buffer) continue;
    if (!plan_update_of(a, use->stmt, &update) || !plan_equal(use->ref, use->stmt->target) ||
        (tally->op != PLAN_REF && tally->op != update.op))
      return false;
    tally->op = update.op;
    for (uint32_t d = 0; d < first->count; d++) {
      const plan_expr *subscript = use->ref->args[d];
      if (d < own && !(plan_equal(subscript, first->args[d]) && is_steady(tally->outer, subscript)))
        own = d;
      is_by_data |= d >= own && !plan_is_affine(plan_affine_of(a, subscript));
    }
  }
  if (!own || !is_by_data) return false;
  const plan_expr *subscripts[PLAN_MOST_RANK];
  for (uint32_t d = 0; d < first->count; d++)
    subscripts[d] = d < own ? first->args[d] : plan_number(a, 0);
  tally->bins = plan_cast(a, &plan_long, first->var->sizes[own]);
  for (uint32_t d = own + 1; d < first->count; d++)
    tally->bins = plan_binary(a, PLAN_MUL, tally->bins, first->var->sizes[d]);
  tally->first = plan_offset(a, first->var, subscripts);
  return true;
}

bool plan_tally_of(plan_context *c, const plan_stmt *stage, plan_tally *tally) {
  arena *a = c->arena;
  *tally = (plan_tally){0};
  if (!stage->stage->axes || stage->stage->shared.count || stage->stage->feeder ||
      !split_at_loop(a, plan_item(stage), &tally->before, &tally->outer) ||
      !has_free_turns(a, tally->outer) || !find_bins(a, plan_item(stage), tally))
    return false;
  if (tally->buffer->type->class == PLAN_FLOAT && (c->is_exact || stage->stage->is_repeated))
    return false;
  if (!split_at_loop(a, tally->outer->body, &tally->between, &tally->inner) ||
      !has_free_turns(a, tally->inner))
    tally->inner = NULL;
  plan_set_typical(stage);
  tally->turns = plan_turns(tally->outer) * (tally->inner ? plan_turns(tally->inner) : 1);
  return tally->turns >= LEAST_TURNS;
}
