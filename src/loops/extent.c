// The first and last element that a region touches in each buffer. A GPU gets a copy of all between
// them, so there they must be exact. On a CPU they are only compared, and may be too wide.
#include "loops/extent.h"

#include "plan/cost.h"

#define FAR_AWAY (1LL << 40)

// The subscripts at one end of a use's range, if `needs` holds; otherwise the use never happens.
typedef struct corner {
  const plan_expr *at[PLAN_MOST_RANK];
  plan_space needs;
} corner;
typedef VEC(corner) corners;

typedef struct finder {
  loops_region *region;
  plan_context *context;
  plan_uses uses;
  loops_probes probes;
} finder;

const plan_expr *loops_position(arena *a, const plan_var *buffer,
                                const plan_expr *const *subscripts, int dimension) {
  return dimension == LOOPS_WHOLE ? plan_offset(a, buffer, subscripts)
                                  : plan_cast(a, &plan_long, subscripts[dimension]);
}

const plan_expr *loops_narrow_position(arena *a, const plan_expr *ref, int dimension) {
  const plan_expr *e = loops_position(a, ref->var, ref->args, dimension);
  while (e->op == PLAN_CAST && plan_is_integer(e->args[0]->type) &&
         e->args[0]->type != &plan_bool && e->type->class == PLAN_SIGNED &&
         e->args[0]->type->bytes < e->type->bytes)
    e = e->args[0];
  return e;
}

// Loops that usually run are assumed to, which keeps the formulas short.
static void add_needs(finder *f, const plan_use *use, plan_space space, corner *c) {
  loops_region *r = f->region;
  arena *a = f->context->arena;
  bool is_tested = false;
  for (const plan_place *at = use->place; at; at = at->outer)
    is_tested |= at->test && !plan_mentions_role(at->test, PLAN_ITERATOR);
  plan_space needs =
      plan_space_gist(f->context, loops_shadow(f->context, space, use->place), r->assumed);
  VEC_EACH (sum, &needs) {
    if (!is_tested && plan_typical(plan_affine_expr(a, *sum)) >= 2)
      loops_assume(r, (plan_space){sum, 1, 1});
    else
      VEC_PUSH(a, &c->needs, *sum);
  }
}

static bool affine_corner(finder *f, const plan_use *use, int dimension, int sign, corner *c) {
  arena *a = f->context->arena;
  plan_space space = plan_space_at(a, use->place);
  add_needs(f, use, space, c);
  plan_space known = plan_space_join(a, f->region->assumed, c->needs);
  for (uint32_t d = 0; d < use->ref->count; d++) {
    if (dimension != LOOPS_WHOLE && (int)d != dimension) continue;
    plan_affine subscript = plan_affine_of(a, use->ref->args[d]);
    if (!plan_is_affine(subscript)) return false;
    plan_var *end = plan_new_var(a, "end", &plan_long, PLAN_ITERATOR);
    plan_affine gap = plan_affine_add(a, (plan_affine){0}, sign,
                                      plan_difference(a, use->ref->args[d], plan_ref(a, end)));
    plan_space side = plan_space_side(
        a, loops_shadow(f->context, plan_space_with(a, space, gap), use->place), end, -sign);
    plan_space needed = plan_space_gist(f->context, side, known);
    c->at[d] = plan_space_bound(a, needed.count ? needed : side, end);
    if (!c->at[d]) return false;
    if (sign > 0) c->at[d] = plan_plus(a, c->at[d], -1);
    space = plan_space_with(a, space,
                            plan_affine_add(a, (plan_affine){0}, sign,
                                            plan_difference(a, use->ref->args[d], c->at[d])));
  }
  return true;
}

static bool is_box(const plan_place *place) {
  for (; place; place = place->outer)
    if (place->test ? plan_mentions_role(place->test, PLAN_ITERATOR)
                    : !plan_is_fixed(place->loop->lower) || !plan_is_fixed(place->loop->upper))
      return false;
  return true;
}

static bool monotone_corner(finder *f, const plan_use *use, int dimension, int sign, bool is_exact,
                            corner *c) {
  plan_space needs = {0};
  if (is_exact && !is_box(use->place)) return false;
  for (uint32_t d = 0; d < use->ref->count; d++) {
    if (dimension != LOOPS_WHOLE && (int)d != dimension) continue;
    c->at[d] = loops_extreme(f->region, use->ref->args[d], use->place, sign, !is_exact, &needs);
    // A subscript after the first stays within its row.
    if (!c->at[d] && d && use->ref->var->sizes[d] && dimension == LOOPS_WHOLE)
      c->at[d] = sign > 0 ? plan_plus(f->context->arena, use->ref->var->sizes[d], -1)
                          : plan_number(f->context->arena, 0);
    if (!c->at[d]) return false;
  }
  loops_assume(f->region, needs);
  return true;
}

// Whether `one` is always there, and as far out as `other`.
static bool covers(finder *f, const corner *one, const corner *other, int sign) {
  arena *a = f->context->arena;
  plan_space known = plan_space_join(a, f->region->assumed, other->needs);
  if (plan_space_gist(f->context, one->needs, known).count) return false;
  for (uint32_t d = 0; d < PLAN_MOST_RANK; d++) {
    if (!one->at[d]) continue;
    plan_affine lead =
        plan_affine_add(a, (plan_affine){0}, sign, plan_difference(a, one->at[d], other->at[d]));
    if (!plan_space_implies(f->context, known, lead)) return false;
    lead.constant--;
    if (plan_space_implies(f->context, known, lead)) return true;
  }
  return true;
}

static bool is_covered(finder *f, const corners *all, const corner *c, int sign) {
  VEC_EACH (other, all)
    if (covers(f, other, c, sign)) return true;
  return false;
}

static void add_corner(finder *f, corners *all, corner c, int sign) {
  if (is_covered(f, all, &c, sign)) return;
  corners kept = {0};
  VEC_EACH (other, all)
    if (!covers(f, &c, other, sign)) VEC_PUSH(f->context->arena, &kept, *other);
  VEC_PUSH(f->context->arena, &kept, c);
  *all = kept;
}

// Whether the other arm of the branch that the use is in touches the same element.
static bool has_twin(finder *f, const plan_use *use) {
  arena *a = f->context->arena;
  if (!use->place->test || !loops_is_plain(a, use->place->outer)) return false;
  VEC_EACH (other, &f->uses)
    if (other->place && other->place->outer == use->place->outer && other->place->test &&
        plan_equal(other->ref, use->ref) &&
        (plan_equal(other->place->test, plan_negation(a, use->place->test)) ||
         plan_equal(use->place->test, plan_negation(a, other->place->test))))
      return true;
  return false;
}

// A test of the counters alone, which the space does not capture, is likely to guard an edge.
static bool has_hidden_edge(arena *a, const plan_place *place) {
  for (; place; place = place->outer)
    if (place->test && !loops_is_plain(a, &(plan_place){.test = place->test}) &&
        plan_mentions_role(place->test, PLAN_ITERATOR) &&
        !plan_mentions_role(place->test, PLAN_BUFFER) &&
        !plan_mentions_role(place->test, PLAN_LOCAL))
      return true;
  return false;
}

static const plan_expr *outermost(finder *f, const plan_var *buffer, int dimension, corners all,
                                  int sign) {
  arena *a = f->context->arena;
  const plan_expr *end = NULL, *nowhere = plan_number(a, -sign * FAR_AWAY);
  VEC_EACH (c, &all) {
    const plan_expr *one = loops_position(a, buffer, c->at, dimension);
    const plan_expr *test =
        plan_space_test(a, plan_space_gist(f->context, c->needs, f->region->assumed));
    if (test) one = plan_select(a, test, one, nowhere);
    end = end ? plan_binary(a, sign > 0 ? PLAN_MAX : PLAN_MIN, end, one) : one;
  }
  return end ? end : nowhere;
}

// With `may_assume`, a use that may not happen is checked at run time to lie among those that do.
static const plan_expr *end_of(finder *f, const plan_var *buffer, int dimension, int sign,
                               bool is_exact, bool may_assume) {
  arena *a = f->context->arena;
  corners all = {0}, doubtful = {0};
  VEC_EACH (use, &f->uses) {
    if (use->ref->var != buffer) continue;
    plan_use shown = *use;
    if (!loops_is_plain(a, use->place) && has_twin(f, use)) shown.place = use->place->outer;
    bool is_sure =
        is_exact ? loops_is_plain(a, shown.place) : may_assume || !has_hidden_edge(a, shown.place);
    corner c = {0};
    if (!affine_corner(f, &shown, dimension, sign, &c) &&
        !monotone_corner(f, &shown, dimension, sign, is_exact && is_sure, &c))
      return NULL;
    add_corner(f, is_sure ? &all : &doubtful, c, sign);
  }
  const plan_expr *end = outermost(f, buffer, dimension, all, sign);
  VEC_EACH (c, &doubtful) {
    if (is_covered(f, &all, c, sign)) continue;
    if (!may_assume || !all.count) return NULL;
    const plan_expr *own = outermost(f, buffer, dimension, (corners){c, 1, 1}, sign);
    f->region->job.applies = plan_both(a, f->region->job.applies,
                                       plan_binary(a, sign > 0 ? PLAN_LE : PLAN_GE, own, end));
  }
  return end;
}

static bool by_formula(finder *f, const plan_var *buffer, int dimension, bool is_exact,
                       bool may_assume, const plan_expr *ends[2]) {
  plan_space assumed = f->region->assumed;
  for (int side = 0; side < 2; side++)
    ends[side] = end_of(f, buffer, dimension, 2 * side - 1, is_exact, may_assume);
  if (!ends[0] || !ends[1]) f->region->assumed = assumed;
  return ends[0] && ends[1];
}

// The type that all the places come from: the narrower it is, the faster they are searched.
static const plan_type *place_type(finder *f, const plan_var *buffer, int dimension) {
  const plan_type *type = NULL;
  VEC_EACH (use, &f->uses) {
    if (use->ref->var != buffer) continue;
    const plan_expr *e = loops_narrow_position(f->context->arena, use->ref, dimension);

    if (type && type != e->type) return &plan_long;
    type = e->type;
  }
  return type && type->bytes < 8 ? type : &plan_long;
}

static bool by_inspection(finder *f, plan_var *buffer, int dimension, const plan_expr *ends[2]) {
  arena *a = f->context->arena;
  loops_probe probe = {buffer, .dimension = dimension};
  for (int side = 0; side < 2; side++) {
    const char *name = plan_format(a, "%s_%s", buffer->name, side ? "last" : "first");
    probe.ends[side] = plan_new_var(a, name, place_type(f, buffer, dimension), PLAN_BUFFER);
    probe.ends[side]->is_written = true;
    ends[side] = plan_cast(a, &plan_long, plan_ref(a, probe.ends[side]));
  }
  if (!loops_inspect(f->region, (loops_probes){&probe, 1, 1}, &(plan_block){0})) return false;
  VEC_PUSH(a, &f->probes, probe);
  return true;
}

static bool find_ends(finder *f, const loops_outer *outer, int dimension, bool is_exact,
                      const plan_expr *ends[2]) {
  arena *a = f->context->arena;
  plan_var *buffer = outer->var;
  if (by_formula(f, buffer, dimension, is_exact || outer->length, false, ends)) return true;
  if (outer->length) {
    ends[0] = plan_number(a, 0), ends[1] = plan_plus(a, outer->length, -1);
    return true;
  }
  return (dimension < 1 && by_inspection(f, buffer, dimension, ends)) ||
         by_formula(f, buffer, dimension, is_exact, true, ends) ||
         loops_give_up(f->region, "the extent of `%s` cannot be found before the loop runs",
                       outer->path);
}

// True if the first nest to touch the buffer writes every element between its ends before any read.
static const plan_expr *filling_test(finder *f, const plan_var *buffer) {
  arena *a = f->context->arena;
  const plan_use *first = f->uses.items;
  while (first->ref->var != buffer) first++;
  if (!first->is_write || first->whole != first->ref) return NULL;
  const plan_expr *ends[2][PLAN_MOST_RANK] = {0}, *test = NULL;
  const plan_place *top = NULL;
  for (const plan_place *at = first->place; at; top = at, at = at->outer) {
    uint32_t d = 0;
    while (at->loop && at->loop->var && d < buffer->rank &&
           !plan_same_value(a, first->ref->args[d], plan_ref(a, at->loop->var)))
      d++;
    if (!at->loop || !at->loop->var || d == buffer->rank ||
        !is_box(&(plan_place){.loop = at->loop}))
      return NULL;
    ends[0][d] = at->loop->lower, ends[1][d] = plan_plus(a, at->loop->upper, -1);
    const plan_expr *turns = plan_minus(a, at->loop->upper, at->loop->lower);
    if (d && !plan_same_value(a, turns, buffer->sizes[d]))
      test = plan_both(a, test, plan_binary(a, PLAN_EQ, turns, buffer->sizes[d]));
  }
  for (uint32_t d = 0; d < buffer->rank; d++)
    if (!ends[0][d]) return NULL;
  VEC_EACH (use, &f->uses)
    for (const plan_place *at = use->place; at && use->ref->var == buffer; at = at->outer)
      if (at == top && !plan_equal(use->ref, first->ref)) return NULL;
  for (int side = 0; side < 2; side++) {
    const plan_expr *own = plan_offset(a, buffer, ends[side]),
                    *end = side ? buffer->last : buffer->first;
    if (!plan_same_value(a, own, end)) test = plan_both(a, test, plan_binary(a, PLAN_EQ, own, end));
  }
  return test ? test : plan_number(a, 1);
}

static bool is_voted(plan_block block, const plan_var *buffer) {
  VEC_EACH (s, &block)
    if ((*s)->kind == PLAN_STAGE ? plan_shared_of(*s, buffer) != NULL
                                 : is_voted((*s)->body, buffer))
      return true;
  return false;
}

// Drops the arms of minima and maxima that the job's assumptions rule out.
static const plan_expr *decided(void *context, const plan_expr *e) {
  finder *f = context;
  arena *a = f->context->arena;
  if (e->op != PLAN_MIN && e->op != PLAN_MAX) return NULL;
  return plan_cast(a, e->type,
                   plan_space_outermost(f->context, f->region->assumed, e->op,
                                        plan_map(a, e->args[0], decided, f),
                                        plan_map(a, e->args[1], decided, f)));
}

static bool find_buffer(finder *f, const loops_outer *outer) {
  arena *a = f->context->arena;
  plan_var *buffer = outer->var;
  bool is_cuda = f->context->target == PLAN_CUDA;
  bool is_needed = is_cuda || is_voted(f->region->job.body, buffer);
  VEC_EACH (other, &f->region->job.inputs) is_needed |= plan_may_clash(buffer, *other);
  const plan_expr *ends[2] = {plan_number(a, 0), plan_number(a, 0)};
  if (buffer->has_rows) {
    if (!find_ends(f, outer, 1, false, ends)) return false;
    buffer->sizes[1] = plan_plus(a, ends[1], 1);
    if (!plan_is_number(ends[0], 0))
      f->region->job.applies =
          plan_both(a, f->region->job.applies, plan_binary(a, PLAN_GE, ends[0], plan_number(a, 0)));
  }
  if (is_needed && buffer->rank &&
      !find_ends(f, outer, buffer->has_rows ? 0 : LOOPS_WHOLE, is_cuda || buffer->has_rows, ends))
    return false;
  buffer->first = plan_map(a, ends[0], decided, f);
  buffer->last = plan_map(a, ends[1], decided, f);
  if (is_cuda && buffer->rank && buffer->is_written) buffer->is_filled = filling_test(f, buffer);
  return true;
}

static void add_inspection(finder *f) {
  loops_region *r = f->region;
  arena *a = f->context->arena;
  VEC_EACH (probe, &f->probes)
    for (int side = 0; side < 2; side++) {
      VEC_PUSH(a, &r->job.probes, probe->ends[side]);
      const plan_type *type = probe->ends[side]->type;
      const plan_expr *nowhere = type == &plan_long
                                     ? plan_number(a, side ? -FAR_AWAY : FAR_AWAY)
                                     : plan_identity(a, side ? PLAN_MAX : PLAN_MIN, type);
      VEC_PUSH(a, &r->job.inspection, plan_assign(a, plan_ref(a, probe->ends[side]), nowhere));
    }
  plan_block body;
  loops_inspect(r, f->probes, &body);
  plan_append(a, &r->job.inspection,
              f->context->target == PLAN_CUDA ? body : loops_stages_for(r, body));
}

bool loops_find_extents(loops_region *r) {
  arena *a = r->context->arena;
  finder f = {r, r->context, plan_uses_in(a, r->block), {0}};
  loops_list_inputs(r);
  VEC_EACH (outer, &r->outers)
    if (outer->var->role == PLAN_BUFFER && plan_block_mentions(r->block, outer->var) &&
        !find_buffer(&f, outer))
      return false;
  if (f.probes.count) add_inspection(&f);
  r->job.applies =
      plan_both(a, plan_space_test(a, plan_space_gist(r->context, r->assumed, (plan_space){0})),
                r->job.applies);
  return true;
}
