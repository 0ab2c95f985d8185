// Subqueries in expressions, as joins with the operator that the expression is of.
#include <string.h>

#include "query/sql/sql.h"

// EXISTS, or a comparison with ANY of some rows; ALL is the negation of one of those.
typedef struct search {
  const char *at;
  query_selected rows;
  const query_expr *test; // NULL for EXISTS
  bool is_negated;
} search;

static query_node *where(query *q, query_node *node, const query_expr *test) {
  query_exprs tests = {0};
  if (test) query_add_terms(q, &tests, QUERY_AND, test);
  return query_filter(q, node, tests);
}

static const query_expr *comparison(query_scope *s, const char *at, const char *sign,
                                    query_exprs left, query_selected rows) {
  query_exprs right = {0};
  VEC_EACH (column, &rows.columns) VEC_PUSH(&s->q->arena, &right, query_use(s->q, *column));
  return query_grouped(s, at, query_compare_rows(s, at, sign, left, right));
}

static query_selected rows_of(query_scope *s, const json_t *body) {
  if (!s->node) query_refuse(s, body, "a subquery in this place");
  query_scope *inner = query_inner_scope(s, body);
  inner->needs_no_values = query_says(body, "subLinkType", "EXISTS_SUBLINK");
  return query_select(inner, query_body(QUERY_GET(body, "subselect"), "SelectStmt"));
}

static search search_of(query_scope *s, const json_t *body) {
  const json_t *subject = QUERY_GET(body, "testexpr");
  query_exprs left = subject ? query_bind_row(s, subject) : (query_exprs){0};
  search own = {query_place(s, body), rows_of(s, body),
                .is_negated = query_says(body, "subLinkType", "ALL_SUBLINK")};
  const char *sign = query_word(QUERY_GET(body, "operName"), -1);
  if (subject) own.test = comparison(s, own.at, sign ? sign : "=", left, own.rows);
  if (own.is_negated) own.test = QUERY_TEST(s->q, QUERY_NOT, own.test);
  return own;
}

static query_column *attach(query_scope *s, const char *at, query_node_kind kind,
                            query_node *subquery) {
  bool is_of_other = s->other_node && query_depends_on(s->q, *s->other_node, subquery);
  if (is_of_other && query_depends_on(s->q, *s->node, subquery))
    query_fail(s->q, at,
               "in the ON of an outer join, a subquery that uses both sides is not supported");
  return query_apply(s->q, at, is_of_other ? s->other_node : s->node, kind, subquery);
}

static const query_expr *exists(query_scope *s, const search *own, const query_expr *test) {
  return query_use(s->q, attach(s, own->at, QUERY_MARK, where(s->q, own->rows.node, test)));
}

// Whether the test is NULL for some row. For an equality that is found without trying every pair.
static const query_expr *is_in_doubt(query_scope *s, const search *own) {
  query *q = s->q;
  if (own->test->op != QUERY_EQ) return exists(s, own, QUERY_TEST(q, QUERY_IS_NULL, own->test));
  query_exprs doubts = {0};
  for (int i = 0; i < 2; i++) {
    const query_expr *side = own->test->args[i], *is_null = QUERY_TEST(q, QUERY_IS_NULL, side);
    if (!side->is_nullable) continue;
    const query_expr *doubt = query_covers(own->rows.node, side)
                                  ? exists(s, own, is_null)
                                  : QUERY_TEST(q, QUERY_AND, is_null, exists(s, own, NULL));
    VEC_PUSH(&q->arena, &doubts, doubt);
  }
  return query_combine(q, QUERY_OR, doubts);
}

static const query_expr *outcome(query_scope *s, const search *own) {
  query *q = s->q;
  const query_expr *e = exists(s, own, own->test);
  if (own->test && own->test->is_nullable)
    e = QUERY_TEST(q, QUERY_OR, e,
                   QUERY_TEST(q, QUERY_AND, is_in_doubt(s, own), query_null(q, e->type)));
  return own->is_negated ? QUERY_TEST(q, QUERY_NOT, e) : e;
}

const query_expr *query_is_among(query_scope *s, const char *at, query_exprs left,
                                 query_selected rows) {
  return outcome(s, &(search){at, rows, .test = comparison(s, at, "=", left, rows)});
}

static bool has_one_row(const query_node *node) {
  while (node->kind == QUERY_MAP) node = node->child;
  return node->kind == QUERY_GROUP &&
         (!node->definitions.count || node->definitions.items[0].aggregate);
}

static const query_expr *scalar(query_scope *s, const json_t *body) {
  query *q = s->q;
  const char *at = query_place(s, body);
  query_selected rows = rows_of(s, body);
  if (rows.columns.count != 1)
    query_fail(q, at, "this subquery stands for one value, but has %u columns", rows.columns.count);
  const query_expr *e = query_use(q, rows.columns.items[0]);
  if (!has_one_row(rows.node)) {
    rows.node = query_node_of(q, (query_node){QUERY_GROUP, at, .child = rows.node});
    e = query_aggregate_of(q, at, rows.node, "min", e, false);
    e = QUERY_MAKE(q, at, QUERY_ONLY, e->type, e,
                   query_aggregate_of(q, at, rows.node, "count", NULL, false));
  }
  attach(s, at, QUERY_INNER, rows.node);
  return e;
}

static bool is_search(const json_t *body) {
  return query_says(body, "subLinkType", "EXISTS_SUBLINK") ||
         query_says(body, "subLinkType", "ANY_SUBLINK") ||
         query_says(body, "subLinkType", "ALL_SUBLINK");
}

const query_expr *query_bind_subquery(query_scope *s, const json_t *body) {
  if (query_says(body, "subLinkType", "EXPR_SUBLINK")) return scalar(s, body);
  if (!is_search(body)) query_refuse(s, body, "ARRAY");
  search own = search_of(s, body);
  return outcome(s, &own);
}

static void keep(query_scope *s, const char *at, const query_expr *test) {
  test = query_grouped(s, at, query_condition(s->q, at, test));
  query_node *below = *s->node;
  if (below->kind != QUERY_FILTER) {
    *s->node = where(s->q, below, test);
    return;
  }
  *s->node = query_copy_node(s->q, below);
  query_add_terms(s->q, &(*s->node)->tests, QUERY_AND, test);
}

// Plain tests come first, then searches and then the rest, so that each has fewer rows to see.
static void restrict_in_turn(query_scope *s, const json_t *test, int turn) {
  const json_t *logic = query_body(test, "BoolExpr");
  if (query_says(logic, "boolop", "AND_EXPR")) {
    QUERY_EACH(term, QUERY_GET(logic, "args")) restrict_in_turn(s, term, turn);
    return;
  }
  bool is_negated = query_says(logic, "boolop", "NOT_EXPR");
  const json_t *link =
      query_body(is_negated ? json_array_get(QUERY_GET(logic, "args"), 0) : test, "SubLink");
  if (turn != (is_search(link) ? 1 : query_contains(test, "SubLink", NULL) ? 2 : 0)) return;
  if (turn != 1) {
    keep(s, query_place(s, test), query_bind_expression(s, test));
    return;
  }
  search own = search_of(s, link);
  own.is_negated ^= is_negated;
  if (own.is_negated && own.test && own.test->is_nullable)
    keep(s, own.at, outcome(s, &own));
  else
    query_apply(s->q, own.at, s->node, own.is_negated ? QUERY_ANTI : QUERY_SEMI,
                where(s->q, own.rows.node, own.test));
}

void query_restrict(query_scope *s, const json_t *test) {
  for (int turn = 0; turn < 3 && test; turn++) restrict_in_turn(s, test, turn);
}
