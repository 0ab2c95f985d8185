// Describes loop nests to the fusion pass, by their dependence. If an item needs only that with the
// same place in the other stage, one thread runs both. If it needs a neighbourhood, a block of
// threads can. Anything more needs the boundary between two kernels.
#include <stdlib.h>

#include "base/bits.h"
#include "plan/fusion.h"
#include "plan/shape.h"

// `second`'s statements in terms of `first`'s axes, if those cover the same points.
static bool align(plan_context *c, const plan_stmt *first, const plan_stmt *second,
                  plan_block *item) {
  arena *a = c->arena;
  plan_swaps swaps = {0};
  if (first->stage->axes != second->stage->axes) return false;
  for (uint32_t i = 0; i < first->stage->axes; i++) {
    const plan_stmt *one = plan_axis(first, i), *other = plan_axis(second, i);
    if (!plan_same_value(a, one->lower, plan_replace(a, other->lower, swaps)) ||
        !plan_same_value(a, one->upper, plan_replace(a, other->upper, swaps)))
      return false;
    VEC_PUSH(a, &swaps, (plan_swap){plan_ref(a, other->var), plan_ref(a, one->var)});
  }
  *item = plan_replace_block(a, plan_item(second), swaps);
  return true;
}

// Whether the two can be one element only within one item: each axis has a subscript of its own.
static bool is_own(arena *a, const plan_stmt *stage, const plan_expr *one, const plan_expr *other) {
  for (uint32_t i = 0; i < stage->stage->axes; i++) {
    bool is_told = false;
    for (uint32_t d = 0; d < one->count; d++) {
      plan_affine subscript = plan_affine_of(a, one->args[d]);
      if (!plan_factor_of(subscript, plan_axis(stage, i)->var) ||
          !plan_same_value(a, one->args[d], other->args[d]))
        continue;
      uint32_t moving = 0;
      VEC_EACH (term, &subscript.terms) moving += !plan_is_fixed(term->atom);
      is_told |= moving == 1;
    }
    if (!is_told) return false;
  }
  return true;
}

static bool has_loops(plan_block block) {
  return plan_block_has(block, PLAN_FOR) || plan_block_has(block, PLAN_WHILE);
}

static plan_merger by_thread(void *context, arena *scratch, void *from, void *to) {
  (void)scratch;
  plan_context *c = context;
  const plan_stmt *first = from, *second = to;
  arena *a = c->arena;
  plan_block item, both = {0};
  if (first->stage->shared.count || !align(c, first, second, &item)) return (plan_merger){0};
  plan_uses before = plan_uses_in(a, plan_item(first)), after = plan_uses_in(a, item);
  plan_vars buffers = {0};
  bool is_related = false;
  VEC_EACH (one, &before)
    VEC_EACH (other, &after) {
      plan_var *var = one->ref->var;
      if (var->role != PLAN_BUFFER || other->ref->var->role != PLAN_BUFFER) continue;
      plan_add_var(a, &buffers, var);
      plan_add_var(a, &buffers, other->ref->var);
      if (var != other->ref->var) continue;
      is_related = true;
      if ((one->is_write || other->is_write) &&
          (plan_shared_of(second, var) || !is_own(a, first, one->ref, other->ref)))
        return (plan_merger){0};
    }
  // Each stage with an inner loop may suit a skeleton that the two together do not.
  if (first->stage->axes && ((has_loops(item) && has_loops(plan_item(first))) ||
                             (!is_related && (has_loops(item) || has_loops(plan_item(first))))))
    return (plan_merger){0};
  plan_tally tally;
  if (c->target == PLAN_CUDA &&
      (plan_tally_of(c, first, &tally) || plan_tally_of(c, second, &tally)))
    return (plan_merger){0};
  plan_append(a, &both, plan_item(first));
  plan_append(a, &both, item);
  plan_stmt *fused = plan_with_item(a, first, both);
  fused->line = MIN_OF(first->line, second->line);
  fused->stage->shared = second->stage->shared;
  fused->stage->last_line = MAX_OF(first->stage->last_line, second->stage->last_line);
  return (plan_merger){fused, {.buffers = first->stage->axes ? buffers.count : 0}};
}

static plan_merger by_block(void *context, arena *scratch, void *from, void *to) {
  (void)scratch;
  plan_context *c = context;
  plan_stmt *first = from, *second = to;
  if (first->stage->feeder || second->stage->feeder) return (plan_merger){0};
  plan_stmt *fused = plan_with_item(c->arena, second, plan_item(second));
  fused->stage->feeder = first;
  return (plan_merger){.kernel = plan_tile_of(c, fused, &(plan_tile){0}) ? fused : NULL};
}

// A stage is taken to wait for the one before it.
static plan_block fuse_all(const plan_fusion *rules, plan_block block) {
  plan_fusion f = *rules;
  plan_group **groups = ARENA_ARRAY(f.arena, plan_group *, block.count + 1);
  for (uint32_t i = 0; i < block.count; i++) {
    plan_stmt *stmt = plan_new_stmt(f.arena, *block.items[i]);
    groups[i] = plan_new_group(&f, stmt);
    if (stmt->kind != PLAN_STAGE)
      stmt->body = fuse_all(rules, stmt->body);
    else if (i && block.items[i - 1]->kind == PLAN_STAGE)
      plan_add_feed(&f, groups[i - 1], groups[i]);
  }
  plan_fuse(&f);
  plan_block result = {0};
  for (uint32_t i = 0; i < block.count; i++)
    if (!i || plan_kernel_of(groups[i]) != plan_kernel_of(groups[i - 1]))
      VEC_PUSH(f.arena, &result, plan_kernel_of(groups[i]));
  return result;
}

plan_block plan_fuse_threads(plan_context *c, plan_block block) {
  return fuse_all(&(plan_fusion){c->arena, c->gpu, c, .propose = by_thread}, block);
}

plan_block plan_fuse_blocks(plan_context *c, plan_block block) {
  return fuse_all(&(plan_fusion){c->arena, c->gpu, c, .propose = by_block}, block);
}
