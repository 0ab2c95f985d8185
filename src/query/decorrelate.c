// Turns a subquery that uses its outer query's columns into a join. If it uses them only in tests
// at its top, those become the join's. Otherwise it is computed once for the different values of
// those columns, its domain, which are joined in at its leaves and carried up (Neumann and Kemper).
#include "query/algebra.h"

typedef struct search {
  query *q;
  const query_node *node;
  query_columns found;
} search;

static void note_free(void *context, const query_expr **e) {
  search *s = context;
  query_columns used = {0};
  query_add_mentions(s->q, &used, *e);
  VEC_EACH (column, &used)
    if (!query_provides(s->node->child, *column) &&
        !(s->node->other && query_provides(s->node->other, *column)))
      query_add_column(s->q, &s->found, *column);
}

static void find_free(search *s, query_node *node) {
  s->node = node;
  if (++s->q->visits > 100 * QUERY_MOST_NODES)
    query_fail(s->q, node->at, "subqueries are nested too deeply");
  query_each_expression(node, note_free, s);
  if (node->child) find_free(s, node->child);
  if (node->other) find_free(s, node->other);
  VEC_EACH (rule, &node->rules) find_free(s, rule->node);
}

bool query_is_correlated(query *q, query_node *node) {
  search s = {.q = q};
  find_free(&s, node);
  return s.found.count;
}

static query_columns used_of(query *q, const query_node *outer, query_node *node) {
  search s = {.q = q};
  query_columns used = {0};
  find_free(&s, node);
  VEC_EACH (column, &s.found)
    if (query_provides(outer, *column)) VEC_PUSH(&q->arena, &used, *column);
  return used;
}

bool query_depends_on(query *q, const query_node *outer, query_node *subquery) {
  return used_of(q, outer, subquery).count;
}

typedef struct domain {
  query *q;
  query_node *outer;
  query_columns columns;
} domain;

// An operator's result for every value of the domain, and the columns that say which.
typedef struct spread {
  query_node *node;
  query_columns keys;
} spread;

typedef struct renaming {
  query *q;
  query_definitions definitions;
} renaming;

static void rename_in(void *context, const query_expr **e) {
  const renaming *r = context;
  *e = query_substitute(r->q, *e, r->definitions);
}

static void use_keys(const domain *d, query_node *node, query_columns keys) {
  renaming r = {.q = d->q};
  for (uint32_t i = 0; i < keys.count; i++)
    VEC_PUSH(&d->q->arena, &r.definitions,
             (query_definition){d->columns.items[i], .value = query_use(d->q, keys.items[i])});
  query_each_expression(node, rename_in, &r);
}

static void match_keys(query *q, query_node *join, query_columns left, query_columns right) {
  for (uint32_t i = 0; i < left.count; i++)
    VEC_PUSH(&q->arena, &join->tests,
             QUERY_TEST(q, QUERY_SAME, query_use(q, left.items[i]), query_use(q, right.items[i])));
}

static spread values_of(const domain *d) {
  spread s = {.keys = d->columns};
  s.node = query_distinct(d->q, d->outer, &s.keys);
  return s;
}

static spread spread_over(const domain *d, query_node *node);

// A scan of the operator, with its own columns, that can be used several times.
static query_node *shared(query *q, const char *name, query_node *node) {
  query_source *source = query_share(q, name, node);
  source->scans = 1;
  return query_scan(q, source, &(query_columns){0});
}

// Sorts by the domain first, and counts each row from the first that has its value of that.
static spread spread_limit(const domain *d, query_node *sort, query_columns keys) {
  query *q = d->q;
  if (query_is_correlated(q, sort))
    query_fail(
        q, sort->at,
        "LIMIT in a subquery that uses the columns of two queries around it is not supported");
  query_node *all = query_node_of(q, (query_node){QUERY_SORT, .child = sort->child, .limit = -1});
  VEC_EACH (key, &keys)
    VEC_PUSH(&q->arena, &all->definitions, (query_definition){.value = query_use(q, *key)});
  VEC_EACH (key, &sort->definitions) VEC_PUSH(&q->arena, &all->definitions, *key);
  const query_expr *row = query_use(
      q, query_define(q, &all, "row",
                      query_make(q, (query_expr){QUERY_ROW, .type = QUERY_BIGINT}, 0, NULL)));
  query_columns own = keys;
  query_node *rows = shared(q, "the sorted subquery", all), *firsts = query_distinct(q, rows, &own);
  const query_expr *place =
      query_operate(q, NULL, "-", row, query_aggregate_of(q, NULL, firsts, "min", row, false));
  place = query_operate(q, NULL, "-", place, query_whole(q, QUERY_BIGINT, sort->offset));
  const query_expr *test = QUERY_TEST(
      q, QUERY_AND, QUERY_TEST(q, QUERY_LE, query_whole(q, QUERY_BIGINT, 0), place),
      QUERY_TEST(q, QUERY_LT, place,
                 query_whole(q, QUERY_BIGINT, sort->limit < 0 ? INT64_MAX : sort->limit)));
  query_node *join = query_join(q, QUERY_INNER, rows, firsts, test);
  match_keys(q, join, keys, own);
  return (spread){join, keys};
}

// Without keys of its own, a group has a row even for a value of the domain that has no input.
static spread spread_group(const domain *d, query_node *group, query_columns keys) {
  query *q = d->q;
  bool is_total = !group->definitions.count || group->definitions.items[0].aggregate;
  query_definitions own = group->definitions;
  spread result = {.keys = keys};
  group->definitions = query_distinct(q, NULL, &result.keys)->definitions;
  query_node *zeros = query_node_of(q, (query_node){.kind = QUERY_MAP});
  VEC_EACH (each, &own) {
    query_definition moved = *each;
    if (is_total && moved.aggregate < QUERY_MIN) {
      moved.column = query_new_column(q, each->column->name, each->column->type, true);
      const query_expr *value = query_coalesce(q, NULL, query_use(q, moved.column),
                                               query_whole(q, moved.column->type, 0));
      VEC_PUSH(&q->arena, &zeros->definitions, (query_definition){each->column, .value = value});
    }
    VEC_PUSH(&q->arena, &group->definitions, moved);
  }
  result.node = group;
  if (!is_total) return result;
  spread all = values_of(d);
  zeros->child = query_join(q, QUERY_LEFT, all.node, group, NULL);
  match_keys(q, zeros->child, all.keys, result.keys);
  return (spread){zeros, all.keys};
}

static spread spread_union(const domain *d, query_node *node) {
  query *q = d->q;
  spread result = {.node = node};
  VEC_EACH (column, &d->columns) {
    VEC_PUSH(&q->arena, &result.keys, query_column_for(q, (*column)->name, query_use(q, *column)));
    VEC_PUSH(&q->arena, &node->definitions,
             (query_definition){.column = result.keys.items[result.keys.count - 1]});
  }
  VEC_EACH (rule, &node->rules) {
    spread own = spread_over(d, rule->node);
    query_columns columns = {0};
    VEC_EACH (column, &rule->columns) VEC_PUSH(&q->arena, &columns, *column);
    VEC_EACH (column, &own.keys) VEC_PUSH(&q->arena, &columns, *column);
    *rule = (query_rule){.node = own.node, .columns = columns};
  }
  return result;
}

static spread spread_over(const domain *d, query_node *node) {
  query *q = d->q;
  if (!used_of(q, d->outer, node).count) {
    spread s = values_of(d);
    return (spread){query_join(q, QUERY_INNER, node, s.node, NULL), s.keys};
  }
  if (node->kind == QUERY_SORT && node->limit < 0 && !node->offset)
    return spread_over(d, node->child);
  node = query_copy_node(q, node);
  if (node->kind == QUERY_UNION) return spread_union(d, node);
  bool is_other_free = node->other && used_of(q, d->outer, node->other).count;
  spread below = spread_over(d, node->child);
  node->child = below.node;
  use_keys(d, node, below.keys);
  if (is_other_free) {
    spread other = spread_over(d, node->other);
    node->other = other.node;
    match_keys(q, node, below.keys, other.keys);
  }
  if (node->kind == QUERY_SORT) return spread_limit(d, node, below.keys);
  return node->kind == QUERY_GROUP ? spread_group(d, node, below.keys) : (spread){node, below.keys};
}

// Takes the tests at the top of a subquery whose rows need only exist, and returns what is left.
static query_node *without_tests(query *q, const query_node *outer, query_node *node,
                                 query_exprs *tests) {
  if (node->kind == QUERY_FILTER)
    VEC_EACH (test, &node->tests) VEC_PUSH(&q->arena, tests, *test);
  if (node->kind == QUERY_MAP)
    VEC_EACH (test, tests) *test = query_substitute(q, *test, node->definitions);
  bool is_idle_sort = node->kind == QUERY_SORT && !node->offset &&
                      (node->limit < 0 || (node->limit && !tests->count));
  if (node->kind == QUERY_FILTER || node->kind == QUERY_MAP || is_idle_sort)
    return without_tests(q, outer, node->child, tests);
  if (node->kind != QUERY_INNER && node->kind != QUERY_SEMI && node->kind != QUERY_ANTI)
    return node;
  query_exprs own = {0};
  node = query_copy_node(q, node);
  for (uint32_t i = 0; node->kind == QUERY_INNER && i < node->tests.count; i++)
    VEC_PUSH(&q->arena, tests, node->tests.items[i]);
  if (node->kind == QUERY_INNER) node->tests.count = 0;
  if (node->child->kind == QUERY_FILTER) own = node->child->tests, node->child = node->child->child;
  VEC_EACH (test, &own) VEC_PUSH(&q->arena, tests, *test);
  return node;
}

static bool provides_all(const query_node *node, query_columns columns) {
  VEC_EACH (column, &columns)
    if (!query_provides(node, *column)) return false;
  return true;
}

// An outer query that is itself correlated cannot be shared, and each use copies it. A domain may
// have more values than it needs, so it is taken from as small a part as has its columns.
static query_node *origin(query *q, query_node *node, query_columns columns) {
  while (node->child && node->kind != QUERY_GROUP && query_is_correlated(q, node)) {
    if (provides_all(node->child, columns))
      node = node->child;
    else if (node->kind == QUERY_INNER && provides_all(node->other, columns))
      node = node->other;
    else
      break;
  }
  return node;
}

query_column *query_apply(query *q, const char *at, query_node **outer, query_node_kind kind,
                          query_node *subquery) {
  query_node *join = query_node_of(q, (query_node){kind, at, *outer, .other = subquery});
  domain d = {q, *outer, used_of(q, *outer, subquery)};
  query_exprs tests = {0};
  query_node *rest = kind >= QUERY_SEMI ? without_tests(q, *outer, subquery, &tests) : subquery;
  if (!used_of(q, *outer, rest).count) {
    join->other = rest, join->tests = tests;
  } else {
    if (!query_is_correlated(q, *outer))
      join->child = d.outer = shared(q, "the outer query", *outer);
    d.outer = origin(q, d.outer, d.columns);
    spread s = spread_over(&d, subquery);
    join->other = s.node;
    match_keys(q, join, d.columns, s.keys);
  }
  query_column *mark = query_new_column(q, "exists", QUERY_TYPE(BOOLEAN), false);
  if (kind == QUERY_MARK)
    VEC_PUSH(&q->arena, &join->definitions, (query_definition){.column = mark});
  *outer = join;
  return mark;
}
