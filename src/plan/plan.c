#include "plan/plan.h"

plan_stmt *plan_axis(const plan_stmt *stage, uint32_t index) {
  plan_stmt *axis = stage->body.items[0];
  while (index--) axis = axis->body.items[0];
  return axis;
}

plan_block plan_item(const plan_stmt *stage) {
  return stage->stage->axes ? plan_axis(stage, stage->stage->axes - 1)->body : stage->body;
}

plan_stmt *plan_with_item(arena *a, const plan_stmt *stage, plan_block item) {
  for (uint32_t i = stage->stage->axes; i--;) {
    plan_stmt *axis = plan_new_stmt(a, *plan_axis(stage, i));
    axis->body = item;
    item = plan_just(a, axis);
  }
  plan_stmt *copy = plan_new_stmt(a, *stage);
  copy->stage = arena_copy(a, stage->stage, sizeof *stage->stage);
  copy->body = item;
  return copy;
}

bool plan_is_axis(const plan_stmt *stage, const plan_var *var) {
  for (uint32_t i = 0; i < stage->stage->axes; i++)
    if (plan_axis(stage, i)->var == var) return true;
  return false;
}

const plan_shared *plan_shared_of(const plan_stmt *stage, const plan_var *buffer) {
  VEC_EACH (shared, &stage->stage->shared)
    if (shared->buffer == buffer) return shared;
  return NULL;
}

bool plan_may_clash(const plan_var *one, const plan_var *other) {
  if (one->role != PLAN_BUFFER || other->role != PLAN_BUFFER) return false;
  if (one == other) return one->has_rows && one->is_written;
  return (one->is_written || other->is_written) && !(one->is_apart && other->is_apart);
}
