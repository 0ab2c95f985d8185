#include "loops/region.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "plan/cost.h"
#include "plan/shape.h"

bool loops_give_up(loops_region *r, const char *format, ...) {
  char text[1024];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(text, sizeof text, format, arguments);
  va_end(arguments);
  r->reason = arena_string(r->context->arena, text, strlen(text));
  return false;
}

loops_outer *loops_outer_of(loops_region *r, const plan_var *var) {
  VEC_EACH (outer, &r->outers)
    if (outer->var == var) return outer;
  return NULL;
}

void loops_guess_sizes(loops_region *r) {
  arena *a = r->context->arena;
  plan_uses uses = plan_uses_in(a, r->block);
  VEC_EACH (outer, &r->outers) {
    uint32_t deepest = 0;
    VEC_EACH (use, &uses) {
      uint32_t depth = 0;
      bool is_bound = false;
      for (const plan_place *at = use->place; at; at = at->outer) {
        if (!at->loop || !at->loop->var || plan_is_short(a, at->loop)) continue;
        is_bound |= plan_mentions(at->loop->upper, outer->var);
        depth += 1 + (plan_typical(at->loop->upper) >= LOOPS_USUAL_LENGTH);
      }
      if (is_bound && depth > deepest) deepest = depth;
    }
    outer->is_size = deepest && outer->var->role == PLAN_PARAMETER;
    if (deepest == 1 && isnan(outer->guess)) outer->var->typical = LOOPS_USUAL_LENGTH;
  }
}

void loops_swap_guesses(loops_region *r) {
  VEC_EACH (outer, &r->outers) {
    double usual = outer->var->typical;
    if (!isnan(outer->guess)) outer->var->typical = outer->guess, outer->guess = usual;
  }
}

static plan_block keep_needed(arena *a, plan_block block, const plan_vars *needed) {
  plan_block kept = {0};
  VEC_EACH (item, &block) {
    plan_stmt *s = plan_new_stmt(a, **item);
    const plan_var *target = s->target ? plan_root(s->target)->var : NULL;
    if (target && target->role == PLAN_LOCAL && !plan_has_var(needed, target)) continue;
    s->body = keep_needed(a, s->body, needed);
    s->other = keep_needed(a, s->other, needed);
    if ((s->kind == PLAN_IF || s->kind == PLAN_FOR) && !s->body.count && !s->other.count) continue;
    if (s->kind == PLAN_IF && !s->body.count)
      s->value = plan_negation(a, s->value), s->body = s->other, s->other = (plan_block){0};
    VEC_PUSH(a, &kept, s);
  }
  return kept;
}

plan_block loops_without_unused(arena *a, plan_block block) {
  plan_vars needed = {0};
  for (;;) {
    plan_block kept = keep_needed(a, block, &needed);
    plan_uses uses = plan_uses_in(a, kept);
    uint32_t known = needed.count;
    VEC_EACH (use, &uses)
      if (use->ref->var->role == PLAN_LOCAL) plan_add_var(a, &needed, use->ref->var);
    if (needed.count == known) return kept;
  }
}
