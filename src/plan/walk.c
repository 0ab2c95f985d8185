#include "plan/walk.h"

#include "plan/affine.h"

typedef struct collector {
  arena *arena;
  plan_uses uses;
  const plan_stmt *stmt;
} collector;

static const plan_place *within(collector *c, const plan_place *outer, const plan_stmt *loop,
                                const plan_expr *test) {
  return arena_copy(c->arena, &(plan_place){outer, loop, test}, sizeof(plan_place));
}

static void collect(collector *c, const plan_expr *e, const plan_place *place, bool is_write) {
  if (!e) return;
  if (e->op == PLAN_SELECT || e->op == PLAN_BOTH || e->op == PLAN_EITHER) {
    collect(c, e->args[0], place, false);
    for (uint32_t i = 1; i < e->count; i++) {
      bool is_true = i == 1 && e->op != PLAN_EITHER;
      const plan_expr *test = is_true ? e->args[0] : plan_negation(c->arena, e->args[0]);
      collect(c, e->args[i], within(c, place, NULL, test), false);
    }
    return;
  }
  const plan_expr *root = e;
  for (; root->op == PLAN_FIELD; root = root->args[0])
    if (root->count > 1) collect(c, root->args[1], place, false);
  if (root != e && root->op != PLAN_REF) {
    collect(c, root, place, false);
    return;
  }
  for (uint32_t i = 0; i < root->count; i++) collect(c, root->args[i], place, false);
  if (root->op == PLAN_REF)
    VEC_PUSH(c->arena, &c->uses, (plan_use){root, e, c->stmt, place, is_write});
}

static void collect_block(collector *c, plan_block block, const plan_place *place) {
  VEC_EACH (item, &block) {
    const plan_stmt *s = c->stmt = *item;
    bool is_loop = s->kind == PLAN_FOR || s->kind == PLAN_WHILE;
    const plan_place *inside = is_loop ? within(c, place, s, NULL) : place, *other = inside;
    collect(c, s->lower, place, false);
    collect(c, s->upper, place, false);
    collect(c, s->value, inside, false);
    collect(c, s->target, place, true);
    if (s->kind == PLAN_IF) {
      inside = within(c, place, NULL, s->value);
      other = within(c, place, NULL, plan_negation(c->arena, s->value));
    }
    collect_block(c, s->body, inside);
    collect_block(c, s->other, other);
  }
}

plan_uses plan_uses_in(arena *a, plan_block block) {
  collector c = {.arena = a};
  collect_block(&c, block, NULL);
  return c.uses;
}

plan_uses plan_uses_of(arena *a, const plan_expr *e) {
  collector c = {.arena = a};
  collect(&c, e, NULL, false);
  return c.uses;
}

bool plan_mentions(const plan_expr *e, const plan_var *var) {
  if (!e) return false;
  for (uint32_t i = 0; i < e->count; i++)
    if (plan_mentions(e->args[i], var)) return true;
  return e->op == PLAN_REF && e->var == var;
}

bool plan_mentions_role(const plan_expr *e, plan_role role) {
  if (!e) return false;
  for (uint32_t i = 0; i < e->count; i++)
    if (plan_mentions_role(e->args[i], role)) return true;
  return e->op == PLAN_REF && e->var->role == role;
}

bool plan_block_mentions(plan_block block, const plan_var *var) {
  VEC_EACH (item, &block) {
    const plan_stmt *s = *item;
    if (plan_mentions(s->target, var) || plan_mentions(s->value, var) ||
        plan_mentions(s->lower, var) || plan_mentions(s->upper, var) ||
        plan_block_mentions(s->body, var) || plan_block_mentions(s->other, var))
      return true;
  }
  return false;
}

bool plan_block_writes(plan_block block, const plan_var *var) {
  VEC_EACH (item, &block) {
    const plan_stmt *s = *item;
    if ((s->target && plan_root(s->target)->var == var) || s->var == var ||
        plan_block_writes(s->body, var) || plan_block_writes(s->other, var))
      return true;
  }
  return false;
}

bool plan_block_changes(plan_block block, const plan_expr *e) {
  for (uint32_t i = 0; i < e->count; i++)
    if (plan_block_changes(block, e->args[i])) return true;
  return e->op == PLAN_REF && plan_block_writes(block, e->var);
}

bool plan_block_has(plan_block block, plan_kind kind) {
  VEC_EACH (s, &block)
    if ((*s)->kind == kind || plan_block_has((*s)->body, kind) || plan_block_has((*s)->other, kind))
      return true;
  return false;
}

bool plan_block_jumps(plan_block block, plan_kind kind) {
  VEC_EACH (s, &block)
    if ((*s)->kind == kind || ((*s)->kind == PLAN_IF && (plan_block_jumps((*s)->body, kind) ||
                                                         plan_block_jumps((*s)->other, kind))))
      return true;
  return false;
}

bool plan_may_trap(const plan_expr *e) {
  for (uint32_t i = 0; i < e->count; i++)
    if (plan_may_trap(e->args[i])) return true;
  if (e->op == PLAN_CALL) return !e->function->is_library;
  return (e->op == PLAN_DIV || e->op == PLAN_MOD) && plan_is_integer(e->type) &&
         (e->args[1]->op != PLAN_INTEGER || e->args[1]->integer <= 0);
}

static bool reads_only_parameters(const plan_expr *e) {
  for (uint32_t i = 0; i < e->count; i++)
    if (!reads_only_parameters(e->args[i])) return false;
  return e->op != PLAN_REF || e->var->role == PLAN_PARAMETER;
}

bool plan_is_fixed(const plan_expr *e) {
  return reads_only_parameters(e) && !plan_may_trap(e);
}

uint32_t plan_size(const plan_expr *e) {
  uint32_t size = 1;
  for (uint32_t i = 0; i < e->count; i++) size += plan_size(e->args[i]);
  return size;
}

const plan_expr *plan_map(arena *a, const plan_expr *e, plan_mapper *mapper, void *context) {
  const plan_expr *mapped = e ? mapper(context, e) : NULL;
  if (!e || mapped) return mapped;
  const plan_expr *args[e->count + 1];
  bool is_changed = false;
  for (uint32_t i = 0; i < e->count; i++) {
    args[i] = plan_map(a, e->args[i], mapper, context);
    if (args[i] == e->args[i]) continue;
    is_changed = true;
    if (e->op == PLAN_REF) args[i] = plan_tidy(a, args[i]);
  }
  if (!is_changed) return e;
  if (e->op == PLAN_CAST) return plan_cast(a, e->type, args[0]);
  bool is_arithmetic = e->op >= PLAN_MUL && e->op <= PLAN_SUB;
  return is_arithmetic ? plan_binary(a, e->op, args[0], args[1])
                       : plan_rebuild(a, e, e->count, args);
}

static const plan_expr *map_bound(arena *a, const plan_expr *e, plan_mapper *mapper,
                                  void *context) {
  const plan_expr *mapped = plan_map(a, e, mapper, context);
  return mapped == e ? e : plan_tidy(a, mapped);
}

plan_block plan_map_block(arena *a, plan_block block, plan_mapper *mapper, void *context) {
  plan_block copy = {0};
  VEC_EACH (item, &block) {
    plan_stmt *s = plan_new_stmt(a, **item);
    s->target = plan_map(a, s->target, mapper, context);
    s->value = plan_map(a, s->value, mapper, context);
    s->lower = map_bound(a, s->lower, mapper, context);
    s->upper = map_bound(a, s->upper, mapper, context);
    s->body = plan_map_block(a, s->body, mapper, context);
    s->other = plan_map_block(a, s->other, mapper, context);
    VEC_PUSH(a, &copy, s);
  }
  return copy;
}

typedef struct swapper {
  arena *arena;
  plan_swaps swaps;
} swapper;

static const plan_expr *swapped(void *context, const plan_expr *e) {
  const swapper *s = context;
  VEC_EACH (swap, &s->swaps)
    if (plan_equal(swap->from, e)) return plan_cast(s->arena, e->type, swap->to);
  return NULL;
}

const plan_expr *plan_replace(arena *a, const plan_expr *e, plan_swaps swaps) {
  return plan_map(a, e, swapped, &(swapper){a, swaps});
}

plan_block plan_replace_block(arena *a, plan_block block, plan_swaps swaps) {
  return plan_map_block(a, block, swapped, &(swapper){a, swaps});
}

plan_swaps plan_one_swap(arena *a, const plan_expr *from, const plan_expr *to) {
  plan_swaps swaps = {0};
  VEC_PUSH(a, &swaps, (plan_swap){from, to});
  return swaps;
}
