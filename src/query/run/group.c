// Aggregates, as votes. A group has a slot, and each slot has cells of 64 bits that start at 0 and
// take sums or maxima. A sum that could outgrow a cell is cut into limbs; a minimum is the greatest
// distance from the top of the range.
#include <math.h>

#include "base/bits.h"
#include "query/run/operator.h"

enum { FEW_SLOTS = 4096, MOST_GUESS = 1 << 26, MOST_ROW_BITS = 44, MOST_LIMBS = 8 };

typedef struct cell {
  char kind; // as in plan_rows
  const plan_expr *value, *test;
  query_format range; // of a sum's values
  uint32_t leader;    // if not 0, the cell after the one whose maximum `lead` must equal
  const plan_expr *lead;
} cell;

typedef struct recipe {
  query_term term;
  uint32_t cells[MOST_LIMBS], count; // the least significant first
  uint32_t tally;                    // of a minimum or a maximum: the cell that counts its values
} recipe;

typedef struct grouping {
  query_flow *f;
  query_keys keys;
  VEC(query_keys *) sets; // of the values of distinct aggregates
  VEC(cell) cells;
  const plan_expr *slot;
  query_huge most_rows;
  uint32_t limb_bits;
  plan_area *totals;
  int64_t pass;
  bool has_second_pass;
} grouping;

static uint32_t cell_for(grouping *g, cell wanted) {
  for (uint32_t i = 0; i < g->cells.count; i++) {
    const cell *c = &g->cells.items[i];
    if (c->kind == wanted.kind && c->leader == wanted.leader &&
        plan_equal(c->value, wanted.value) && plan_equal(c->test, wanted.test))
      return i;
  }
  VEC_PUSH(g->f->arena, &g->cells, wanted);
  return g->cells.count - 1;
}

static uint32_t counter(grouping *g, const plan_expr *test) {
  return cell_for(g, (cell){'a', query_literal(g->f, 1), test, .range = {1, .high = 1}});
}

static const plan_expr *is_first_time(grouping *g, query_term t) {
  query_flow *f = g->f;
  query_format slots = {.high = g->keys.is_dense ? g->keys.span - 1 : INT32_MAX / 2};
  query_term pair[] = {query_whole_term(f, QUERY_INT, slots, g->slot, NULL), t};
  query_keys *set = ARENA_NEW(f->arena, query_keys);
  pair[1].null = NULL, pair[1].format.is_nullable = false;
  query_lay_out(f->arena, set, (query_terms){pair, 2, 2}, false);
  VEC_PUSH(f->arena, &g->sets, set);
  const plan_expr *entry = query_enter(f, set, (query_terms){pair, 2, 2}, query_is_set(f, t.null));
  return QUERY_OP(f, BOTH, QUERY_BY(f, GE, entry, 0), QUERY_BY(f, AND, entry, 1));
}

static void plan_sum(grouping *g, recipe *r, const plan_expr *test) {
  query_flow *f = g->f;
  query_format range = r->term.format;
  const plan_expr *rest = query_let(f, "addend", r->term.e);
  while (query_saturated_product(MAX_OF(-range.low, range.high), g->most_rows) > INT64_MAX) {
    query_huge mask = low_mask(g->limb_bits);
    r->cells[r->count++] =
        cell_for(g, (cell){'a', QUERY_BY(f, AND, rest, mask), test, .range.high = mask});
    rest = QUERY_BY(f, SHR, rest, g->limb_bits), range.low >>= g->limb_bits,
    range.high >>= g->limb_bits;
  }
  r->cells[r->count++] = cell_for(g, (cell){'a', rest, test, .range = range});
}

static bool is_wide(query_format f) {
  return (unsigned __int128)f.high - (unsigned __int128)f.low > UINT64_MAX;
}

static const plan_type *distance_type(query_format f) {
  return query_type_for(f) == &plan_huge || is_wide(f) ? &plan_huge : &plan_ulong;
}

// Of 128 bits, the first pass finds the upper half, and a second one the lower.
static void plan_extreme(grouping *g, recipe *r, const plan_expr *test, bool is_least) {
  query_flow *f = g->f;
  query_format range = r->term.format;
  const plan_expr *value = plan_cast(f->arena, distance_type(range), r->term.e),
                  *base = query_literal(f, is_least ? range.high : range.low);
  const plan_expr *distance = query_let(
      f, "distance", is_least ? QUERY_OP(f, SUB, base, value) : QUERY_OP(f, SUB, value, base));
  cell low = {'m', distance, .test = test};
  if (is_wide(range)) {
    low.lead = plan_cast(f->arena, &plan_long, QUERY_BY(f, SHR, distance, 64));
    r->cells[1] = cell_for(g, (cell){'m', low.lead, .test = test});
    low.leader = r->cells[1] + 1, g->has_second_pass = true;
  }
  r->cells[0] = cell_for(g, low), r->count = 1 + is_wide(range);
}

static recipe plan_aggregate(grouping *g, const query_definition *d, query_term t, bool has_keys) {
  recipe r = {t, .tally = UINT32_MAX};
  const plan_expr *test =
      d->is_distinct ? is_first_time(g, r.term) : query_is_set(g->f, r.term.null);
  if (d->aggregate == QUERY_COUNT)
    r.cells[r.count++] = counter(g, test);
  else if (d->aggregate >= QUERY_MIN)
    plan_extreme(g, &r, test, d->aggregate == QUERY_MIN);
  else if (r.term.real)
    r.cells[r.count++] = cell_for(g, (cell){'r', r.term.real, .test = test});
  else
    plan_sum(g, &r, test);
  if (d->aggregate >= QUERY_MIN && (test || !has_keys)) r.tally = counter(g, test);
  return r;
}

// A cell that is 0 only in a group with no rows.
static uint32_t witness(grouping *g) {
  for (uint32_t i = 0; i < g->cells.count; i++)
    if (!g->cells.items[i].test && g->cells.items[i].range.low > 0) return i;
  return counter(g, NULL);
}

static const plan_expr *place_of(query_flow *f, const grouping *g, const plan_expr *slot,
                                 uint32_t index) {
  if (g->keys.slots * g->cells.count > INT32_MAX || !g->keys.is_dense)
    slot = plan_cast(f->arena, &plan_long, slot);
  if (g->cells.count > 1) slot = QUERY_BY(f, MUL, slot, g->cells.count);
  return index ? QUERY_BY(f, ADD, slot, index) : slot;
}

static void vote(grouping *g) {
  query_flow *f = g->f;
  arena *a = f->arena;
  plan_rows *stage = &f->stage;
  const plan_expr *totals = query_buffer(f, "totals", &plan_long, &g->totals, true),
                  *target = totals;
  const plan_expr *pass = g->has_second_pass ? query_parameter(f, "pass", &g->pass) : NULL;
  char *kinds = arena_alloc(a, g->cells.count + 1);
  uint32_t copies = g->keys.is_dense ? plan_tally_copies(f->q->machine->executor.device.gpu,
                                                         g->keys.span * g->cells.count)
                                     : 0;
  if (copies) {
    stage->totals = totals->var, stage->kinds = kinds,
    stage->cells = (uint32_t)g->keys.span * g->cells.count, stage->copies = copies;
    target = plan_ref(a, plan_new_var(a, "bins", &plan_long, PLAN_VERBATIM));
  }
  plan_block *here = f->here;
  for (uint32_t i = 0; i < g->cells.count; i++, f->here = here) {
    const cell *c = &g->cells.items[i];
    const plan_expr *place = place_of(f, g, g->slot, i),
                    *test =
                        plan_both(a, pass ? QUERY_BY(f, EQ, pass, c->leader > 0) : NULL, c->test);
    if (c->leader)
      test = plan_both(
          a, test,
          QUERY_OP(f, EQ, c->lead, query_at(f, totals, place_of(f, g, g->slot, c->leader - 1))));
    if (copies > 1)
      place =
          QUERY_OP(f, ADD, QUERY_BY(f, MUL, place, copies), QUERY_BY(f, AND, f->row, copies - 1));
    query_require(f, test);
    QUERY_DO(f, plan_format(a, "margay_vote_%c", kinds[i] = c->kind), target, place, c->value);
  }
}

static void run(grouping *g, double groups, double rows) {
  query_flow *f = g->f;
  const char *ending = f->stage.totals    ? "group in shared memory"
                       : g->keys.is_dense ? "group by position"
                                          : "group by hash";
  for (bool is_full = true; is_full;) {
    plan_discard(g->totals);
    query_clear_keys(f->q, &g->keys, fmin(groups, f->most_rows));
    VEC_EACH (set, &g->sets)
      query_clear_keys(f->q, *set, fmin(fmax(rows, 2 * (double)(*set)->slots), f->most_rows));
    g->totals = query_zeros(f->q, 8 * (uint64_t)g->keys.slots * g->cells.count);
    is_full = query_launch(f, ending)[PLAN_TABLE_IS_FULL];
    groups = 2 * (double)g->keys.slots;
  }
  if (g->has_second_pass) g->pass = 1, query_launch(f, ending);
  VEC_EACH (set, &g->sets) plan_discard_keys(*set);
}

static const plan_expr *total(query_flow *f, const grouping *g, const plan_expr *totals,
                              uint32_t index) {
  return query_at(f, totals, place_of(f, g, f->row, index));
}

static query_term read_aggregate(query_flow *f, const grouping *g, const plan_expr *totals,
                                 const query_definition *d, const recipe *r) {
  query_type type = d->column->type;
  if (d->aggregate >= QUERY_MIN) {
    query_format range = r->term.format;
    const plan_expr *distance = plan_cast(f->arena, &plan_ulong, total(f, g, totals, r->cells[0]));
    if (r->count > 1)
      distance = QUERY_OP(
          f, OR,
          QUERY_BY(f, SHL, plan_cast(f->arena, &plan_huge, total(f, g, totals, r->cells[1])), 64),
          distance);
    distance = plan_cast(f->arena, distance_type(range), distance);
    const plan_expr *e = d->aggregate == QUERY_MIN
                             ? QUERY_OP(f, SUB, query_literal(f, range.high), distance)
                             : QUERY_BY(f, ADD, distance, range.low);
    return query_whole_term(
        f, type, range, query_local(f, "extreme", query_type_for(range), e),
        r->tally == UINT32_MAX ? NULL : QUERY_BY(f, EQ, total(f, g, totals, r->tally), 0));
  }
  if (type.kind == QUERY_DOUBLE)
    return query_real_term(
        f, QUERY_CALL(f, "__longlong_as_double", &plan_double, total(f, g, totals, r->cells[0])),
        NULL);
  query_term sum = {0}, base = query_whole_term(
                            f, type, (query_format){1L << g->limb_bits, .high = 1L << g->limb_bits},
                            NULL, NULL);
  for (uint32_t i = r->count; i--;) {
    query_format each = g->cells.items[r->cells[i]].range,
                 range = {MIN_OF(each.low, 0) * g->most_rows,
                          .high = MAX_OF(each.high, 0) * g->most_rows};
    query_term limb = query_whole_term(f, type, range, total(f, g, totals, r->cells[i]), NULL);
    sum = sum.e ? query_arithmetic(f, d->value->at, QUERY_ADD, type,
                                   query_arithmetic(f, d->value->at, QUERY_MUL, type, sum, base),
                                   limb)
                : limb;
  }
  return sum;
}

query_flow *query_group(query_flow *f, query_node *node) {
  query *q = f->q;
  arena *a = f->arena;
  grouping *g = ARENA_NEW(a, grouping);
  query_terms terms = {0}; // all first, since making one may run the flow so far
  VEC_EACH (d, &node->definitions) VEC_PUSH(a, &terms, query_evaluate(f, d->value));
  query_terms keys = {.items = terms.items};
  VEC_EACH (d, &node->definitions) keys.count += !d->aggregate;
  uint32_t row_bits = (uint32_t)fmin(ceil(log2(fmax(f->most_rows, 2))), MOST_ROW_BITS);
  *g = (grouping){f, .most_rows = (query_huge)1 << row_bits, .limb_bits = 62 - row_bits};
  query_lay_out(a, &g->keys, keys, false);
  query_choose_dense(
      q, &g->keys,
      FEW_SLOTS + 2 * fmax(fmin(node->child->rows, f->most_rows), (double)f->input->rows / 16),
      8 * (node->definitions.count + 1ULL));
  const plan_expr *entry = query_enter(f, &g->keys, keys, NULL);
  if (!g->keys.is_dense) query_require(f, QUERY_BY(f, GE, entry, 0));
  g->slot = query_let(f, "slot", QUERY_BY(f, SHR, entry, 1)),
  g->keys.slots = g->keys.is_dense ? (int64_t)g->keys.span : 0;
  recipe *recipes = ARENA_ARRAY(a, recipe, node->definitions.count + 1);
  for (uint32_t i = keys.count; i < node->definitions.count; i++)
    recipes[i] = plan_aggregate(g, &node->definitions.items[i], terms.items[i], keys.count);
  uint32_t sign = g->keys.is_dense && (keys.count || !g->cells.count) ? witness(g) : 0;
  vote(g);
  uint64_t end = q->machine->executor.births;
  run(g, fmin(node->rows, MOST_GUESS), fmin(node->child->rows, MOST_GUESS));
  query_release(f, end);

  query_relation slots = {.rows = (uint64_t)g->keys.slots};
  f = query_flow_over(q, arena_copy(a, &slots, sizeof slots), (query_columns){0},
                      "scan the groups");
  const plan_expr *totals = query_buffer(f, "totals", &plan_long, &g->totals, false);
  if (g->keys.is_dense && keys.count) query_require(f, total(f, g, totals, sign));
  query_read_keys(f, &g->keys, keys);
  for (uint32_t i = 0; i < node->definitions.count; i++) {
    const query_definition *d = &node->definitions.items[i];
    query_bind(f, (query_binding){
                      d->column, .term = d->aggregate ? read_aggregate(f, g, totals, d, &recipes[i])
                                                      : keys.items[i]});
  }
  return f;
}
