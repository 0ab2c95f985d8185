// Joins. The right side gets an index, in which the left side's flow looks up each of its rows.
#include <math.h>

#include "base/bits.h"
#include "query/planner/planner.h"
#include "query/run/operator.h"

enum { DENSE_SLOTS_EACH = 8, FEW_SLOTS = 4096, MOST_GUESS = 1 << 26 };

query_index *query_make_index(query_flow *f, query_terms keys, bool lists_rows, double rows,
                              double searches) {
  query *q = f->q;
  query_index *index = ARENA_NEW(f->arena, query_index);
  query_keys *k = &index->keys;
  query_lay_out(f->arena, k, keys, false);
  query_choose_dense(q, k, FEW_SLOTS + DENSE_SLOTS_EACH * ((double)f->input->rows + searches),
                     lists_rows ? 4 : 1);
  const plan_expr *entry = query_enter(f, k, keys, NULL), *slot = QUERY_BY(f, SHR, entry, 1);
  rows = f->drops || f->multiplies ? fmin(fmin(2 * rows, MOST_GUESS), f->most_rows) : f->most_rows;
  if (!k->is_dense) query_require(f, QUERY_BY(f, GE, entry, 0));
  const plan_expr *heads =
      query_buffer(f, "heads", lists_rows ? &plan_int : &plan_schar, &index->heads, true);
  if (lists_rows) {
    index->links = query_allocate(q, 4 * f->input->rows);
    QUERY_DO(f, "margay_link", heads, query_buffer(f, "links", &plan_int, &index->links, true),
             slot, f->row, f->status);
  } else {
    query_emit(f, plan_assign(f->arena, query_at(f, heads, slot), query_literal(f, 1)));
  }
  for (;;) {
    plan_discard(index->heads);
    query_clear_keys(q, k, rows);
    index->heads = query_zeros(q, (uint64_t)k->slots * (lists_rows ? 4 : 1));
    const int64_t *status = query_launch(f, k->is_dense ? "index by position" : "index by hash");
    index->is_unique = !status[PLAN_KEY_REPEATS];
    if (!status[PLAN_TABLE_IS_FULL]) return index;
    rows = 2 * (double)k->slots;
  }
}

const plan_expr *query_first_link(query_flow *f, const query_index *index, query_terms keys) {
  const plan_expr *slot = query_find(f, &index->keys, keys);
  const plan_expr *head = query_at(
      f, query_buffer(f, "heads", index->links ? &plan_int : &plan_schar, &index->heads, false),
      slot);
  return query_local(f, "link", &plan_int,
                     plan_select(f->arena, QUERY_BY(f, GE, slot, 0), head, query_literal(f, 0)));
}

typedef struct parts {
  query_exprs equalities, keys[2],
      tests; // the left side's keys and the right's, and the other tests
} parts;

static parts split(arena *a, const query_node *join) {
  parts p = {0};
  VEC_EACH (test, &join->tests) {
    int side = query_key_side(join->child, join->other, *test);
    VEC_PUSH(a, side < 0 ? &p.tests : &p.equalities, *test);
    for (int i = 0; i < 2 && side >= 0; i++) VEC_PUSH(a, &p.keys[i], (*test)->args[side ^ i]);
  }
  return p;
}

static bool mentions(const query_expr *e, const query_column *column) {
  for (uint32_t i = 0; i < e->count; i++)
    if (mentions(e->args[i], column)) return true;
  return e->column == column;
}

// Whether the index can list rows of the flow's input, which saves storing them.
static bool can_list_input(query_flow *f, query_columns columns) {
  uint64_t bytes = 0;
  VEC_EACH (column, &columns) {
    const query_vector *v = query_own_vector(f, *column);
    if (!v) return false;
    if (query_is_away(f->q, v)) bytes += v->count * query_width(v->format);
  }
  bool is_narrow = !f->drops || 4 * f->input->rows < f->q->machine->executor.limit / 16;
  return !f->multiplies && f->element == f->row &&
         (!f->drops || plan_has_room(&f->q->machine->executor, 2 * bytes)) && is_narrow;
}

static query_index *build(query *q, query_node *join, const parts *p, double searches) {
  query_node *other = join->other;
  query_flow *f = query_flow_of(q, other);
  query_columns columns = {0};
  VEC_EACH (column, &other->outputs) {
    bool is_used = query_has_column(join->outputs, *column);
    VEC_EACH (test, &p->tests) is_used |= mentions(*test, *column);
    if (is_used) VEC_PUSH(f->arena, &columns, *column);
  }
  bool lists_rows = join->kind <= QUERY_LEFT || p->tests.count;
  if (lists_rows && !can_list_input(f, columns)) {
    f->drops = true; // so that they are stored in any case
    f = query_flow_over(q, query_collect(f, other->outputs, (query_terms){0}, other->rows),
                        other->outputs, "scan the stored rows");
  }
  f->key = join;
  query_terms keys = {0};
  for (uint32_t i = 0; i < p->keys[1].count; i++) {
    query_term t = query_evaluate(f, p->keys[1].items[i]);
    if (p->equalities.items[i]->op == QUERY_EQ)
      query_require(f, query_is_set(f, t.null)), t.null = NULL, t.format.is_nullable = false;
    VEC_PUSH(f->arena, &keys, t);
  }
  uint64_t end = q->machine->executor.births;
  query_index *index = query_make_index(f, keys, lists_rows, other->rows, searches);
  if (!columns.count) query_release(f, end);
  index->columns = columns, index->rows = (double)f->input->rows;
  VEC_EACH (column, &columns) VEC_PUSH(f->arena, &index->vectors, query_own_vector(f, *column));
  return index;
}

// In a recursion, the index of what stays the same is made once.
static const query_index *index_for(query *q, query_node *join, const parts *p, double searches) {
  query_machine *m = q->machine;
  arena *round = m->arena;
  if (round == &q->arena || query_varies(join->other)) return build(q, join, p, searches);
  if (join->index) return join->index;
  uint64_t birth = m->executor.births;
  m->arena = &q->arena;
  join->index = build(q, join, p, searches);
  m->arena = round;
  plan_settle(&q->machine->executor, birth, m->executor.births, PLAN_KEPT);
  return join->index;
}

static void bind_row(query_flow *f, const query_index *index, const plan_expr *link,
                     const plan_expr *is_absent) {
  const plan_expr *element =
      index->columns.count ? query_let(f, "match", QUERY_BY(f, SUB, link, 1)) : NULL;
  for (uint32_t i = 0; i < index->columns.count; i++)
    query_bind(f, (query_binding){index->columns.items[i], index->vectors.items[i], element,
                                  .is_absent = is_absent});
}

static plan_stmt *advance(query_flow *f, const query_index *index, const plan_expr *link) {
  return plan_assign(f->arena, link,
                     query_at(f, query_buffer(f, "links", &plan_int, &index->links, false),
                              QUERY_BY(f, SUB, link, 1)));
}

// What follows happens for each row of the list that passes the tests, while `goes_on`.
static void each_match(query_flow *f, const query_index *index, const plan_expr *link,
                       const plan_expr *goes_on, query_exprs tests, bool is_one) {
  if (is_one)
    query_require(f, link);
  else
    query_loop(f, (plan_stmt){PLAN_WHILE, .value = plan_both(f->arena, link, goes_on),
                              .other = plan_just(f->arena, advance(f, index, link))});
  bind_row(f, index, link, NULL);
  query_require_all(f, tests);
}

static const plan_expr *has_match(query_flow *f, const query_index *index, const plan_expr *link,
                                  query_exprs tests, bool is_one) {
  if (!tests.count) return query_let(f, "is_found", QUERY_BY(f, NE, link, 0));
  const plan_expr *found = query_local(f, "is_found", &plan_int, query_literal(f, 0));
  query_flow before = *f;
  each_match(f, index, link, plan_unary(f->arena, PLAN_NOT, found), tests, is_one);
  query_emit(f, plan_assign(f->arena, found, query_literal(f, 1)));
  f->here = before.here, f->drops = before.drops, f->known.count = before.known.count,
  f->bindings.count = before.bindings.count;
  return found;
}

// A row without a match goes on once, after the last of its list.
static void probe_left(query_flow *f, const query_index *index, const plan_expr *link,
                       query_exprs tests) {
  arena *a = f->arena;
  const plan_expr *own = link, *is_open = NULL, *is_lonely = NULL;
  if (!index->is_unique) {
    is_open = query_local(f, "is_open", &plan_int, query_literal(f, 1));
    is_lonely = query_local(f, "is_lonely", &plan_int, query_literal(f, 1));
    query_loop(f, (plan_stmt){PLAN_WHILE, .value = is_open});
    own = query_local(f, "own_link", &plan_int, link);
    query_emit(f, plan_if(a, link, plan_just(a, advance(f, index, link))));
    query_emit(f, plan_assign(a, is_open, link));
  }
  const plan_expr *found = has_match(f, index, own, tests, true),
                  *is_absent = plan_unary(a, PLAN_NOT, found);
  if (is_open) query_emit(f, plan_assign(a, is_lonely, QUERY_OP(f, BOTH, is_lonely, is_absent)));
  if (is_open)
    query_require(f, QUERY_OP(f, EITHER, found,
                              QUERY_OP(f, BOTH, is_lonely, plan_unary(a, PLAN_NOT, is_open))));
  bind_row(f, index, own, is_absent);
}

void query_probe(query_flow *f, query_node *join) {
  parts p = split(f->arena, join);
  const query_index *index = index_for(f->q, join, &p, (double)f->input->rows);
  query_terms keys = {0};
  VEC_EACH (key, &p.keys[0]) VEC_PUSH(f->arena, &keys, query_evaluate(f, *key));
  const plan_expr *link = query_first_link(f, index, keys);
  if (join->kind <= QUERY_LEFT && !index->is_unique)
    f->multiplies = true, f->most_rows *= index->rows;
  if (join->kind == QUERY_INNER) each_match(f, index, link, NULL, p.tests, index->is_unique);
  if (join->kind == QUERY_LEFT) probe_left(f, index, link, p.tests);
  if (join->kind <= QUERY_LEFT) return;
  const plan_expr *found = has_match(f, index, link, p.tests, index->is_unique);
  if (join->kind != QUERY_MARK)
    query_require(f, join->kind == QUERY_SEMI ? found : plan_unary(f->arena, PLAN_NOT, found));
  VEC_EACH (d, &join->definitions)
    query_bind(f, (query_binding){d->column, .term = query_whole_term(f, d->column->type,
                                                                      (query_format){.high = 1},
                                                                      found, NULL)});
}
