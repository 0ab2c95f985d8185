// `omp simd` promises only that turns of a loop do not depend on each other. GCC also takes it to
// mean that two accesses of one turn are apart unless it can tell their distance, and may then move
// a store past a later access. So a turn in which that could matter does not get the pragma.
#include "plan/shape.h"

static bool is_in_loop_of(const plan_use *use, const plan_expr *atom) {
  for (const plan_place *place = use->place; place; place = place->outer)
    if (place->loop && place->loop->var && plan_mentions(atom, place->loop->var)) return true;
  return false;
}

static bool is_in_a_loop(const plan_use *use) {
  for (const plan_place *place = use->place; place; place = place->outer)
    if (place->loop) return true;
  return false;
}

// Without the counters of the turn's own loops, which are constants once those are unrolled.
// Returns false if the rest depends on them too.
static bool steady_part(arena *a, const plan_use *use, uint32_t dimension, plan_affine *part,
                        bool *has_counters) {
  plan_affine whole = plan_affine_of(a, use->ref->args[dimension]);
  *part = (plan_affine){.constant = whole.constant};
  VEC_EACH (term, &whole.terms) {
    if (!is_in_loop_of(use, term->atom))
      VEC_PUSH(a, &part->terms, *term);
    else if (term->atom->count)
      return false;
    else
      *has_counters = true;
  }
  return true;
}

// Whether the two are never one element, or are at a distance that a compiler can see.
static bool is_plain_pair(arena *a, const plan_use *one, const plan_use *other) {
  bool is_plain = true;
  for (uint32_t d = 0; d < one->ref->count && d < other->ref->count; d++) {
    plan_affine left, right;
    bool has_counters = false;
    bool is_known = steady_part(a, one, d, &left, &has_counters) &&
                    steady_part(a, other, d, &right, &has_counters) &&
                    !plan_affine_add(a, left, -1, right).terms.count;
    if (is_known && !has_counters && left.constant != right.constant) return true;
    is_plain &= is_known;
  }
  return is_plain;
}

bool plan_suits_simd(arena *a, plan_block turn) {
  plan_uses uses = plan_uses_in(a, turn);
  VEC_EACH (store, &uses) {
    if (!store->is_write || store->ref->var->role != PLAN_BUFFER) continue;
    VEC_EACH (use, &uses) {
      bool may_follow = use > store || (is_in_a_loop(store) && is_in_a_loop(use));
      if (may_follow && use->ref->var == store->ref->var && !is_plain_pair(a, store, use))
        return false;
    }
  }
  return true;
}
