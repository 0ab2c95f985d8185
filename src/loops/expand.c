// A scratch array, which each turn of a nest fills before it reads it, becomes a temporary with a
// row for each turn. The last turn's row is copied back.
#include "loops/region.h"
#include "plan/cost.h"

// Of the temporary, in elements. A job for which it would be larger does not apply.
enum { MOST_EXPANDED = 1 << 27 };

static bool is_boxed(const plan_stmt *loop) {
  return loop && loop->kind == PLAN_FOR && plan_is_fixed(loop->lower) && plan_is_fixed(loop->upper);
}

static bool is_within(const plan_place *place, const plan_place *outer) {
  while (place && place != outer) place = place->outer;
  return place;
}

// `first` is the first use of its buffer.
static bool is_scratch(plan_context *c, const plan_uses *uses, const plan_use *first) {
  arena *a = c->arena;
  const plan_place *fill = first->place;
  if (!first->is_write || first->whole != first->ref || first->ref->count != 1 || !fill ||
      !fill->outer)
    return false;
  uint32_t depth = 0;
  for (const plan_place *at = fill; at; at = at->outer)
    if (!is_boxed(at->loop) || ++depth > 3) return false;
  if (!plan_same_value(a, first->ref->args[0], plan_ref(a, fill->loop->var))) return false;
  bool is_read = false;
  VEC_EACH (use, uses) {
    if (use->ref->var != first->ref->var) continue;
    const plan_expr *index = use->ref->args[0];
    plan_space here = plan_space_at(a, use->place);
    is_read |= !use->is_write;
    if (is_within(use->place, fill)
            ? !plan_equal(use->ref, first->ref)
            : !is_within(use->place, fill->outer) || !plan_is_affine(plan_affine_of(a, index)) ||
                  !plan_space_implies(c, here, plan_difference(a, index, fill->loop->lower)) ||
                  !plan_space_implies(
                      c, here, plan_difference(a, plan_plus(a, fill->loop->upper, -1), index)))
      return false;
  }
  return is_read;
}

typedef struct expander {
  arena *arena;
  const plan_var *scratch;
  plan_var *rows;
  const plan_stmt *loops[3];
  const plan_expr *turns[3]; // of each loop, counted from 0; the last is not used
} expander;

static const plan_expr *in_row(void *context, const plan_expr *e) {
  expander *x = context;
  if (e->op != PLAN_REF || e->var != x->scratch) return NULL;
  uint32_t last = x->rows->rank - 1;
  x->turns[last] = plan_minus(x->arena, e->args[0], x->loops[last]->lower);
  return plan_element(x->arena, x->rows, x->turns);
}

static void expand(loops_region *r, const plan_use *first, loops_variant *v) {
  arena *a = r->context->arena;
  plan_var *scratch = first->ref->var;
  plan_var *rows =
      plan_new_var(a, plan_format(a, "%s_rows", scratch->name), scratch->type, PLAN_BUFFER);
  expander x = {.arena = a, .scratch = scratch, .rows = rows};
  for (const plan_place *at = first->place; at; at = at->outer) rows->rank++;
  const plan_expr *count = NULL, *size = NULL, *applies = NULL;
  uint32_t d = rows->rank;
  for (const plan_place *at = first->place; at; at = at->outer) {
    const plan_stmt *loop = x.loops[--d] = at->loop;
    const plan_expr *turns = rows->sizes[d] = plan_minus(a, loop->upper, loop->lower);
    x.turns[d] = plan_minus(a, plan_ref(a, loop->var), loop->lower);
    count = count ? plan_binary(a, PLAN_MUL, count, turns) : plan_cast(a, &plan_long, turns);
    size = size ? plan_binary(a, PLAN_MUL, size, turns) : plan_cast(a, &plan_double, turns);
    applies = plan_both(a, plan_binary(a, PLAN_GT, turns, plan_number(a, 0)), applies);
  }
  rows->is_written = rows->is_apart = true;
  rows->first = plan_number(a, 0), rows->last = plan_plus(a, count, -1);
  v->applies = plan_both(a, applies, plan_binary(a, PLAN_LE, size, plan_number(a, MOST_EXPANDED)));
  v->block = plan_map_block(a, v->block, in_row, &x);
  VEC_PUSH(a, &v->temporaries, rows);

  for (d = 0; d < rows->rank; d++)
    x.turns[d] = x.loops[d]->descends ? plan_number(a, 0) : plan_plus(a, rows->sizes[d], -1);
  plan_stmt *back = plan_new_stmt(a, *first->place->loop);
  back->var = arena_copy(a, back->var, sizeof *back->var);
  const plan_expr *index = plan_ref(a, back->var), *element = plan_element(a, scratch, &index);
  back->body = plan_just(a, plan_assign(a, element, in_row(&x, element)));
  back->body.items[0]->line = back->line;
  VEC_PUSH(a, &v->block, back);
}

// A nest that outgrows the limit would run as written, so one that is likely to is left as it is.
static bool is_likely_to_fit(loops_region *r, const plan_place *place) {
  double elements = 1;
  loops_swap_guesses(r);
  for (; place; place = place->outer) elements *= plan_turns(place->loop);
  loops_swap_guesses(r);
  return elements <= MOST_EXPANDED;
}

bool loops_expand(loops_region *r, loops_variant *v) {
  plan_uses uses = plan_uses_in(r->context->arena, v->block);
  plan_vars seen = {0};
  VEC_EACH (use, &uses) {
    plan_var *var = use->ref->var;
    if (var->role != PLAN_BUFFER || plan_has_var(&seen, var)) continue;
    VEC_PUSH(r->context->arena, &seen, var);
    if (!is_scratch(r->context, &uses, use) || !is_likely_to_fit(r, use->place)) continue;
    expand(r, use, v);
    return true;
  }
  return false;
}
