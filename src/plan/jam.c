// Moves the loop over neighbouring items inside the loops of an item.
#include "plan/shape.h"

typedef struct jam {
  arena *arena;
  const plan_lanes *lanes;
  plan_var *lane;
  const plan_expr *lower, *upper;
} jam;

static bool has_long_loop(arena *a, const plan_stmt *s) {
  if (s->kind == PLAN_FOR && !plan_is_short(a, s)) return true;
  VEC_EACH (inner, &s->body)
    if (has_long_loop(a, *inner)) return true;
  VEC_EACH (inner, &s->other)
    if (has_long_loop(a, *inner)) return true;
  return false;
}

static plan_block jam_block(jam *j, plan_block block) {
  arena *a = j->arena;
  plan_block result = {0};
  plan_stmt *run = NULL;
  VEC_EACH (item, &block) {
    if (has_long_loop(a, *item)) {
      plan_stmt *s = plan_new_stmt(a, **item);
      s->body = jam_block(j, s->body);
      s->other = jam_block(j, s->other);
      VEC_PUSH(a, &result, s);
      run = NULL;
      continue;
    }
    if (!run) {
      run = plan_for(a, j->lane, j->lower, j->upper, (plan_block){0});

      VEC_PUSH(a, &result, run);
    }
    VEC_PUSH(a, &run->body, *item);
  }
  VEC_EACH (item, &result) {
    plan_stmt *s = *item;
    if (s->kind != PLAN_FOR || s->var != j->lane) continue;
    s->pragma = j->lanes->kind == PLAN_JAM    ? "GCC unroll 8"
                : plan_suits_simd(a, s->body) ? "omp simd"
                                              : NULL;
  }
  return result;
}

// A local that one pass over the lanes leaves for another needs a place for each lane. One that is
// within a single pass does too, unless that pass begins by setting it.
static bool is_kept(const jam *j, const plan_uses *uses, const plan_use *first) {
  const plan_stmt *pass = NULL;
  VEC_EACH (use, uses) {
    if (use->ref->var != first->ref->var) continue;
    const plan_place *place = use->place;
    while (!place->loop || place->loop->var != j->lane) place = place->outer;
    if (pass && pass != place->loop) return true;
    pass = place->loop;
  }
  return !first->is_write || first->place->loop != pass;
}

plan_block plan_jam(arena *a, const plan_lanes *lanes, const plan_expr *lower,
                    const plan_expr *upper) {
  const plan_stmt *stage = lanes->stage;
  jam j = {a, lanes, plan_axis(stage, stage->stage->axes - 1)->var, lower, upper};
  plan_block block = jam_block(&j, plan_item(stage));
  plan_uses uses = plan_uses_in(a, block);
  const plan_expr *index = plan_minus(a, plan_ref(a, j.lane), lower);
  plan_vars seen = {0};
  plan_swaps swaps = {0};
  VEC_EACH (use, &uses) {
    plan_var *var = use->ref->var;
    if (var->role != PLAN_LOCAL || plan_has_var(&seen, var)) continue;
    VEC_PUSH(a, &seen, var);
    if (!is_kept(&j, &uses, use)) continue;
    plan_var *each = plan_new_var(a, var->name, var->type, PLAN_LOCAL);
    each->rank = 1;
    each->sizes[0] = plan_number(a, lanes->width);
    VEC_PUSH(a, &swaps, (plan_swap){use->ref, plan_element(a, each, &index)});
  }
  return plan_replace_block(a, block, swaps);
}
