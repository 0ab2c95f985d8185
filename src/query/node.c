// Makes operators, and says which columns they have.
#include "base/bits.h"
#include "query/algebra.h"
#include "query/planner/planner.h"
#include "query/run/machine.h"
#include "query/table/table.h"

query_node *query_node_of(query *q, query_node model) {
  if (++q->nodes > QUERY_MOST_NODES)
    query_fail(q, model.at, "the statement expands to more than %d operators", QUERY_MOST_NODES);
  return arena_copy(&q->arena, &model, sizeof model);
}

#define COPY_LIST(q, list)                                                                         \
  if ((list).count)                                                                                \
    (list).items =                                                                                 \
        arena_copy(&(q)->arena, (const void *)(list).items, (list).count * sizeof *(list).items);  \
  (list).capacity = (list).count

query_node *query_copy_node(query *q, const query_node *node) {
  query_node *copy = query_node_of(q, *node);
  COPY_LIST(q, copy->tests);
  COPY_LIST(q, copy->definitions);
  COPY_LIST(q, copy->rules);
  return copy;
}

query_node *query_filter(query *q, query_node *child, query_exprs tests) {
  return tests.count ? query_node_of(q, (query_node){QUERY_FILTER, .child = child, .tests = tests})
                     : child;
}

query_node *query_join(query *q, query_node_kind kind, query_node *left, query_node *right,
                       const query_expr *test) {
  query_node *join = query_node_of(q, (query_node){kind, .child = left, .other = right});
  if (test) query_add_terms(q, &join->tests, QUERY_AND, test);
  return join;
}

query_column *query_define(query *q, query_node **node, const char *name, const query_expr *value) {
  if (value->column && query_provides(*node, value->column)) return value->column;
  query_column *column = query_column_for(q, name, value);
  *node = (*node)->kind == QUERY_MAP && query_covers((*node)->child, value)
              ? query_copy_node(q, *node)
              : query_node_of(q, (query_node){QUERY_MAP, .child = *node});
  VEC_PUSH(&q->arena, &(*node)->definitions, (query_definition){column, .value = value});
  return column;
}

query_node *query_distinct(query *q, query_node *child, query_columns *columns) {
  query_node *group = query_node_of(q, (query_node){QUERY_GROUP, .child = child});
  query_columns keys = {0};
  VEC_EACH (column, columns) {
    const query_expr *value = query_use(q, *column);
    VEC_PUSH(&q->arena, &keys, query_column_for(q, (*column)->name, value));
    VEC_PUSH(&q->arena, &group->definitions,
             (query_definition){keys.items[keys.count - 1], .value = value});
  }
  *columns = keys;
  return group;
}

query_source *query_new_source(query *q, query_source_kind kind, const char *name) {
  return arena_copy(&q->arena, &(query_source){kind, .name = name}, sizeof(query_source));
}

query_source *query_share(query *q, const char *name, query_node *node) {
  query_source *source = query_new_source(q, QUERY_SHARED, name);
  source->node = node, source->varies = query_varies(node);
  return source;
}

static query_column *renamed(query *q, query_node *scan, query_column *inner) {
  const query_expr *value = query_use(q, inner);
  query_column *column = query_column_for(q, inner->name, value);
  VEC_PUSH(&q->arena, &scan->definitions, (query_definition){column, .value = value});
  return column;
}

query_node *query_scan(query *q, query_source *source, query_columns *columns) {
  query_node *scan = query_node_of(q, (query_node){QUERY_SCAN, .source = source});
  query_columns own = {0};
  VEC_EACH (inner, columns) VEC_PUSH(&q->arena, &own, renamed(q, scan, *inner));
  *columns = own;
  source->scans++;
  return scan;
}

// A scan's source may gain columns until the statement is planned; its operator is shared till
// then.
query_column *query_scan_field(query *q, query_node *scan, uint32_t index) {
  query_source *source = scan->source;
  query_field *field = &source->table->fields.items[index];
  query_need_field(q, source->table, field);
  query_column *inner =
      query_new_column(q, field->name, field->type, field->vector->format.is_nullable);
  inner->statistics = field->vector, inner->distinct = MAX_OF(field->vector->distinct, 1);
  if (!source->relation) source->relation = ARENA_NEW(&q->arena, query_relation);
  source->relation->rows = source->table->rows;
  VEC_PUSH(&q->arena, &source->columns, inner);
  VEC_PUSH(&q->arena, &source->relation->vectors, field->vector);
  return renamed(q, scan, inner);
}

query_node *query_one_row(query *q) {
  query_source *source = query_new_source(q, QUERY_STORED, "one row");
  source->relation = arena_copy(&q->arena, &(query_relation){.rows = 1}, sizeof(query_relation));
  return query_scan(q, source, &(query_columns){0});
}

bool query_provides(const query_node *node, const query_column *column) {
  VEC_EACH (d, &node->definitions)
    if (d->column == column) return true;
  if (node->kind == QUERY_SCAN)
    return !node->definitions.count && node->source->node &&
           query_provides(node->source->node, column);
  if (node->kind == QUERY_GROUP || node->kind == QUERY_UNION) return false;
  return ((node->kind == QUERY_INNER || node->kind == QUERY_LEFT) &&
          query_provides(node->other, column)) ||
         query_provides(node->child, column);
}

bool query_covers(const query_node *node, const query_expr *e) {
  for (uint32_t i = 0; i < e->count; i++)
    if (!query_covers(node, e->args[i])) return false;
  return !e->column || query_provides(node, e->column);
}

void query_each_expression(query_node *node, void (*visit)(void *context, const query_expr **e),
                           void *context) {
  VEC_EACH (test, &node->tests) visit(context, test);
  VEC_EACH (d, &node->definitions)
    if (d->value && node->kind != QUERY_SCAN) visit(context, &d->value);
}

static query_vector *constant_vector(query *q, query_exprs values, uint32_t column,
                                     uint32_t columns) {
  uint32_t rows = values.count / columns;
  query_vector v = {.format = {query_most(QUERY_HUGEINT), .high = query_least(QUERY_HUGEINT)},
                    .count = rows};
  query_huge *wholes = ARENA_ARRAY(&q->arena, query_huge, rows);
  query_texts texts = {0}, *parts = &texts;
  bool is_text = values.items[column]->type.kind == QUERY_TEXT;
  for (uint32_t row = 0; row < rows; row++) {
    query_value value = values.items[row * columns + column]->value;
    v.format.is_nullable |= value.is_null;
    if (value.is_null) continue;
    wholes[row] = is_text ? query_meet(&texts, value.text, false) : value.whole;
    v.format.low = MIN_OF(v.format.low, wholes[row]),
    v.format.high = MAX_OF(v.format.high, wholes[row]);
  }
  if (v.format.low > v.format.high) v.format.low = v.format.high = 0;
  if (is_text) v.format.dictionary = query_make_dictionary(&q->arena, &parts, 1, 1);
  uint32_t width = query_width(v.format);
  void *stored = arena_alloc(&q->arena, (size_t)rows * width);
  for (uint32_t row = 0; row < rows; row++)
    query_set(stored, width, row,
              values.items[row * columns + column]->value.is_null ? v.format.high + 1
              : is_text                                           ? texts.codes[wholes[row]]
                                                                  : wholes[row]);
  arena_free(&texts.arena);
  v.area = query_upload(q, stored, (uint64_t)rows * width);
  v.area->life = PLAN_KEPT;
  return arena_copy(&q->arena, &v, sizeof v);
}

query_node *query_constants(query *q, query_exprs values, query_columns *columns) {
  query_source *source = query_new_source(q, QUERY_STORED, "constants");
  query_open_machine(q);
  source->columns = *columns;
  source->relation = arena_copy(&q->arena, &(query_relation){.rows = values.count / columns->count},
                                sizeof(query_relation));
  for (uint32_t i = 0; i < columns->count; i++) {
    VEC_PUSH(&q->arena, &source->relation->vectors, constant_vector(q, values, i, columns->count));
    columns->items[i]->is_nullable = source->relation->vectors.items[i]->format.is_nullable;
  }
  return query_scan(q, source, columns);
}
