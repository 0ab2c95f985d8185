// UNION, INTERSECT, EXCEPT and VALUES.
#include <string.h>

#include "query/sql/sql.h"

query_rule query_converted(query *q, const char *at, query_selected rows, query_columns like) {
  query_rule rule = {.node = rows.node};
  if (rows.columns.count != like.count)
    query_fail(q, at, "this query has %u columns, and the one before it has %u", rows.columns.count,
               like.count);
  for (uint32_t i = 0; i < like.count; i++) {
    const query_expr *value =
        query_cast(q, at, query_use(q, rows.columns.items[i]), like.items[i]->type);
    VEC_PUSH(&q->arena, &rule.columns, query_define(q, &rule.node, like.items[i]->name, value));
    like.items[i]->is_nullable |= value->is_nullable;
  }
  return rule;
}

// A column's value, if it is a constant, so that a quoted one can take the type of the others.
static const query_expr *value_of(query *q, query_selected rows, uint32_t index) {
  if (rows.node->kind == QUERY_MAP)
    VEC_EACH (d, &rows.node->definitions)
      if (d->column == rows.columns.items[index] && d->value->op == QUERY_CONSTANT) return d->value;
  return query_use(q, rows.columns.items[index]);
}

static query_selected united(query *q, const char *at, const query_selected *parts,
                             uint32_t count) {
  query_selected all = {query_node_of(q, (query_node){QUERY_UNION, .at = at}),
                        .names = parts[0].names};
  const query_expr **values = ARENA_ARRAY(&q->arena, const query_expr *, count);
  for (uint32_t i = 0; i < parts[0].columns.count; i++) {
    for (uint32_t k = 0; k < count; k++)
      values[k] = value_of(q, parts[i < parts[k].columns.count ? k : 0], i);
    VEC_PUSH(&q->arena, &all.columns,
             query_new_column(q, parts[0].columns.items[i]->name,
                              query_common_type(q, at, values, count), false));
    VEC_PUSH(&q->arena, &all.node->definitions, (query_definition){.column = all.columns.items[i]});
  }
  for (uint32_t k = 0; k < count; k++)
    VEC_PUSH(&q->arena, &all.node->rules, query_converted(q, at, parts[k], all.columns));
  return all;
}

// Counts how often each row is on each side.
static query_selected compared(query *q, const char *at, query_selected sides[2], bool intersects,
                               bool is_all) {
  const query_expr *zero = query_whole(q, QUERY_INT, 0), *one = query_whole(q, QUERY_INT, 1);
  if (sides[0].columns.count != sides[1].columns.count)
    query_converted(q, at, sides[1], sides[0].columns); // which fails
  for (int i = 0; i < 2; i++)
    VEC_PUSH(&q->arena, &sides[i].columns,
             query_define(q, &sides[i].node, "is_right", i ? one : zero));
  query_selected rows = united(q, at, sides, 2);
  const query_expr *side = query_use(q, rows.columns.items[--rows.columns.count]);
  rows.node = query_distinct(q, rows.node, &rows.columns);
  const query_expr *right = query_aggregate_of(q, at, rows.node, "sum", side, false);
  const query_expr *left =
      query_operate(q, at, "-", query_aggregate_of(q, at, rows.node, "count", NULL, false), right);
  const query_expr *copies =
      intersects ? query_if(q, at, query_operate(q, at, "<", left, right), left, right)
      : is_all   ? query_operate(q, at, "-", left, right)
                 : query_operate(q, at, "=", right, zero);
  query_exprs tests = {0};
  VEC_PUSH(&q->arena, &tests, is_all ? copies : query_condition(q, at, copies));
  rows.node = query_node_of(
      q, (query_node){is_all ? QUERY_REPEAT : QUERY_FILTER, at, rows.node, .tests = tests});
  return rows;
}

// The union of selects that have only constants, as one table; or nothing.
static query_selected as_values(query *q, const char *at, const query_selected *parts,
                                uint32_t count) {
  query_exprs values = {0};
  for (const query_selected *part = parts; part < parts + count; part++) {
    const query_source *source = part->node->kind == QUERY_MAP ? part->node->child->source : NULL;
    if (!source || source->kind != QUERY_STORED || source->table || source->columns.count ||
        part->columns.count != parts->columns.count)
      return (query_selected){0};
    for (uint32_t i = 0; i < part->columns.count; i++) {
      VEC_PUSH(&q->arena, &values, value_of(q, *part, i));
      if (values.items[values.count - 1]->op != QUERY_CONSTANT) return (query_selected){0};
    }
  }
  query_selected rows = query_values(q, at, values, parts->columns.count);
  rows.names = parts->names;
  return rows;
}

// A chain of the same UNION is taken as one.
query_selected query_bind_set(query_scope *s, const json_t *body) {
  query *q = s->q;
  const char *at = query_place(s, QUERY_GET(body, "rarg"));
  bool is_all = QUERY_GET(body, "all"), unites = query_says(body, "op", "SETOP_UNION");
  VEC(const json_t *) operands = {0};
  const json_t *left = body;
  do {
    VEC_PUSH(&q->arena, &operands, QUERY_GET(left, "rarg"));
    left = QUERY_GET(left, "larg");
  } while (unites && query_says(left, "op", "SETOP_UNION") && (QUERY_GET(left, "all") || !is_all) &&
           !QUERY_GET(left, "limitCount") && !QUERY_GET(left, "limitOffset") &&
           !QUERY_GET(left, "withClause"));
  VEC_PUSH(&q->arena, &operands, left);
  query_selected *parts = ARENA_ARRAY(&q->arena, query_selected, operands.count);
  for (uint32_t i = 0; i < operands.count; i++)
    parts[i] = query_select(s, operands.items[operands.count - 1 - i]);
  if (!unites) return compared(q, at, parts, query_says(body, "op", "SETOP_INTERSECT"), is_all);
  query_selected rows = as_values(q, at, parts, operands.count);
  if (!rows.node) rows = united(q, at, parts, operands.count);
  if (!is_all) rows.node = query_distinct(q, rows.node, &rows.columns);
  return rows;
}

query_selected query_values(query *q, const char *at, query_exprs values, uint32_t width) {
  uint32_t count = values.count / width;
  query_selected rows = {0}, *parts = ARENA_ARRAY(&q->arena, query_selected, count);
  const query_expr **column = ARENA_ARRAY(&q->arena, const query_expr *, count);
  bool are_constants = true;
  for (uint32_t i = 0; i < width; i++) {
    for (uint32_t row = 0; row < count; row++) column[row] = values.items[row * width + i];
    query_type type = query_common_type(q, at, column, count);
    for (uint32_t row = 0; row < count; row++)
      are_constants &= (values.items[row * width + i] = query_cast(q, at, column[row], type))->op ==
                       QUERY_CONSTANT;
    VEC_PUSH(&q->arena, &rows.names, plan_format(&q->arena, "col%u", i));
    VEC_PUSH(&q->arena, &rows.columns, query_column_for(q, rows.names.items[i], values.items[i]));
  }
  if (are_constants) return rows.node = query_constants(q, values, &rows.columns), rows;
  for (uint32_t i = 0; i < values.count; i++) {
    query_selected *part = &parts[i / width];
    if (!part->node) part->node = query_one_row(q), part->names = rows.names;
    VEC_PUSH(&q->arena, &part->columns,
             query_define(q, &part->node, rows.names.items[i % width], values.items[i]));
  }
  return united(q, at, parts, count);
}
