// Walks a plan, and makes a flow of each chain of fused operators.
#include "query/run/operator.h"

#include "base/bits.h"

void query_release(const query_flow *f, uint64_t end) {
  plan_settle(&f->q->machine->executor, f->birth, end, PLAN_SPARE);
}

static query_relation *relation_of(query *q, query_source *source) {
  query_machine *m = q->machine;
  if (source->relation) return source->relation;
  if (source->varies)
    return query_collect(query_flow_of(q, source->node), source->columns, (query_terms){0},
                         source->rows);
  arena *round = m->arena;
  uint64_t birth = m->executor.births;
  m->arena = &q->arena;
  if (source->kind == QUERY_SHARED)
    source->relation = query_collect(query_flow_of(q, source->node), source->columns,
                                     (query_terms){0}, source->rows);
  else
    query_derive(q, source);
  m->arena = round;
  plan_settle(&q->machine->executor, birth, m->executor.births, PLAN_KEPT);
  return source->relation;
}

static query_flow *scan(query *q, query_node *node) {
  query_source *source = node->source;
  query_relation *r = relation_of(q, source);
  query_flow *f = query_flow_over(q, r, (query_columns){0},
                                  plan_format(q->machine->arena, "scan %s", source->name));
  VEC_EACH (d, &node->definitions) {
    uint32_t i = 0;
    while (d->value->column && source->columns.items[i] != d->value->column) i++;
    query_bind(f, d->value->column
                      ? (query_binding){d->column, r->vectors.items[i], .element = f->element}
                      : (query_binding){d->column, .value = d->value});
  }
  return f;
}

static query_flow *unite(query *q, query_node *node) {
  query_store *s = query_new_store(q, false);
  VEC_EACH (rule, &node->rules) {
    query_flow *f = query_flow_of(q, rule->node);
    query_terms terms = query_evaluate_columns(f, rule->columns);
    uint64_t end = q->machine->executor.births;
    query_store_add(s, f, terms, rule->node->rows);
    query_release(f, end);
  }
  query_columns columns = {0};
  VEC_EACH (d, &node->definitions) VEC_PUSH(s->arena, &columns, d->column);
  return query_flow_over(q, query_store_end(s), columns, "scan the union");
}

static void repeat(query_flow *f, const query_node *node) {
  query_term times = query_evaluate(f, node->tests.items[0]);
  query_loop(
      f, (plan_stmt){PLAN_FOR, .var = plan_new_var(f->arena, "copy", times.e->type, PLAN_ITERATOR),
                     .lower = query_literal(f, 0), .upper = query_let(f, "copies", times.e)});
  f->multiplies = f->drops = true, f->most_rows *= (double)MAX_OF(times.format.high, 1);
}

static query_flow *continued(query *q, query_node *node) {
  static const char *const stories[] = {[QUERY_FILTER] = "filter",
                                        [QUERY_REPEAT] = "repeat",
                                        [QUERY_INNER] = "join",
                                        "left join",
                                        "semi join",
                                        "anti join",
                                        "mark join"};
  query_node *child = node->child;
  query_flow *f = query_flow_of(q, child);
  uint64_t birth = f->birth;
  if (!node->is_fused)
    f = query_flow_over(q, query_collect(f, child->outputs, (query_terms){0}, child->rows),
                        child->outputs, "scan the stored rows");
  f->birth = birth, f->key = node;
  if (node->kind == QUERY_GROUP || node->kind == QUERY_SORT) VEC_PUSH(f->arena, &f->nodes, node);
  if (node->kind == QUERY_GROUP) return query_group(f, node);
  if (node->kind == QUERY_SORT)
    return query_flow_over(q, query_sort(f, node), node->outputs, "scan the sorted rows");
  if (node->kind == QUERY_FILTER) query_require_all(f, node->tests);
  if (node->kind == QUERY_MAP)
    VEC_EACH (d, &node->definitions) query_bind(f, (query_binding){d->column, .value = d->value});
  if (node->kind == QUERY_REPEAT) repeat(f, node);
  if (node->kind >= QUERY_INNER) query_probe(f, node);
  if (stories[node->kind]) plan_write(f->arena, &f->story, ", %s", stories[node->kind]);
  VEC_PUSH(f->arena, &f->nodes, node);
  return f;
}

query_flow *query_flow_of(query *q, query_node *node) {
  uint64_t birth = query_open_machine(q)->executor.births;
  query_flow *f = node->kind == QUERY_SCAN    ? scan(q, node)
                  : node->kind == QUERY_UNION ? unite(q, node)
                                              : continued(q, node);
  if (!node->child) VEC_PUSH(f->arena, &f->nodes, node);
  f->birth = birth, f->key = node;
  return f;
}
