// SQL. libpg_query parses a statement into PostgreSQL's tree, as JSON, and that is bound to the
// algebra.
#pragma once

#include <jansson.h>

#include "query/algebra.h"

typedef struct query_token {
  const char *at;
  uint32_t length; // 0 at the end of the text
} query_token;

typedef struct query_sql {
  VEC(query_token) tokens;  // the last is empty
  VEC(uint32_t) insertions; // where the parser's copy has an alias that the text lacks
  map words;                // in lower case and without quotes
  bool has_star;
  const char *foreign, *foreign_at; // a form of DuckDB's that a syntax error may be due to; or NULL
  const char *kind;
  const json_t *tree;
} query_sql;

typedef struct query_view {
  const char *name, *start, *end; // the last two bound its CREATE VIEW
} query_view;

// A column of a FROM clause. That of a table is loaded when it is first used.
typedef struct query_name {
  const char *table, *name;
  query_column *column;
  query_node *scan;
  uint32_t field;
  bool is_hidden; // by USING, unless its table is named
  bool is_nullable;
} query_name;

typedef struct query_selected {
  query_node *node;
  query_columns columns;
  VEC(const char *) names;
} query_selected;

typedef struct query_target {
  const char *name, *at;
  const json_t *value; // or NULL for `column`
  query_name *column;
  bool is_alias, is_being_bound;
} query_target;

typedef struct query_scope {
  query *q;
  const query_sql *text;
  struct query_scope *outer;
  uint32_t depth;
  const json_t *with;
  struct query_cte *ctes;           // for those of `with`
  uint32_t visible_ctes, open_ctes; // the second are being bound
  bool is_recursion;
  VEC(query_name) names;
  VEC(query_target) targets;
  bool has_bound_targets;
  bool needs_no_values;    // of the query inside it, as with EXISTS
  query_node **node;       // what subqueries are joined with; NULL where there can be none
  query_node **other_node; // in an outer join's ON: its other side, for those that use that
  query_node *group;       // while expressions are of its rows
} query_scope;

// parse.c
query_token query_next_token(const char *at);
bool query_is_word(query_token t, const char *word);
const query_sql *query_parse_sql(query *q, const char *start, const char *end);
// The last token that starts at or before that place.
const query_token *query_token_at(const query_sql *text, const char *at);
bool query_mentions_word(const query_scope *s, const char *name);

// tree.c. A node is an object with one key, its kind; `body` is what is under that.
const char *query_kind_of(const json_t *node, const json_t **body);
const json_t *query_body(const json_t *node, const char *kind);  // or NULL
const char *query_string(const json_t *object, const char *key); // or NULL
bool query_says(const json_t *object, const char *key, const char *value);
// Of a list of String nodes; a negative index counts from its end. NULL if there is none.
const char *query_word(const json_t *list, int index);
const char *query_place(const query_scope *s, const json_t *tree);
// Whether a node of that kind, for which `test` holds, is in the tree outside its subqueries.
bool query_contains(const json_t *tree, const char *kind, bool (*test)(const json_t *body));
_Noreturn void query_refuse(const query_scope *s, const json_t *tree, const char *what);
#define QUERY_GET json_object_get
#define QUERY_EACH(item, list)                                                                     \
  for (size_t item##_index = 0; item##_index < json_array_size(list); item##_index++)              \
    for (const json_t *item = json_array_get(list, item##_index); item; (item) = NULL)

// literal.c
const query_expr *query_literal_of(query_scope *s, const json_t *body);
query_type query_type_named(query_scope *s, const json_t *type_name);
const query_expr *query_bind_cast(query_scope *s, const json_t *body);

// scope.c
query_scope *query_inner_scope(query_scope *outer, const json_t *tree);
bool query_same_name(const char *one, const char *other);
query_column *query_column_of(query_scope *s, query_name *name);
// Among names[first] up to names[end]; NULL if there is none. `table` may be NULL.
query_name *query_find_name(query_scope *s, const char *at, uint32_t first, uint32_t end,
                            const char *table, const char *name);
const query_expr *query_bind_name(query_scope *s, const json_t *body);
const query_expr *query_bind_target(query_scope *s, query_target *target);
// The group's key, if the expression is one.
const query_expr *query_keyed(query_scope *s, const query_expr *e);
// Fails if the expression uses a column that the group does not give.
const query_expr *query_grouped(query_scope *s, const char *at, const query_expr *e);

// expression.c
const query_expr *query_bind_expression(query_scope *s, const json_t *node);
// One value, or those of a row.
query_exprs query_bind_row(query_scope *s, const json_t *node);
const query_expr *query_compare_rows(query_scope *s, const char *at, const char *sign,
                                     query_exprs left, query_exprs right);
// subquery.c
const query_expr *query_bind_subquery(query_scope *s, const json_t *body);
// Whether `left` is among the rows.
const query_expr *query_is_among(query_scope *s, const char *at, query_exprs left,
                                 query_selected rows);
// Keeps the rows of the scope's operator for which the test, which may be NULL, holds.
void query_restrict(query_scope *s, const json_t *test);
// from.c
query_node *query_bind_from(query_scope *s, const json_t *list);
// select.c
query_selected query_select(query_scope *outer, const json_t *body);
void query_rename(query_scope *s, query_selected *selected, const json_t *names,
                  const json_t *tree);
// sets.c
// Those rows with columns of these types.
query_rule query_converted(query *q, const char *at, query_selected rows, query_columns like);
query_selected query_bind_set(query_scope *s, const json_t *body);
// `values` are row by row.
query_selected query_values(query *q, const char *at, query_exprs values, uint32_t width);
// with.c
void query_bind_with(query_scope *s, const json_t *with);
// Its node is NULL if no common table or view has that name.
query_selected query_named_query(query_scope *s, const char *at, const char *name);
query_view *query_find_view(query *q, const char *name);
