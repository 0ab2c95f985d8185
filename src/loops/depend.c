#include "loops/depend.h"

#include "plan/emit/print.h"

enum { MOST_ATOMS = 96, MOST_QUESTIONS = 60000, MOST_DEPTH = PLAN_MOST_AXES };

static const plan_affine zero;

static void add_atom(loops_graph *g, const loops_atom *around, plan_block body) {
  arena *a = g->context->arena;
  loops_atom *atom = arena_copy(a, around, sizeof *around);
  atom->index = g->atoms.count, atom->body = body, atom->uses = plan_uses_in(a, body);
  VEC_PUSH(a, &g->atoms, atom);
}

static bool with_test(arena *a, plan_space *space, const plan_expr *test) {
  plan_space more = {0};
  if (plan_space_add_test(a, &more, test) && plan_space_is_affine(more)) {
    *space = plan_space_join(a, *space, more);
    return true;
  }
  if (!plan_is_fixed(test)) return false;
  const plan_expr *flag = plan_binary(a, PLAN_NE, test, plan_number(a, 0));
  *space = plan_space_with(a, *space, plan_affine_of(a, plan_plus(a, flag, -1)));
  return true;
}

// The end of the statements that share locals with the one at `from`.
static uint32_t glued_end(arena *a, plan_block block, uint32_t from) {
  uint32_t to = from + 1;
  for (uint32_t i = from; i < to; i++) {
    plan_uses uses = plan_uses_in(a, plan_part(block, i, i + 1));
    VEC_EACH (use, &uses)
      while (use->ref->var->role == PLAN_LOCAL &&
             plan_block_mentions(plan_part(block, to, block.count), use->ref->var))
        to++;
  }
  return to;
}

static void find_atoms(loops_graph *g, plan_block block, const loops_atom *around);

static bool enter(loops_graph *g, const plan_stmt *s, const loops_atom *around) {
  arena *a = g->context->arena;
  loops_atom inside = *around, other = *around;
  if (s->kind == PLAN_FOR && around->loops.count < MOST_DEPTH) {
    inside.domain = plan_space_in_loop(a, inside.domain, s);
    if (!plan_space_is_affine(inside.domain)) return false;
    inside.loops = (__typeof__(inside.loops)){0};
    VEC_EACH (loop, &around->loops) VEC_PUSH(a, &inside.loops, *loop);
    VEC_PUSH(a, &inside.loops, s);
  } else if (s->kind != PLAN_IF ||
             !(plan_block_has(s->body, PLAN_FOR) || plan_block_has(s->other, PLAN_FOR)) ||
             !with_test(a, &inside.domain, s->value) ||
             (s->other.count && !with_test(a, &other.domain, plan_negation(a, s->value)))) {
    return false;
  }
  find_atoms(g, s->body, &inside);
  find_atoms(g, s->other, &other);
  return true;
}

static void find_atoms(loops_graph *g, plan_block block, const loops_atom *around) {
  for (uint32_t from = 0, to; from < block.count; from = to) {
    to = glued_end(g->context->arena, block, from);
    if (to > from + 1 || !enter(g, block.items[from], around))
      add_atom(g, around, plan_part(block, from, to));
  }
}

// The counter of an outer loop that the atom reads with, where it writes with that of this loop.
static const plan_expr *pivot_of(const loops_atom *atom, uint32_t depth) {
  VEC_EACH (write, &atom->uses)
    VEC_EACH (read, &atom->uses) {
      if (!write->is_write || read->is_write || write->ref->var != read->ref->var) continue;
      for (uint32_t d = 0; d < write->ref->count; d++) {
        const plan_expr *own = write->ref->args[d], *pivot = read->ref->args[d];
        if (own->op == PLAN_REF && own->var == atom->loops.items[depth]->var &&
            pivot->op == PLAN_REF && pivot->var == atom->loops.items[0]->var)
          return pivot;
      }
    }
  return NULL;
}

static void add_pieces(loops_graph *g, const loops_atom *atom, uint32_t depth) {
  arena *a = g->context->arena;
  if (depth && plan_space_is_empty(g->context, atom->domain)) return;
  if (depth >= atom->loops.count) return add_atom(g, atom, atom->body);
  const plan_expr *pivot = depth && depth < 3 ? pivot_of(atom, depth) : NULL;
  if (!pivot) return add_pieces(g, atom, depth + 1);
  const plan_expr *counter = plan_ref(a, atom->loops.items[depth]->var);
  static const plan_op sides[] = {PLAN_LT, PLAN_EQ, PLAN_GT};
  for (int i = 0; i < 3; i++) {
    loops_atom piece = *atom;
    plan_space_add_test(a, &piece.domain, plan_binary(a, sides[i], counter, pivot));
    if (sides[i] == PLAN_EQ) {
      piece.fixed = plan_one_swap(a, counter, pivot);
      VEC_EACH (swap, &atom->fixed) VEC_PUSH(a, &piece.fixed, *swap);
    }
    add_pieces(g, &piece, depth + 1);
  }
}

static plan_affine twin(loops_graph *g, plan_affine sum) {
  arena *a = g->context->arena;
  plan_affine result = {.constant = sum.constant};
  VEC_EACH (term, &sum.terms) {
    const plan_expr *atom = term->atom;
    if (atom->op == PLAN_REF && atom->var->role == PLAN_ITERATOR) {
      uint32_t i = 0;
      while (i < g->twins.count && g->twins.items[i].from->var != atom->var) i++;
      if (i == g->twins.count)
        VEC_PUSH(a, &g->twins,
                 (plan_swap){atom, plan_ref(a, arena_copy(a, atom->var, sizeof(plan_var)))});
      atom = g->twins.items[i].to;
    }
    VEC_PUSH(a, &result.terms, (plan_term){atom, term->factor});
  }
  return result;
}

static plan_affine gap_of(loops_graph *g, plan_affine earlier, plan_affine later) {
  return plan_affine_add(g->context->arena, twin(g, later), -1, earlier);
}

static plan_space with_zero(arena *a, plan_space space, plan_affine sum) {
  plan_affine both[] = {sum, plan_affine_add(a, zero, -1, sum)};
  return plan_space_join(a, space, (plan_space){both, 2, 2});
}

static plan_space with_sign(arena *a, plan_space space, plan_affine sum, int sign) {
  sum = plan_affine_add(a, (plan_affine){.constant = -1}, sign, sum);
  return plan_space_join(a, space, (plan_space){&sum, 1, 1});
}

bool loops_is_tired(const loops_graph *g) {
  return g->questions > MOST_QUESTIONS;
}

static bool has_points(loops_graph *g, plan_space space) {
  g->questions++;
  return loops_is_tired(g) || !plan_space_is_empty(g->context, space);
}

bool loops_can_differ(loops_graph *g, const loops_dependence *d, plan_affine earlier,
                      plan_affine later, int sign) {
  return has_points(g, with_sign(g->context->arena, d->space, gap_of(g, earlier, later), sign));
}

bool loops_keep_equal(loops_graph *g, loops_dependence *d, plan_affine earlier, plan_affine later) {
  d->space = with_zero(g->context->arena, d->space, gap_of(g, earlier, later));
  return has_points(g, d->space);
}

// Two fields of one record do not meet.
static bool may_meet(const plan_use *one, const plan_use *other) {
  if (one->ref->var != other->ref->var || one->ref->var->role != PLAN_BUFFER) return false;
  bool are_fields = one->whole != one->ref && one->whole->args[0] == one->ref &&
                    other->whole != other->ref && other->whole->args[0] == other->ref;
  return (one->is_write || other->is_write) &&
         !(are_fields && one->whole->field != other->whole->field);
}

// Equal quotients and remainders, as in a[i / n][i % n], come from equal numbers.
static bool is_divided(const plan_expr *ref, uint32_t d) {
  if (d + 1 == ref->count) return false;
  const plan_expr *row = ref->args[d], *column = ref->args[d + 1];
  return row->op == PLAN_DIV && column->op == PLAN_MOD && row->type->class == PLAN_SIGNED &&
         plan_equal(row->args[0], column->args[0]) && plan_equal(row->args[1], column->args[1]) &&
         plan_is_fixed(row->args[1]);
}

static void add_dependences(loops_graph *g, const loops_atom *from, const loops_atom *to,
                            loops_dependence d) {
  arena *a = g->context->arena;
  plan_space later = plan_space_join(a, to->domain, plan_space_at(a, d.later->place));
  plan_space space = plan_space_join(a, from->domain, plan_space_at(a, d.earlier->place));
  VEC_EACH (sum, &later) VEC_PUSH(a, &space, twin(g, *sum));
  for (uint32_t i = 0; i < d.earlier->ref->count; i++) {
    const plan_expr *first = d.earlier->ref->args[i], *second = d.later->ref->args[i];
    if (is_divided(d.earlier->ref, i) && is_divided(d.later->ref, i) &&
        plan_equal(first->args[1], second->args[1]))
      first = first->args[0], second = second->args[0];
    plan_affine one = plan_affine_of(a, first), other = plan_affine_of(a, second);
    if (plan_is_affine(one) && plan_is_affine(other))
      space = with_zero(a, space, gap_of(g, one, other));
  }
  if (!has_points(g, space)) return;
  for (uint32_t i = 0; i < from->loops.count && i < to->loops.count; i++) {
    d.carrier = from->loops.items[i];
    if (d.carrier != to->loops.items[i]) break;
    plan_affine counter = plan_affine_of(a, plan_ref(a, d.carrier->var));
    plan_affine gap = gap_of(g, counter, counter);
    d.space = with_sign(a, space, gap, d.carrier->descends ? -1 : 1);
    if (has_points(g, d.space)) VEC_PUSH(a, &g->dependences, d);
    space = with_zero(a, space, gap);
  }
  d.carrier = NULL, d.space = space;
  if (from->index < to->index && has_points(g, space)) VEC_PUSH(a, &g->dependences, d);
}

static bool is_repeat(const loops_atom *atom, const plan_use *use) {
  for (const plan_use *other = atom->uses.items; other < use; other++)
    if ((other->is_write || !use->is_write) && plan_equal(other->whole, use->whole) &&
        (!other->place || other->place == use->place))
      return true;
  return false;
}

bool loops_analyse(loops_graph *g, plan_block block, bool splits) {
  find_atoms(g, block, &(loops_atom){0});
  if (splits) {
    loops_atoms whole = g->atoms;
    g->atoms = (loops_atoms){0};
    VEC_EACH (atom, &whole) add_pieces(g, *atom, 0);
    if (g->atoms.count <= whole.count) return false;
  }
  if (g->atoms.count > MOST_ATOMS) return false;
  VEC_EACH (from, &g->atoms)
    VEC_EACH (earlier, &(*from)->uses) {
      if (!(earlier->ref->var->is_written) || is_repeat(*from, earlier)) continue;
      VEC_EACH (to, &g->atoms)
        VEC_EACH (later, &(*to)->uses)
          if (may_meet(earlier, later) && !is_repeat(*to, later) && !loops_is_tired(g))
            add_dependences(
                g, *from, *to,
                (loops_dependence){(*from)->index, (*to)->index, earlier, later, NULL, {0}});
    }
  return !loops_is_tired(g);
}

const char *loops_describe(arena *a, const loops_dependence *d) {
  const char *kind = !d->earlier->is_write ? "anti" : d->later->is_write ? "output" : "flow";
  return plan_format(a, "%s dependence on %s: a turn of %s %s %s, and a later one may %s it as %s",
                     kind, d->earlier->ref->var->name, d->carrier->var->name,
                     d->earlier->is_write ? "writes" : "reads", plan_describe(a, d->earlier->whole),
                     d->later->is_write ? "write" : "read", plan_describe(a, d->later->whole));
}
