// Runs SQL's statements.
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/bits.h"
#include "query/result.h"
#include "query/sql/sql.h"
#include "query/table/table.h"

typedef struct statement {
  const char *start, *end;
} statement;

static void answer(query_scope *s, const json_t *body, query_wish wish) {
  query_selected rows = query_select(s, body);
  query_answer(s->q, rows.node, rows.columns, rows.names.items, wish);
}

static void run_select(query_scope *s, const json_t *body) {
  answer(s, body, QUERY_ROWS);
}

static void explain(query_scope *s, const json_t *body) {
  const json_t *select = query_body(QUERY_GET(body, "query"), "SelectStmt"),
               *options = QUERY_GET(body, "options");
  if (!select) query_refuse(s, body, "EXPLAIN of anything but a query");
  QUERY_EACH(option, options)
  if (!query_says(query_body(option, "DefElem"), "defname", "analyze") ||
      QUERY_GET(query_body(option, "DefElem"), "arg"))
    query_refuse(s, option, "this option of EXPLAIN");
  answer(s, select, options ? QUERY_ANALYZE : QUERY_EXPLAIN);
}

static const char *lasting(query *q, const char *text) {
  return arena_string(&q->lasting, text, strlen(text));
}

// Constraints are accepted, and not checked. The file need not be there until it is used.
static void create_table(query_scope *s, const json_t *body) {
  query *q = s->q;
  const char *name = query_string(QUERY_GET(body, "relation"), "relname");
  query_table own = {0}, *t = query_find_table(q, query_place(s, body), name);
  if (query_find_view(q, name)) query_fail(q, query_place(s, body), "%.100s is a view", name);
  if (t && t->declaration.count && QUERY_GET(body, "if_not_exists")) return;
  QUERY_EACH(item, QUERY_GET(body, "tableElts")) {
    const json_t *column = query_body(item, "ColumnDef");
    if (query_body(item, "TableLikeClause")) query_refuse(s, item, "LIKE in CREATE TABLE");
    if (!column) continue;
    query_field field = {lasting(q, query_string(column, "colname")),
                         .declared = query_type_named(s, QUERY_GET(column, "typeName"))};
    if (field.declared.kind == QUERY_INTERVAL) query_refuse(s, column, "a column of type INTERVAL");
    VEC_EACH (other, &own.declaration)
      if (query_same_name(other->name, field.name))
        query_fail(q, query_place(s, column), "there are two columns named %.100s", field.name);
    if (own.declaration.count == QUERY_MOST_FIELDS)
      query_fail(q, query_place(s, column), "there are more than %d columns", QUERY_MOST_FIELDS);
    VEC_PUSH(&q->lasting, &own.declaration, field);
  }
  if (!own.declaration.count)
    query_fail(q, query_place(s, body), "a table needs at least one column");
  if (!t) t = query_add_table(q, name, NULL);
  query_forget(q, t);
  t->declaration = own.declaration;
}

static void create_view(query_scope *s, const json_t *body) {
  query *q = s->q;
  const char *name = query_string(QUERY_GET(body, "view"), "relname");
  query_view *view = query_find_view(q, name);
  if (view && !QUERY_GET(body, "replace"))
    query_fail(q, query_place(s, body), "there is a view %.100s already", name);
  query_selected rows = query_select(s, query_body(QUERY_GET(body, "query"), "SelectStmt"));
  query_rename(s, &rows, QUERY_GET(body, "aliases"), body);
  if (!view) VEC_PUSH(&q->lasting, &q->views, view = ARENA_NEW(&q->lasting, query_view));
  *view = (query_view){lasting(q, name), s->text->tokens.items[0].at,
                       s->text->tokens.items[s->text->tokens.count - 1].at};
}

// Dropping a table forgets its declaration, and leaves its file.
static void drop(query_scope *s, const json_t *body) {
  query *q = s->q;
  bool is_view = query_says(body, "removeType", "OBJECT_VIEW");
  if (!is_view && !query_says(body, "removeType", "OBJECT_TABLE"))
    query_refuse(s, body, "DROP of anything but a table or a view");
  QUERY_EACH(item, QUERY_GET(body, "objects")) {
    const char *name = query_word(QUERY_GET(query_body(item, "List"), "items"), -1);
    query_view *view = is_view ? query_find_view(q, name) : NULL;
    query_table *t = is_view ? NULL : query_find_table(q, query_place(s, body), name);
    if (view) *view = *q->views.items[--q->views.count];
    if (t) query_forget(q, t), t->declaration.count = 0;
    if (!view && !t && !QUERY_GET(body, "missing_ok"))
      query_fail(q, query_place(s, body), "there is no %s %.100s", is_view ? "view" : "table",
                 name);
  }
}

static void add_text(query *q, query_exprs *values, const char *text) {
  VEC_PUSH(&q->arena, values,
           query_constant(q, QUERY_TYPE(TEXT), (query_value){.text = query_text_of(text)}));
}

static int by_name(const void *one, const void *other) {
  return strcmp(*(const char *const *)one, *(const char *const *)other);
}

static void show_tables(query *q, const char *at) {
  query_table_names names = query_list_tables(q);
  query_exprs values = {0};
  VEC_EACH (view, &q->views) VEC_PUSH(&q->arena, &names, (*view)->name);
  if (!names.count) query_fail(q, at, "%s has no .csv, .tsv or .tbl file", q->folder);
  qsort(names.items, names.count, sizeof *names.items, by_name);
  VEC_EACH (name, &names) add_text(q, &values, *name);
  query_selected rows = query_values(q, at, values, 1);
  query_answer(q, rows.node, rows.columns, (const char *[]){"name"}, QUERY_ROWS);
}

// SHOW; or DESCRIBE, which the parser has been given as that.
static void describe(query_scope *s, const json_t *body) {
  query *q = s->q;
  const char *name = query_string(body, "name"), *at = s->text->tokens.items[1].at;
  if (query_is_word(s->text->tokens.items[0], "show") &&
      query_is_word(s->text->tokens.items[1], "tables"))
    return show_tables(q, at);
  query_selected rows = query_named_query(s, at, name);
  query_table *t = rows.node ? NULL : query_find_table(q, at, name);
  query_exprs values = {0};
  if (!rows.node && !t) query_fail(q, at, "there is no table %.100s", name);
  for (uint32_t i = 0; i < rows.columns.count; i++)
    add_text(q, &values, rows.names.items[i]),
        add_text(q, &values, query_type_name(&q->arena, rows.columns.items[i]->type));
  if (t) query_open_table(q, at, t);
  for (uint32_t i = 0; t && i < t->fields.count; i++)
    t->fields.items[i].is_wanted = !t->declaration.count;
  for (query_field *field = t ? t->fields.items : NULL;
       t && field < t->fields.items + t->fields.count; field++) {
    if (!field->declared.kind) query_need_field(q, t, field);
    add_text(q, &values, field->name),
        add_text(q, &values,
                 query_type_name(&q->arena, field->declared.kind ? field->declared : field->type));
  }
  rows = query_values(q, at, values, 2);
  query_answer(q, rows.node, rows.columns, (const char *[]){"column_name", "column_type"},
               QUERY_ROWS);
}

static void run_statement(query *q, void *context) {
  static const struct {
    const char *kind;
    void (*run)(query_scope *s, const json_t *body);
  } kinds[] = {{"SelectStmt", run_select},   {"ExplainStmt", explain},
               {"CreateStmt", create_table}, {"ViewStmt", create_view},
               {"DropStmt", drop},           {"VariableShowStmt", describe}};
  const statement *own = context;
  query_scope s = {q, .text = query_parse_sql(q, own->start, own->end)};
  for (size_t i = 0; i < COUNT_OF(kinds); i++)
    if (strcmp(s.text->kind, kinds[i].kind) == 0) return kinds[i].run(&s, s.text->tree);
  const query_token *first = s.text->tokens.items,
                    *last =
                        first + (query_is_word(*first, "create") || query_is_word(*first, "alter"));
  char *words =
      arena_string(&q->arena, first->at, MIN_OF((size_t)(last->at + last->length - first->at), 40));
  for (char *c = words; *c; c++)
    *c = (char)(isspace((unsigned char)*c) ? ' ' : toupper((unsigned char)*c));
  query_fail(q, first->at, "%s%s is not supported; tables are the files of the data folder", words,
             strcmp(s.text->kind, "CreateTableAsStmt") ? "" : " AS");
}

bool query_run_sql(query *q, const char *name, const char *text, size_t length, diag *error) {
  const char *copy = query_add_script(q, name, text, length, error);
  for (query_token t = copy ? query_next_token(copy) : (query_token){0}; t.length;
       t = query_next_token(t.at + t.length)) {
    statement own = {t.at, t.at};
    for (; t.length && *t.at != ';'; t = query_next_token(own.end)) own.end = t.at + t.length;
    if (own.end > own.start && !query_attempt(q, run_statement, &own, error)) return false;
  }
  return copy;
}
