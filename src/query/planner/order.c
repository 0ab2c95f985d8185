// Orders inner joins greedily: of the pairs that a test connects, the one with the fewest rows is
// joined first. The smaller side gets the index, unless only the larger stays the same in a
// recursion.
#include <math.h>

#include "query/planner/planner.h"

enum { MOST_JOINED = 100 };

typedef struct region {
  query_planner *p;
  VEC(query_node *) inputs;
  query_exprs tests; // NULL once one has its place
} region;

static void gather(region *r, query_node *node) {
  query *q = r->p->q;
  const query_node *below = node;
  while (below->kind == QUERY_FILTER) below = below->child;
  if (below->kind != QUERY_INNER) {
    if (r->inputs.count == MOST_JOINED)
      query_fail(q, node->at, "more than %d tables are joined", MOST_JOINED);
    VEC_PUSH(&q->arena, &r->inputs, node);
    return;
  }
  gather(r, node->child);
  if (node->other) gather(r, node->other);
  VEC_EACH (test, &node->tests) query_add_test(q, &r->tests, *test);
}

static bool may_fail(const query_expr *e) {
  for (uint32_t i = 0; i < e->count; i++)
    if (may_fail(e->args[i])) return true;
  return (e->op >= QUERY_ADD && e->op <= QUERY_MOD) || e->op == QUERY_RETYPE ||
         e->op == QUERY_ONLY || (e->function && !e->function->result);
}

// What an OR over several inputs says of one of them; or NULL.
static const query_expr *implied(query *q, const query_node *input, const query_expr *test) {
  query_exprs branches = {0};
  query_add_terms(q, &branches, QUERY_OR, test);
  VEC_EACH (branch, &branches) {
    query_exprs terms = {0}, own = {0};
    query_add_terms(q, &terms, QUERY_AND, *branch);
    VEC_EACH (term, &terms)
      if (query_covers(input, *term) && !may_fail(*term)) VEC_PUSH(&q->arena, &own, *term);
    if (!own.count) return NULL;
    *branch = query_combine(q, QUERY_AND, own);
  }
  return query_combine(q, QUERY_OR, branches);
}

static query_node *improved_input(region *r, query_node *input) {
  query *q = r->p->q;
  query_exprs own = {0};
  VEC_EACH (test, &r->tests) {
    if (!*test) continue;
    bool is_own = query_covers(input, *test);
    const query_expr *part = is_own                    ? *test
                             : (*test)->op == QUERY_OR ? implied(q, input, *test)
                                                       : NULL;
    if (part) query_add_test(q, &own, part);
    if (is_own) *test = NULL;
  }
  return query_improve(r->p, input, own);
}

static query_node candidate(region *r, uint32_t one, uint32_t other, double *cost) {
  query *q = r->p->q;
  query_node *left = r->inputs.items[one], *right = r->inputs.items[other];
  bool swaps =
      query_varies(left) != query_varies(right) ? query_varies(right) : left->rows < right->rows;
  query_node join = {QUERY_INNER, .child = swaps ? right : left, .other = swaps ? left : right};
  bool has_key = false;
  VEC_EACH (test, &r->tests) {
    if (!*test || !query_covers(&join, *test)) continue;
    VEC_PUSH(&q->arena, &join.tests, *test);
    has_key |= query_key_side(left, right, *test) >= 0;
  }
  query_estimated(q, &join);
  *cost = has_key ? log(join.rows + join.other->rows)
                  : log(left->rows * right->rows) + (join.other->rows > 1 ? 1000 : 0);
  return join;
}

query_node *query_order_joins(query_planner *p, query_node *join, query_exprs tests) {
  query *q = p->q;
  region r = {.p = p};
  gather(&r, join);
  VEC_EACH (test, &tests) query_add_test(q, &r.tests, *test);
  VEC_EACH (input, &r.inputs) *input = improved_input(&r, *input);
  while (r.inputs.count > 1) {
    uint32_t pair[2] = {0, 1};
    double least = INFINITY, cost;
    for (uint32_t i = 0; i < r.inputs.count; i++)
      for (uint32_t k = i + 1; k < r.inputs.count; k++) {
        candidate(&r, i, k, &cost);
        if (cost < least) least = cost, pair[0] = i, pair[1] = k;
      }
    query_node *best = query_node_of(q, candidate(&r, pair[0], pair[1], &cost));
    VEC_EACH (test, &r.tests)
      if (*test && query_covers(best, *test)) *test = NULL;
    r.inputs.items[pair[0]] = best;
    r.inputs.items[pair[1]] = r.inputs.items[--r.inputs.count];
  }
  return r.inputs.items[0];
}
