// A life of a scalar runs from an assignment to the last read that the value can reach.
#include <string.h>

#include "loops/region.h"

static bool kills(plan_block block, const plan_var *var) {
  VEC_EACH (item, &block) {
    const plan_stmt *s = *item;
    if (s->kind == PLAN_ASSIGN && s->target->op == PLAN_REF && s->target->var == var) return true;
    if (s->kind == PLAN_IF && kills(s->body, var) && kills(s->other, var)) return true;
  }
  return false;
}

// Whether the block may use the value that the variable has before it.
static bool needs(plan_block block, const plan_var *var) {
  for (uint32_t i = 0; i < block.count; i++) {
    const plan_stmt *s = block.items[i];
    bool is_killed = kills(plan_part(block, i, i + 1), var);
    if (plan_mentions(s->value, var) || plan_mentions(s->lower, var) ||
        plan_mentions(s->upper, var) || (!is_killed && plan_mentions(s->target, var)) ||
        needs(s->body, var) || needs(s->other, var))
      return true;
    if (is_killed) return false;
  }
  return false;
}

static plan_block separate(loops_region *r, plan_block block, plan_var *var, bool is_needed_after,
                           uint32_t depth);

static plan_block own_life(loops_region *r, plan_block life, plan_var *var, uint32_t depth) {
  arena *a = r->context->arena;
  if (life.count == 1 && life.items[0]->kind == PLAN_ASSIGN) return (plan_block){0};
  if (life.count == 1 && life.items[0]->kind != PLAN_WHILE) {
    plan_stmt *s = plan_new_stmt(a, *life.items[0]);
    s->body = separate(r, s->body, var, false, depth + (s->kind == PLAN_FOR));
    s->other = separate(r, s->other, var, false, depth);
    return plan_just(a, s);
  }
  plan_var *own = plan_new_var(a, var->name, var->type, PLAN_LOCAL);
  if (plan_block_has(life, PLAN_FOR)) VEC_PUSH(a, &r->privates, (loops_private){own, depth});
  return plan_replace_block(a, life, plan_one_swap(a, plan_ref(a, var), plan_ref(a, own)));
}

static plan_block separate(loops_region *r, plan_block block, plan_var *var, bool is_needed_after,
                           uint32_t depth) {
  arena *a = r->context->arena;
  if (!plan_block_mentions(block, var)) return block;
  bool *is_live = ARENA_ARRAY(a, bool, block.count + 1);
  is_live[block.count] = is_needed_after;
  for (uint32_t i = block.count; i--;) {
    plan_block one = plan_part(block, i, i + 1);
    is_live[i] = needs(one, var) || (is_live[i + 1] && !kills(one, var));
  }
  plan_block result = {0};
  for (uint32_t from = 0, to; from < block.count; from = to) {
    for (to = from + 1; to < block.count && is_live[to];) to++;
    plan_block life = plan_part(block, from, to);
    bool is_own = !is_live[from] && !is_live[to] && plan_block_mentions(life, var);
    plan_append(a, &result, is_own ? own_life(r, life, var, depth) : life);
  }
  return result;
}

// Whether one is a field of the other. A callee may reach a record in another way than the region.
static bool is_part_of(const loops_outer *part, const loops_outer *whole) {
  size_t length = strlen(whole->path);
  return strncmp(part->path, whole->path, length) == 0 && part->path[length] == '.';
}

bool loops_privatise(loops_region *r) {
  arena *a = r->context->arena;
  VEC_EACH (part, &r->outers)
    VEC_EACH (whole, &r->outers)
      if (is_part_of(part, whole) && (part->var->is_written || whole->var->is_written))
        return loops_give_up(r, "`%s` is used both whole and by its fields", whole->path);
  plan_uses uses = plan_uses_in(a, r->block);
  plan_vars locals = {0};
  VEC_EACH (use, &uses)
    if (use->ref->var->role == PLAN_LOCAL && !use->ref->var->rank)
      plan_add_var(a, &locals, use->ref->var);
  VEC_EACH (item, &locals) {
    plan_var *var = *item;
    const loops_outer *outer = loops_outer_of(r, var);
    if (!outer && var->type->class == PLAN_RECORD) continue;
    // The region may run again, and then it reads its own result.
    r->block =
        separate(r, r->block, var, outer && (outer->is_read_after || needs(r->block, var)), 0);
    if (!plan_block_mentions(r->block, var)) continue;
    if (!outer) VEC_PUSH(a, &r->privates, (loops_private){var, 0});
    if (!outer) continue;
    if (clang_Cursor_getStorageClass(outer->root) == CX_SC_Register && !outer->guard)
      return loops_give_up(r, "`%s` is declared `register`, so it cannot be shared", outer->path);
    var->role = PLAN_BUFFER;
  }
  return true;
}
