#include "loops/scan.h"

#include "base/bits.h"

bool loops_is_fixed(const loops_atom *atom, const plan_stmt *loop) {
  VEC_EACH (swap, &atom->fixed)
    if (swap->from->var == loop->var) return true;
  return false;
}

static uint32_t common_depth(loops_atoms atoms) {
  uint32_t depth = atoms.items[0]->loops.count;
  VEC_EACH (atom, &atoms) {
    depth = MIN_OF(depth, (*atom)->loops.count);
    while (depth && (*atom)->loops.items[depth - 1] != atoms.items[0]->loops.items[depth - 1])
      depth--;
  }
  return depth;
}

plan_block loops_common(arena *a, loops_atoms atoms) {
  plan_block common = {0};
  for (uint32_t depth = common_depth(atoms), i = 0; i < depth; i++) {
    const plan_stmt *loop = atoms.items[0]->loops.items[i];
    bool is_free = true;
    VEC_EACH (atom, &atoms) is_free &= !loops_is_fixed(*atom, loop);
    if (is_free) VEC_PUSH(a, &common, (plan_stmt *)loop);
  }
  return common;
}

static plan_space replaced(arena *a, plan_space space, plan_swaps swaps) {
  plan_space result = {0};
  VEC_EACH (sum, &space) {
    plan_affine moved = *sum;
    VEC_EACH (swap, &swaps)
      moved = plan_affine_add(a, moved, plan_factor_of(*sum, swap->from->var),
                              plan_difference(a, swap->to, swap->from));
    if (moved.terms.count || moved.constant < 0) VEC_PUSH(a, &result, moved);
  }
  return result;
}

plan_space loops_domain(arena *a, const loops_atom *atom) {
  return replaced(a, atom->domain, atom->fixed);
}

// The atom's domain without the counters of its loops from `depth` on.
static plan_space shadow_of(plan_context *c, const loops_atom *atom, uint32_t depth) {
  plan_space space = loops_domain(c->arena, atom);
  for (uint32_t i = atom->loops.count; i-- > depth;)
    space = plan_space_without(c, space, atom->loops.items[i]->var);
  return space;
}

// The constraints of any of the atoms that hold for them all.
static plan_space hull_of(plan_context *c, loops_atoms atoms, uint32_t depth, plan_space known) {
  arena *a = c->arena;
  if (atoms.count == 1 && depth == atoms.items[0]->loops.count)
    return loops_domain(a, atoms.items[0]);
  plan_space hull = {0};
  VEC_EACH (atom, &atoms) {
    // Only those without inner counters, so that loops keep the bounds that they were written with.
    plan_space own = loops_domain(a, *atom);
    VEC_EACH (sum, &own) {
      bool is_shared = true;
      for (uint32_t i = depth; i < (*atom)->loops.count; i++)
        is_shared &= !plan_factor_of(*sum, (*atom)->loops.items[i]->var);
      VEC_EACH (have, &hull) {
        plan_affine gap = plan_affine_add(a, *have, -1, *sum);
        is_shared &= gap.terms.count || gap.constant;
      }
      VEC_EACH (other, &atoms)
        is_shared =
            is_shared &&
            (other == atom ||
             plan_space_implies(c, plan_space_join(a, loops_domain(a, *other), known), *sum));
      if (is_shared) VEC_PUSH(a, &hull, *sum);
    }
  }
  return hull;
}

typedef struct scanner {
  plan_context *context;
  plan_space known;
  plan_swaps names; // each loop that is made has a counter of its own
  bool *has_failed;
} scanner;

static const plan_expr *bound_of(scanner *s, plan_space space, const plan_var *var, int sign) {
  arena *a = s->context->arena;
  plan_space side = plan_space_side(a, space, var, sign);
  plan_space needed = plan_space_gist(s->context, side, s->known);
  const plan_expr *bound = plan_space_bound(a, needed.count ? needed : side, var);
  *s->has_failed |= !bound;
  return bound ? bound : plan_number(a, 0);
}

// Opens `loops` over the space, one inside the other, and returns the innermost body.
static plan_block *open_loops(scanner *s, plan_block *into, plan_block loops, uint32_t count,
                              plan_space space) {
  arena *a = s->context->arena;
  for (uint32_t i = 0; i < count; i++) {
    plan_space shadow = space;
    for (uint32_t inner = loops.count; --inner > i;)
      shadow = plan_space_without(s->context, shadow, loops.items[inner]->var);
    plan_stmt *loop = plan_new_stmt(a, *loops.items[i]);
    loop->body = (plan_block){0};
    loop->lower = bound_of(s, shadow, loop->var, 1);
    loop->upper = bound_of(s, shadow, loop->var, -1);
    s->known = plan_space_in_loop(a, s->known, loop);
    loop->lower = plan_replace(a, loop->lower, s->names);
    loop->upper = plan_replace(a, loop->upper, s->names);
    loop->var = arena_copy(a, loop->var, sizeof *loop->var);
    plan_swaps names = plan_one_swap(a, plan_ref(a, loops.items[i]->var), plan_ref(a, loop->var));
    VEC_EACH (name, &s->names) VEC_PUSH(a, &names, *name);
    s->names = names;
    VEC_PUSH(a, into, loop);
    into = &loop->body;
  }
  return into;
}

// Tests the part of the space that is not yet known, and that the loops still to come leave alone.
static plan_block *open_test(scanner *s, plan_block *into, plan_space space, plan_block coming) {
  arena *a = s->context->arena;
  plan_space ready = {0};
  VEC_EACH (sum, &space) {
    bool is_ready = true;
    VEC_EACH (loop, &coming) is_ready &= !plan_factor_of(*sum, (*loop)->var);
    if (is_ready) VEC_PUSH(a, &ready, *sum);
  }
  ready = plan_space_gist(s->context, ready, s->known);
  if (!ready.count) return into;
  s->known = plan_space_join(a, s->known, ready);
  plan_stmt *test =
      plan_if(a, plan_replace(a, plan_space_test(a, ready), s->names), (plan_block){0});
  VEC_PUSH(a, into, test);
  return &test->body;
}

// Whether the atoms agree on which of the loops that they share are fixed, and at what.
static bool agree(arena *a, loops_atoms atoms, uint32_t depth) {
  for (uint32_t i = 0; i < depth; i++) {
    const plan_expr *counter = plan_ref(a, atoms.items[0]->loops.items[i]->var);
    VEC_EACH (atom, &atoms)
      if (!plan_same_value(a, plan_replace(a, counter, (*atom)->fixed),
                           plan_replace(a, counter, atoms.items[0]->fixed)))
        return false;
  }
  return true;
}

static void scan_group(scanner s, plan_block *into, loops_atoms atoms, uint32_t done);

// Inside their loops up to `depth`, neighbouring atoms that share the next one form a group.
static void scan_inside(scanner s, plan_block *into, loops_atoms atoms, uint32_t depth) {
  arena *a = s.context->arena;
  for (uint32_t from = 0, to; from < atoms.count; from = to) {
    const loops_atom *first = atoms.items[from];
    for (to = from + 1; to < atoms.count && first->loops.count > depth &&
                        common_depth((loops_atoms){atoms.items + from, to + 1 - from, 0}) > depth;)
      to++;
    if (first->loops.count > depth) {
      scan_group(s, into, (loops_atoms){atoms.items + from, to - from, 0}, depth);
      continue;
    }
    scanner own = s;
    plan_block body =
        plan_replace_block(a, plan_replace_block(a, first->body, first->fixed), s.names);
    plan_append(a, open_test(&own, into, loops_domain(a, first), (plan_block){0}), body);
  }
}

static void scan_group(scanner s, plan_block *into, loops_atoms atoms, uint32_t done) {
  arena *a = s.context->arena;
  uint32_t depth = common_depth(atoms);
  *s.has_failed |= !agree(a, atoms, depth);
  plan_block loops = {0};
  for (uint32_t i = done; i < depth; i++)
    if (!loops_is_fixed(atoms.items[0], atoms.items[0]->loops.items[i]))
      VEC_PUSH(a, &loops, (plan_stmt *)atoms.items[0]->loops.items[i]);
  plan_space hull = hull_of(s.context, atoms, depth, s.known);
  into = open_test(&s, into, hull, loops);
  into = open_loops(&s, into, loops, loops.count, hull);
  scan_inside(s, into, atoms, depth);
}

plan_stmt *loops_scan_stage(plan_context *c, loops_atoms atoms, uint32_t axes, plan_space known,
                            plan_stage stage) {
  arena *a = c->arena;
  uint32_t depth = common_depth(atoms);
  bool has_failed = !agree(a, atoms, depth);
  if (has_failed) return NULL;
  scanner s = {c, known, {0}, &has_failed};
  plan_block common = loops_common(a, atoms), loops = {0}, whole = {0};
  for (int is_axis = 1; is_axis >= 0; is_axis--) {
    for (uint32_t i = 0; i < common.count; i++)
      if ((int)(axes >> i & 1) == is_axis) VEC_PUSH(a, &loops, common.items[i]);
    if (is_axis) stage.axes = loops.count;
  }
  plan_space hull = hull_of(c, atoms, depth, known);
  plan_stmt *made =
      plan_new_stmt(a, (plan_stmt){.kind = PLAN_STAGE,
                                   .line = common.count ? common.items[0]->line
                                                        : atoms.items[0]->body.items[0]->line,
                                   .stage = arena_copy(a, &stage, sizeof stage)});
  plan_block *into = open_test(&s, &whole, hull, loops);
  VEC_PUSH(a, into, made);
  into = open_loops(&s, &made->body, loops, stage.axes, hull);
  for (uint32_t i = 0; i < stage.axes; i++) plan_axis(made, i)->descends = false;
  plan_block inner = plan_part(loops, stage.axes, loops.count);
  into = open_test(&s, into, hull, inner);
  scan_inside(s, open_loops(&s, into, inner, inner.count, hull), atoms, depth);
  return has_failed ? NULL : whole.items[0];
}

plan_stmt *loops_scan_steps(plan_context *c, loops_atoms atoms, plan_var *var, plan_space known) {
  bool has_failed = false;
  scanner s = {c, known, {0}, &has_failed};
  const plan_expr *lower = NULL, *upper = NULL;
  VEC_EACH (atom, &atoms) {
    plan_space shadow = shadow_of(c, *atom, 0);
    lower = plan_space_outermost(c, known, PLAN_MIN, lower, bound_of(&s, shadow, var, 1));
    upper = plan_space_outermost(c, known, PLAN_MAX, upper, bound_of(&s, shadow, var, -1));
  }
  return has_failed ? NULL : plan_for(c->arena, var, lower, upper, (plan_block){0});
}
