// Finds what names stand for, and which expressions are a group's keys.
#include <string.h>

#include "query/sql/sql.h"
#include "query/table/table.h"

enum { CUT_NAME = 60 }; // the parser cuts a name to 63 bytes, at the end of a character

query_scope *query_inner_scope(query_scope *outer, const json_t *tree) {
  if (outer->depth >= QUERY_MOST_NODES / 10)
    query_fail(outer->q, query_place(outer, tree), "queries are nested too deeply");
  query_scope model = {outer->q, outer->text, outer, .depth = outer->depth + 1};
  return arena_copy(&outer->q->arena, &model, sizeof model);
}

bool query_same_name(const char *one, const char *other) {
  size_t length = strlen(other);
  return one && (length < CUT_NAME ? strcasecmp(one, other) : strncasecmp(one, other, length)) == 0;
}

query_column *query_column_of(query_scope *s, query_name *name) {
  if (!name->column) {
    VEC_EACH (field, &name->scan->source->table->fields)
      field->is_wanted = !field->vector && query_mentions_word(s, field->name);
    name->column = query_scan_field(s->q, name->scan, name->field);
  }
  name->column->is_nullable |= name->is_nullable;
  return name->column;
}

query_name *query_find_name(query_scope *s, const char *at, uint32_t first, uint32_t end,
                            const char *table, const char *name) {
  query_name *found = NULL;
  for (uint32_t i = first; i < end; i++) {
    query_name *n = &s->names.items[i];
    if (!query_same_name(n->name, name) ||
        (table ? !query_same_name(n->table, table) : n->is_hidden))
      continue;
    if (found && found->table != n->table)
      query_fail(s->q, at, "the name %.100s is ambiguous; put its table before it", name);
    if (!found) found = n;
  }
  return found;
}

const query_expr *query_keyed(query_scope *s, const query_expr *e) {
  if (!s->group || e->op == QUERY_CONSTANT) return e;
  query_definitions keys = s->group->definitions;
  while (keys.count && keys.items[keys.count - 1].aggregate) keys.count--;
  const query_expr *plain = query_substitute(s->q, e, keys);
  VEC_EACH (key, &keys)
    if (query_equal(key->value, plain)) return query_use(s->q, key->column);
  return e;
}

const query_expr *query_grouped(query_scope *s, const char *at, const query_expr *e) {
  query_columns used = {0};
  if (s->group) query_add_mentions(s->q, &used, e);
  VEC_EACH (column, &used)
    if (query_provides(s->group->child, *column))
      query_fail(s->q, at, "column %.100s must be in GROUP BY or inside an aggregate",
                 (*column)->name);
  return e;
}

const query_expr *query_bind_target(query_scope *s, query_target *target) {
  target->is_being_bound = true;
  const query_expr *e = target->value
                            ? query_bind_expression(s, target->value)
                            : query_keyed(s, query_use(s->q, query_column_of(s, target->column)));
  target->is_being_bound = false;
  return e;
}

// A column comes before an alias of the select list, unless it is lost in a group.
const query_expr *query_bind_name(query_scope *s, const json_t *body) {
  query *q = s->q;
  const json_t *fields = QUERY_GET(body, "fields");
  const char *at = query_place(s, body), *name = query_word(fields, -1),
             *table = json_array_size(fields) > 1 ? query_word(fields, -2) : NULL;
  if (!name) query_refuse(s, body, "* inside an expression");
  if (++q->visits > 100 * QUERY_MOST_NODES)
    query_fail(q, at, "the statement expands to too many expressions");
  for (query_scope *scope = s; scope; scope = scope->outer) {
    query_name *found = query_find_name(scope, at, 0, scope->names.count, table, name);
    const query_expr *own = found ? query_use(q, query_column_of(scope, found)) : NULL,
                     *e = own ? query_keyed(scope, own) : NULL;
    if (scope == s && !table && (!own || (s->group && e == own)))
      VEC_EACH (target, &s->targets)
        if (target->is_alias && !target->is_being_bound && query_same_name(target->name, name) &&
            (!own || s->has_bound_targets))
          return query_bind_target(s, target);
    if (e) return scope == s ? e : query_grouped(scope, at, e);
  }
  query_fail(q, at, "there is no column %.100s%s%.100s", table ? table : "", table ? "." : "",
             name);
}
