// Finds the columns that each operator must give, and drops the definitions that nothing uses.
#include "query/planner/planner.h"

typedef struct needs {
  query *q;
  query_columns columns;
} needs;

static void note(void *context, const query_expr **e) {
  needs *n = context;
  query_add_mentions(n->q, &n->columns, *e);
}

static void prune(query *q, query_node *node, query_columns wanted);

static void prune_union(query *q, query_node *node) {
  VEC_EACH (rule, &node->rules) {
    query_columns kept = {0};
    for (uint32_t i = 0; i < rule->columns.count; i++)
      if (query_has_column(node->outputs, node->definitions.items[i].column))
        VEC_PUSH(&q->arena, &kept, rule->columns.items[i]);
    prune(q, rule->node, rule->columns = kept);
  }
}

static void prune(query *q, query_node *node, query_columns wanted) {
  node->outputs = (query_columns){0};
  VEC_EACH (column, &wanted)
    if (query_provides(node, *column)) query_add_column(q, &node->outputs, *column);
  if (node->kind == QUERY_UNION) prune_union(q, node);
  bool is_whole = node->kind == QUERY_SCAN && !node->definitions.count;
  query_definitions kept = {0};
  VEC_EACH (d, &node->definitions)
    if (!d->column || query_has_column(node->outputs, d->column) ||
        (node->kind == QUERY_GROUP && !d->aggregate))
      VEC_PUSH(&q->arena, &kept, *d);
  node->definitions = kept;
  if (node->kind == QUERY_SCAN && node->source->kind == QUERY_SHARED) {
    for (uint32_t i = 0; is_whole && i < node->outputs.count; i++)
      VEC_PUSH(&q->arena, &node->definitions,
               (query_definition){node->outputs.items[i],
                                  .value = query_use(q, node->outputs.items[i])});
    VEC_EACH (d, &node->definitions) query_add_column(q, &node->source->columns, d->value->column);
  }
  needs n = {.q = q};
  for (uint32_t i = 0; node->kind != QUERY_GROUP && i < node->outputs.count; i++)
    VEC_PUSH(&q->arena, &n.columns, node->outputs.items[i]);
  query_each_expression(node, note, &n);
  if (node->child) prune(q, node->child, n.columns);
  if (node->other) prune(q, node->other, n.columns);
}

static void finish(query *q, const model_gpu *gpu, query_node *node, query_columns columns) {
  prune(q, node, columns);
  query_fuse(q, gpu, node);
}

query_node *query_plan(query *q, const model_gpu *gpu, query_node *node, query_columns columns) {
  query_planner p = {.q = q};
  node = query_improve(&p, node, (query_exprs){0});
  finish(q, gpu, node, columns);
  for (uint32_t i = p.sources.count; i--;) {
    query_source *source = p.sources.items[i];
    if (source->node) finish(q, gpu, source->node, source->columns);
    if (source->stratum)
      VEC_EACH (rule, &source->stratum->rules) finish(q, gpu, rule->node, rule->columns);
  }
  return node;
}
