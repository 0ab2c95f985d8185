// A scalar that lives across a loop keeps all of that loop in one atom. The statements in it that
// have nothing to do with the scalar, or with their neighbours, are given a loop of their own.
#include "loops/region.h"

static bool has_locals(arena *a, plan_block block) {
  plan_uses uses = plan_uses_in(a, block);
  VEC_EACH (use, &uses)
    if (use->ref->var->role == PLAN_LOCAL) return true;
  return false;
}

static bool are_independent(plan_context *c, plan_space known, plan_block one, plan_block other) {
  arena *a = c->arena;
  plan_uses first = plan_uses_in(a, one), second = plan_uses_in(a, other);
  VEC_EACH (own, &first)
    VEC_EACH (use, &second)
      if (own->ref->var == use->ref->var && (own->is_write || use->is_write) &&
          plan_may_meet(c, plan_space_join(a, known, plan_space_at(a, own->place)), own->ref, use))
        return false;
  return true;
}

// Whether the statement shares a local with those before it.
static bool is_glued(arena *a, plan_block block, uint32_t at) {
  plan_uses uses = plan_uses_in(a, plan_part(block, at, at + 1));
  VEC_EACH (use, &uses)
    if (use->ref->var->role == PLAN_LOCAL &&
        plan_block_mentions(plan_part(block, 0, at), use->ref->var))
      return true;
  return false;
}

// Takes what it can from the loop at `at`, and puts it in `freed`, to run before the whole block.
static void take_from(plan_context *c, plan_space known, plan_block block, uint32_t at,
                      plan_block *freed) {
  arena *a = c->arena;
  plan_stmt *loop = block.items[at];
  if (!plan_space_is_affine(plan_space_in_loop(a, (plan_space){0}, loop))) return;
  for (uint32_t i = 0; i < loop->body.count; i++) {
    plan_block whole = loop->body, part = plan_part(whole, i, i + 1);
    if (has_locals(a, part)) continue;
    plan_stmt *own = plan_new_stmt(a, *loop);
    own->var = arena_copy(a, loop->var, sizeof *loop->var);
    own->body = plan_replace_block(a, part,
                                   plan_one_swap(a, plan_ref(a, loop->var), plan_ref(a, own->var)));
    loop->body = (plan_block){0};
    plan_append(a, &loop->body, plan_part(whole, 0, i));
    plan_append(a, &loop->body, plan_part(whole, i + 1, whole.count));
    if (are_independent(c, known, plan_just(a, own), plan_part(block, 0, at + 1))) {
      VEC_PUSH(a, freed, own);
      i--;
    } else {
      loop->body = whole;
    }
  }
}

static plan_block unglue(plan_context *c, plan_space known, plan_block block, bool *is_changed) {
  arena *a = c->arena;
  plan_block freed = {0}, kept = {0};
  VEC_EACH (item, &block) {
    plan_stmt *s = plan_new_stmt(a, **item);
    VEC_PUSH(a, &kept, s);
    if (s->kind != PLAN_FOR) continue;
    if (is_glued(a, kept, kept.count - 1))
      take_from(c, known, kept, kept.count - 1, &freed);
    else
      s->body = unglue(c, plan_space_join(a, known, plan_space_at(a, &(plan_place){.loop = s})),
                       s->body, is_changed);
  }
  *is_changed |= freed.count != 0;
  plan_append(a, &freed, kept);
  return freed;
}

bool loops_unglue(loops_region *r, plan_block *block) {
  bool is_changed = false;
  *block = unglue(r->context, r->assumed, *block, &is_changed);
  return is_changed;
}
