// How many rows an operator has. Values are taken to be spread evenly, and columns to be
// independent.
#include <math.h>

#include "base/bits.h"
#include "query/planner/planner.h"

static const double unknown_share = 0.25, pattern_share = 0.08;

static double distinct_of(const query_expr *e) {
  if (e->column) return e->column->distinct ? e->column->distinct : INFINITY;
  double product = e->op == QUERY_ROW ? INFINITY : 1;
  for (uint32_t i = 0; i < e->count; i++) product *= distinct_of(e->args[i]);
  return e->type.kind == QUERY_BOOLEAN ? MIN_OF(product, 2) : product;
}

// For a comparison of a table's column with a constant: the column, and the share of its range that
// is below the constant.
static const query_column *bounded(const query_expr *test, double *below, bool *is_upper) {
  if (test->op != QUERY_LT && test->op != QUERY_LE) return NULL;
  *is_upper = test->args[1]->op == QUERY_CONSTANT;
  const query_expr *bound = test->args[*is_upper];
  const query_column *column = test->args[!*is_upper]->column;
  if (bound->op != QUERY_CONSTANT || !column || !column->statistics) return NULL;
  const query_format *f = &column->statistics->format;
  query_type type = {.kind = column->type.kind};
  double at = f->dictionary ? query_rank(f->dictionary, bound->value.text, &(bool){0})
                            : query_real_of(type, bound->value.whole);
  double low = query_real_of(type, f->low), high = query_real_of(type, f->high),
         step = type.kind != QUERY_DOUBLE;
  *below = fmin(
      fmax((at - low + step * ((test->op == QUERY_LE) == *is_upper)) / (high - low + step), 0), 1);
  return column;
}

static double share_of_all(query *q, query_exprs tests, double rows);

static double share_of(query *q, const query_expr *test, double rows) {
  query_exprs terms = {0};
  switch (test->op) {
  case QUERY_CONSTANT: return (double)test->value.whole;
  case QUERY_NOT: return fmax(1 - share_of(q, test->args[0], rows), 0.01);
  case QUERY_OR:
    return fmin(share_of(q, test->args[0], rows) + share_of(q, test->args[1], rows), 1);
  case QUERY_EQ:
  case QUERY_SAME: {
    double most = fmax(distinct_of(test->args[0]), distinct_of(test->args[1]));
    return isfinite(most) ? 1 / most : fmax(1 / fmax(rows, 1), 0.01);
  }
  case QUERY_TEXT_CALL:
  case QUERY_IS_NULL: return pattern_share;
  case QUERY_AND:
  case QUERY_LT:
  case QUERY_LE: query_add_terms(q, &terms, QUERY_AND, test); return share_of_all(q, terms, rows);
  default: return unknown_share;
  }
}

// Bounds on one column are taken together, as a range.
static double share_of_all(query *q, query_exprs tests, double rows) {
  double share = 1;
  query_columns done = {0};
  VEC_EACH (test, &tests) {
    double below, low = 0, high = 1;
    bool is_upper;
    const query_column *column = bounded(*test, &below, &is_upper);
    if (!column)
      share *= (*test)->op == QUERY_LT || (*test)->op == QUERY_LE ? 0.5 : share_of(q, *test, rows);
    if (!column || query_has_column(done, column)) continue;
    VEC_PUSH(&q->arena, &done, (query_column *)column);
    VEC_EACH (other, &tests)
      if (bounded(*other, &below, &is_upper) == column)
        *(is_upper ? &high : &low) = is_upper ? fmin(high, below) : fmax(low, below);
    share *= fmax(high - low, 1e-4);
  }
  return share;
}

int query_key_side(const query_node *left, const query_node *right, const query_expr *test) {
  for (int side = 0; side < 2 && (test->op == QUERY_EQ || test->op == QUERY_SAME); side++)
    if (query_covers(left, test->args[side]) && query_covers(right, test->args[!side]) &&
        !query_covers(left, test->args[!side]))
      return side;
  return -1;
}

// The rows of the table that has the column, before any filter.
static double origin_rows(const query_node *node, const query_expr *key) {
  while (key->column && node->kind != QUERY_GROUP && node->child) {
    const query_node *next =
        node->other && query_provides(node->other, key->column) ? node->other : node->child;
    if (!query_provides(next, key->column)) break;
    node = next;
  }
  return node->rows;
}

// Of the two sides' keys, the one with fewer values is taken to be among the other's.
double query_join_share(query *q, const query_node *left, const query_node *right,
                        query_exprs tests) {
  double keys[2] = {1, 1}, most[2] = {1, 1}, share = 1;
  VEC_EACH (test, &tests) {
    int side = query_key_side(left, right, *test);
    if (side < 0) share *= fmax(share_of(q, *test, left->rows), 1e-3);
    for (int i = 0; i < 2 && side >= 0; i++) {
      const query_expr *key = (*test)->args[side ^ i];
      double rows = origin_rows(i ? right : left, key), distinct = distinct_of(key);
      keys[i] *= isfinite(distinct) ? distinct : rows;
      most[i] = fmax(most[i], isfinite(distinct) ? fmax(rows, distinct) : rows);
    }
  }
  double both = fmax(keys[0], keys[1]);
  // Columns of a composite key are far from independent: it has no more values than its table rows.
  return share / fmax(fmin(both, fmax(fmin(most[0], most[1]), tests.count > 1 ? 1 : both)), 1);
}

static double rows_of(query *q, const query_node *node) {
  double rows = node->child ? node->child->rows : 0, groups = 1;
  switch (node->kind) {
  case QUERY_SCAN:
    return node->source->relation ? (double)node->source->relation->rows : node->source->rows;
  case QUERY_FILTER: return rows * share_of_all(q, node->tests, rows);
  case QUERY_SORT: return node->limit < 0 ? rows : fmin(rows, (double)node->limit);
  case QUERY_UNION:
    VEC_EACH (rule, &node->rules) rows += rule->node->rows;
    return rows;
  case QUERY_GROUP:
    VEC_EACH (d, &node->definitions)
      if (!d->aggregate) groups *= distinct_of(d->value);
    return fmin(groups, rows);
  default: break;
  }
  if (node->kind < QUERY_INNER || node->kind == QUERY_MARK) return rows;
  double matches = node->other->rows * query_join_share(q, node->child, node->other, node->tests);
  if (node->kind == QUERY_INNER || node->kind == QUERY_LEFT)
    return rows * fmax(matches, node->kind == QUERY_LEFT);
  return rows * (node->kind == QUERY_SEMI ? fmin(matches, 1) : fmax(1 - matches, unknown_share));
}

query_node *query_estimated(query *q, query_node *node) {
  node->rows = fmin(fmax(rows_of(q, node), 1), 1e30);
  return node;
}

bool query_varies(const query_node *node) {
  if (node->kind == QUERY_SCAN) return node->source->kind >= QUERY_SO_FAR || node->source->varies;
  VEC_EACH (rule, &node->rules)
    if (query_varies(rule->node)) return true;
  return (node->child && query_varies(node->child)) || (node->other && query_varies(node->other));
}
