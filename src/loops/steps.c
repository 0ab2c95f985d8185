#include "loops/steps.h"

#include "base/bits.h"
#include "loops/scan.h"

enum { MOST_ORDERS = 12, MOST_MIXED_ATOMS = 6 };

static loops_time time_of(arena *a, const plan_stmt *loop, loops_time outer, int64_t factor) {
  plan_affine counter = plan_affine_of(a, plan_ref(a, loop->var));
  return (loops_time){plan_affine_add(a, outer.sum, loop->descends ? -factor : factor, counter),
                      loop};
}

// Of the dependences between this atom and those that already have a time.
static bool keeps_dependences(loops_graph *g, loops_group group, const loops_time *order,
                              uint32_t atom) {
  VEC_EACH (d, &group.dependences)
    if (MAX_OF(d->from, d->to) == atom &&
        loops_can_differ(g, d, order[d->from].sum, order[d->to].sum, -1))
      return false;
  return true;
}

static void add_order(loops_graph *g, const loops_time *order, loops_orders *orders) {
  arena *a = g->context->arena;
  VEC_PUSH(a, orders, arena_copy(a, order, g->atoms.count * sizeof *order));
}

static void choose_counters(loops_graph *g, loops_group group, uint32_t at, loops_time *order,
                            loops_orders *orders) {
  if (at == group.atoms.count) return add_order(g, order, orders);
  const loops_atom *atom = group.atoms.items[at];
  VEC_EACH (loop, &atom->loops) {
    if (loops_is_fixed(atom, *loop) || orders->count >= MOST_ORDERS) continue;
    order[atom->index] = time_of(g->context->arena, *loop, (loops_time){0}, 1);
    if (keeps_dependences(g, group, order, atom->index))
      choose_counters(g, group, at + 1, order, orders);
  }
}

static void try_for_all(loops_graph *g, loops_group group, loops_time time, loops_time *order,
                        loops_orders *orders) {
  VEC_EACH (atom, &group.atoms) {
    order[(*atom)->index] = time;
    if (!keeps_dependences(g, group, order, (*atom)->index)) return;
  }
  add_order(g, order, orders);
}

loops_orders loops_find_orders(loops_graph *g, loops_group group, bool may_skew) {
  static const int8_t skews[][3] = {{1, 1}, {2, 1}, {1, 1, 1}, {2, 1, 1}, {4, 2, 1}};
  arena *a = g->context->arena;
  loops_orders orders = {0};
  loops_time *order = ARENA_ARRAY(a, loops_time, g->atoms.count);
  plan_block common = loops_common(a, group.atoms);
  if (group.atoms.count <= MOST_MIXED_ATOMS)
    choose_counters(g, group, 0, order, &orders);
  else
    VEC_EACH (loop, &common)
      try_for_all(g, group, time_of(a, *loop, (loops_time){0}, 1), order, &orders);
  for (size_t i = 0; may_skew && i < COUNT_OF(skews); i++) {
    uint32_t count = skews[i][2] ? 3 : 2;
    if (count > common.count) break;
    loops_time time = {0};
    for (uint32_t k = 0; k < count; k++) time = time_of(a, common.items[k], time, skews[i][k]);
    try_for_all(g, group, time, order, &orders);
  }
  return orders;
}

// The atom where its time is `now`.
static loops_atom *at_time(arena *a, const loops_atom *atom, loops_time time, plan_affine now) {
  const plan_expr *counter = plan_ref(a, time.loop->var);
  plan_affine value =
      plan_affine_add(a, plan_affine_of(a, counter), plan_factor_of(time.sum, time.loop->var),
                      plan_affine_add(a, now, -1, time.sum));
  plan_swaps swap = plan_one_swap(a, counter, plan_affine_expr(a, value));
  loops_atom *copy = arena_copy(a, atom, sizeof *atom);
  copy->fixed = plan_one_swap(a, counter, swap.items[0].to);
  VEC_EACH (old, &atom->fixed)
    VEC_PUSH(a, &copy->fixed, (plan_swap){old->from, plan_tidy(a, plan_replace(a, old->to, swap))});
  return copy;
}

plan_stmt *loops_follow_order(loops_graph *g, loops_group *group, const loops_time *order,
                              plan_space known) {
  arena *a = g->context->arena;
  const loops_time *first = &order[group->atoms.items[0]->index];
  plan_var *var = plan_new_var(a, first->loop->var->name, &plan_int, PLAN_ITERATOR);
  bool descends = first->sum.terms.count == 1;
  VEC_EACH (atom, &group->atoms) {
    const loops_time *time = &order[(*atom)->index];
    descends &= time->loop->descends;
    if (time->loop != first->loop) var->name = "step";
    if (time->sum.terms.count > 1) var->name = "wave";
    VEC_EACH (term, &time->sum.terms)
      if (term->atom->type != &plan_int) var->type = &plan_long;
  }
  plan_affine now =
      plan_affine_add(a, (plan_affine){0}, descends ? -1 : 1, plan_affine_of(a, plan_ref(a, var)));
  loops_group inner = {0};
  VEC_EACH (atom, &group->atoms) {
    loops_atom *copy = at_time(a, *atom, order[(*atom)->index], now);
    VEC_PUSH(a, &inner.atoms, copy);
  }
  plan_stmt *loop = loops_scan_steps(g->context, inner.atoms, var, known);
  if (!loop) return NULL;
  loop->descends = descends;
  loop->line = loops_common(a, group->atoms).count ? loops_common(a, group->atoms).items[0]->line
                                                   : first->loop->line;
  VEC_EACH (d, &group->dependences) {
    loops_dependence left = *d;
    if (loops_keep_equal(g, &left, order[d->from].sum, order[d->to].sum))
      VEC_PUSH(a, &inner.dependences, left);
  }
  *group = inner;
  return loop;
}
