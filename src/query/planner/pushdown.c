// Moves tests and semi-joins towards the tables.
#include "query/planner/planner.h"
#include "query/table/table.h"

enum {
  SINKING_GROWTH = 5
}; // a semi-join may look at this many times more rows, to drop them sooner

static bool has_term(query_exprs terms, const query_expr *term) {
  VEC_EACH (other, &terms)
    if (query_equal(*other, term)) return true;
  return false;
}

void query_add_test(query *q, query_exprs *tests, const query_expr *test) {
  query_exprs terms = {0};
  query_add_terms(q, &terms, QUERY_AND, test);
  VEC_EACH (term, &terms) {
    query_exprs branches = {0}, common = {0};
    if ((*term)->op == QUERY_OR) query_add_terms(q, &branches, QUERY_OR, *term);
    if (branches.count) query_add_terms(q, &common, QUERY_AND, branches.items[0]);
    VEC_EACH (branch, &branches) {
      query_exprs own = {0}, shared = {0};
      query_add_terms(q, &own, QUERY_AND, *branch);
      VEC_EACH (each, &common)
        if (has_term(own, *each)) VEC_PUSH(&q->arena, &shared, *each);
      common = shared;
    }
    VEC_EACH (each, &common) query_add_test(q, tests, *each);
    for (uint32_t i = 0; common.count && i < branches.count; i++) {
      query_exprs own = {0}, rest = {0};
      query_add_terms(q, &own, QUERY_AND, branches.items[i]);
      VEC_EACH (each, &own)
        if (!has_term(common, *each)) VEC_PUSH(&q->arena, &rest, *each);
      branches.items[i] = query_combine(q, QUERY_AND, rest);
    }
    const query_expr *left = common.count ? query_combine(q, QUERY_OR, branches) : *term;
    if (left->op == QUERY_OR || left == *term) {
      if (!has_term(*tests, left)) VEC_PUSH(&q->arena, tests, left);
    } else {
      query_add_test(q, tests, left);
    }
  }
}

// Takes those tests that the operator can make from `*tests`.
static query_exprs take_covered(query *q, const query_node *node, query_exprs *tests) {
  query_exprs parts[2] = {0};
  VEC_EACH (test, tests) {
    bool is_covered = query_covers(node, *test);
    VEC_PUSH(&q->arena, &parts[is_covered], *test);
  }
  *tests = parts[0];
  return parts[1];
}

static query_exprs substituted(query *q, query_exprs tests, query_definitions definitions) {
  query_exprs result = {0};
  VEC_EACH (test, &tests) query_add_test(q, &result, query_substitute(q, *test, definitions));
  return result;
}

static void plan_stratum(query_planner *p, query_source *source) {
  query_stratum *s = source->stratum;
  if (s->is_planned) return;
  s->is_planned = true;
  for (int repeats = 0; repeats < 2; repeats++)
    VEC_EACH (rule, &s->rules) {
      if (rule->repeats != repeats) continue;
      rule->node = query_improve(p, rule->node, (query_exprs){0});
      query_source *target = rule->target;
      target->rows += rule->node->rows;
      if (target->so_far) target->so_far->rows = 2 * target->rows;
      if (target->latest && !repeats) target->latest->rows = target->rows;
    }
  VEC_PUSH(&p->q->arena, &p->sources, source);
}

static void plan_source(query_planner *p, query_node *scan) {
  query_source *source = scan->source;
  if (source->table && !source->relation) { // only its rows are counted, which any column tells
    uint32_t field = 0;
    for (uint32_t i = 0; i < source->table->fields.count; i++)
      if (source->table->fields.items[i].vector) field = i;
    query_scan_field(p->q, scan, field);
  }
  if (source->kind == QUERY_DERIVED) plan_stratum(p, source);
  if (source->kind != QUERY_SHARED || source->is_planned) return;
  source->is_planned = true;
  source->node = query_improve(p, source->node, (query_exprs){0});
  source->rows = source->node->rows;
  VEC_PUSH(&p->q->arena, &p->sources, source);
}

static bool has_all_for(query *q, const query_node *node, const query_node *join) {
  query_node pair = {QUERY_INNER, .child = (query_node *)node, .other = join->other};
  return take_covered(q, &pair, &(query_exprs){join->tests.items, join->tests.count, 0}).count ==
         join->tests.count;
}

// Puts the semi-join below the inner joins of `node`, as far as its columns are.
static query_node *sunk(query *q, query_node *join, query_node *node, double most_rows) {
  query_node **sides[] = {&node->child, &node->other};
  for (int i = 0; i < 2 && node->kind == QUERY_INNER && join->tests.count; i++) {
    if ((*sides[i])->rows > most_rows || !has_all_for(q, *sides[i], join)) continue;
    *sides[i] = sunk(q, join, *sides[i], most_rows);
    if (node->child->rows < node->other->rows && !query_varies(node)) {
      query_node *larger = node->other;
      node->other = node->child, node->child = larger;
    }
    return query_estimated(q, node);
  }
  join->child = node;
  return query_estimated(q, join);
}

static query_node *improve_join(query_planner *p, query_node *join, query_exprs *tests) {
  query *q = p->q;
  query_exprs own = substituted(q, join->tests, (query_definitions){0});
  join->other = query_improve(p, join->other, take_covered(q, join->other, &own));
  join->tests = own;
  join->child = query_improve(p, join->child, take_covered(q, join->child, tests));
  return join->kind == QUERY_SEMI ? sunk(q, join, join->child, SINKING_GROWTH * join->child->rows)
                                  : query_estimated(q, join);
}

static void improve_union(query_planner *p, query_node *node, query_exprs tests) {
  query *q = p->q;
  VEC_EACH (rule, &node->rules) {
    query_definitions names = {0};
    for (uint32_t i = 0; i < rule->columns.count; i++)
      VEC_PUSH(&q->arena, &names,
               (query_definition){node->definitions.items[i].column,
                                  .value = query_use(q, rule->columns.items[i])});
    rule->node = query_improve(p, rule->node, substituted(q, tests, names));
  }
}

// Takes the tests of a group that are of its keys alone.
static query_exprs take_key_tests(query *q, const query_node *group, query_exprs *tests) {
  query_node keys = {.kind = QUERY_GROUP};
  VEC_EACH (d, &group->definitions)
    if (!d->aggregate) VEC_PUSH(&q->arena, &keys.definitions, *d);
  return keys.definitions.count ? substituted(q, take_covered(q, &keys, tests), keys.definitions)
                                : (query_exprs){0};
}

query_node *query_improve(query_planner *p, query_node *node, query_exprs tests) {
  query *q = p->q;
  query_exprs below = {0};
  if (node->kind == QUERY_INNER) return query_order_joins(p, node, tests);
  if (node->kind == QUERY_FILTER) {
    below = substituted(q, node->tests, (query_definitions){0});
    VEC_EACH (test, &tests) query_add_test(q, &below, *test);
    return query_improve(p, node->child, below);
  }
  node = query_copy_node(q, node);
  if (node->kind == QUERY_SCAN && node->source->kind == QUERY_SHARED && node->source->scans == 1)
    node->kind = QUERY_MAP, node->child = node->source->node, node->source = NULL;
  if (node->kind == QUERY_SCAN) plan_source(p, node);
  if (node->kind == QUERY_UNION) improve_union(p, node, tests), tests.count = 0;
  if (node->kind == QUERY_MAP) below = substituted(q, tests, node->definitions), tests.count = 0;
  if (node->kind == QUERY_GROUP) below = take_key_tests(q, node, &tests);
  if (node->kind == QUERY_SORT && node->limit < 0 && !node->offset) below = tests, tests.count = 0;
  if (node->other)
    node = improve_join(p, node, &tests);
  else if (node->child)
    node->child = query_improve(p, node->child, below);
  return query_estimated(q, query_filter(q, query_estimated(q, node), tests));
}
