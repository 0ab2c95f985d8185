#include "plan/space.h"
#include "plan/text.h"

// Whether the statement can do with a copy of the element.
static bool can_use_copy(plan_context *c, const plan_stmt *stage, const plan_expr *element,
                         plan_stmt *stmt) {
  plan_uses uses = plan_uses_in(c->arena, plan_just(c->arena, stmt));
  VEC_EACH (use, &uses)
    if (use->ref->var == element->var && !plan_equal(use->ref, element) &&
        plan_may_meet(c, plan_space_of_axes(c->arena, stage), element, use))
      return false;
  return true;
}

// An element that the loop assigns in every turn.
static const plan_expr *candidate(plan_context *c, const plan_stmt *stage, plan_stmt *loop) {
  if (loop->kind != PLAN_FOR) return NULL;
  VEC_EACH (stmt, &loop->body) {
    const plan_expr *target = (*stmt)->target;
    if (!target || target->op != PLAN_REF || target->var->role != PLAN_BUFFER ||
        plan_shared_of(stage, target->var) || plan_mentions(target, loop->var))
      continue;
    bool is_steady = true;
    for (uint32_t d = 0; d < target->count; d++)
      is_steady &= plan_is_affine(plan_affine_of(c->arena, target->args[d]));
    if (is_steady && can_use_copy(c, stage, target, loop)) return target;
  }
  return NULL;
}

static bool assigns(const plan_stmt *stmt, const plan_expr *element) {
  return stmt->kind == PLAN_ASSIGN && plan_equal(stmt->target, element);
}

static plan_block promote_block(plan_context *c, const plan_stmt *stage, plan_block block);

// Copies the element for the loop at `at`, and for the assignments to it on either side.
static plan_block promote_element(plan_context *c, const plan_stmt *stage, plan_block block,
                                  uint32_t at, const plan_expr *element) {
  arena *a = c->arena;
  uint32_t from = at, to = at + 1;
  for (uint32_t i = at; i-- && can_use_copy(c, stage, element, block.items[i]);)
    if (assigns(block.items[i], element)) from = i;
  for (uint32_t i = to; i < block.count && can_use_copy(c, stage, element, block.items[i]); i++)
    if (assigns(block.items[i], element)) to = i + 1;
  plan_var *copy =
      plan_new_var(a, plan_format(a, "%s_value", element->var->name), element->type, PLAN_LOCAL);
  const plan_expr *ref = plan_ref(a, copy);
  plan_block middle =
      plan_replace_block(a, plan_part(block, from, to), plan_one_swap(a, element, ref));
  plan_block inner = {0}, result = {0};
  if (from == at || plan_mentions(middle.items[0]->value, copy))
    VEC_PUSH(a, &inner, plan_assign(a, ref, element));
  plan_append(a, &inner, middle);
  VEC_PUSH(a, &inner, plan_assign(a, element, ref));
  // A loop that does not run touches nothing, and then the element may not even exist.
  const plan_stmt *loop = block.items[at];
  plan_affine turns = plan_difference(a, loop->upper, loop->lower);
  turns.constant--;
  if (from == at && to == at + 1 && !plan_space_implies(c, plan_space_of_axes(a, stage), turns))
    inner = plan_just(a, plan_if(a, plan_binary(a, PLAN_LT, loop->lower, loop->upper), inner));
  plan_append(a, &result, plan_part(block, 0, from));
  plan_append(a, &result, inner);
  plan_append(a, &result, plan_part(block, to, block.count));
  return promote_block(c, stage, result);
}

static plan_block promote_block(plan_context *c, const plan_stmt *stage, plan_block block) {
  for (uint32_t i = 0; i < block.count; i++) {
    const plan_expr *element = candidate(c, stage, block.items[i]);
    if (element) return promote_element(c, stage, block, i, element);
  }
  plan_block result = {0};
  VEC_EACH (item, &block) {
    plan_stmt *stmt = plan_new_stmt(c->arena, **item);
    if (stmt->kind == PLAN_FOR || stmt->kind == PLAN_IF)
      stmt->body = promote_block(c, stage, stmt->body);
    VEC_PUSH(c->arena, &result, stmt);
  }
  return result;
}

plan_stmt *plan_promote(plan_context *c, const plan_stmt *stage) {
  return plan_with_item(c->arena, stage, promote_block(c, stage, plan_item(stage)));
}
