// Makes expressions, and looks through them.
#include <string.h>

#include "query/algebra.h"

query_column *query_new_column(query *q, const char *name, query_type type, bool is_nullable) {
  return arena_copy(&q->arena, &(query_column){name, type, .is_nullable = is_nullable},
                    sizeof(query_column));
}

query_column *query_column_for(query *q, const char *name, const query_expr *value) {
  if (value->type.kind == QUERY_INTERVAL)
    query_fail(q, value->at,
               "an INTERVAL as a result is not supported; add it to a date, compare it, or extract "
               "its epoch");
  query_column *column = query_new_column(q, name, value->type, value->is_nullable);
  if (value->column)
    column->statistics = value->column->statistics, column->distinct = value->column->distinct;
  return column;
}

const query_expr *query_use(query *q, query_column *column) {
  return query_make(
      q, (query_expr){QUERY_COLUMN, column->type, column->is_nullable, .column = column}, 0, NULL);
}

const query_expr *query_constant(query *q, query_type type, query_value value) {
  return query_make(q, (query_expr){QUERY_CONSTANT, type, value.is_null, .value = value}, 0, NULL);
}

const query_expr *query_whole(query *q, query_type type, query_huge whole) {
  return query_constant(q, type, (query_value){.whole = whole});
}

const query_expr *query_null(query *q, query_type type) {
  return query_constant(q, type, (query_value){.text = {"", 0}, .is_null = true});
}

const query_expr *query_make(query *q, query_expr model, uint32_t count,
                             const query_expr *const *args) {
  query_expr *e = arena_alloc(&q->arena, sizeof *e + count * sizeof *args);
  *e = model;
  e->count = count, e->size = 1;
  if (count) e->is_nullable = false;
  for (uint32_t i = 0; i < count; i++) {
    e->args[i] = args[i], e->size += args[i]->size;
    e->is_nullable |= args[i]->is_nullable && (i || e->op != QUERY_IF);
  }
  if (e->op == QUERY_SAME || e->op == QUERY_IS_NULL) e->is_nullable = false;
  if (e->op == QUERY_COALESCE) e->is_nullable = args[0]->is_nullable && args[1]->is_nullable;
  if (e->size > QUERY_MOST_EXPRESSION)
    query_fail(q, e->at, "an expression expands to more than %d operations", QUERY_MOST_EXPRESSION);
  return count ? query_fold(q, e) : e;
}

bool query_equal(const query_expr *one, const query_expr *other) {
  if (one == other) return true;
  if (!one || !other || one->op != other->op || !query_same_type(one->type, other->type) ||
      one->size != other->size || one->count != other->count || one->column != other->column ||
      one->function != other->function || one->value.whole != other->value.whole ||
      one->value.is_null != other->value.is_null ||
      query_compare_texts(one->value.text, other->value.text) ||
      (one->name && strcmp(one->name, other->name) != 0))
    return false;
  for (uint32_t i = 0; i < one->count; i++)
    if (!query_equal(one->args[i], other->args[i])) return false;
  return true;
}

const query_expr *query_substitute(query *q, const query_expr *e, query_definitions definitions) {
  VEC_EACH (d, &definitions)
    if (e->column && d->column == e->column) return d->value;
  const query_expr *args[QUERY_MOST_ARGUMENTS];
  bool is_changed = false;
  for (uint32_t i = 0; i < e->count; i++)
    is_changed |= (args[i] = query_substitute(q, e->args[i], definitions)) != e->args[i];
  return is_changed ? query_make(q, *e, e->count, args) : e;
}

bool query_has_column(query_columns columns, const query_column *column) {
  VEC_EACH (other, &columns)
    if (*other == column) return true;
  return false;
}

void query_add_column(query *q, query_columns *columns, query_column *column) {
  if (!query_has_column(*columns, column)) VEC_PUSH(&q->arena, columns, column);
}

void query_add_mentions(query *q, query_columns *columns, const query_expr *e) {
  if (e->column) query_add_column(q, columns, e->column);
  for (uint32_t i = 0; i < e->count; i++) query_add_mentions(q, columns, e->args[i]);
}

void query_add_terms(query *q, query_exprs *terms, query_op op, const query_expr *e) {
  bool is_idle =
      e->op == QUERY_CONSTANT && !e->value.is_null && e->value.whole == (op == QUERY_AND);
  if (e->op != op && !is_idle) VEC_PUSH(&q->arena, terms, e);
  for (uint32_t i = 0; e->op == op && i < e->count; i++) query_add_terms(q, terms, op, e->args[i]);
}

const query_expr *query_combine(query *q, query_op op, query_exprs terms) {
  if (terms.count < 2)
    return terms.count ? terms.items[0] : query_whole(q, QUERY_TYPE(BOOLEAN), op == QUERY_AND);
  uint32_t half = terms.count / 2;
  return QUERY_TEST(q, op, query_combine(q, op, (query_exprs){terms.items, half, 0}),
                    query_combine(q, op, (query_exprs){terms.items + half, terms.count - half, 0}));
}
