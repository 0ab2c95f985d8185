// Binds FROM: each item adds its columns' names to the scope.
#include <string.h>

#include "query/sql/sql.h"
#include "query/table/table.h"

static query_node *bind_item(query_scope *s, const json_t *item, query_node **before);

static void apply_alias(query_scope *s, uint32_t first, const json_t *body) {
  const json_t *alias = QUERY_GET(body, "alias"), *names = QUERY_GET(alias, "colnames");
  if (json_array_size(names) > s->names.count - first)
    query_fail(s->q, query_place(s, body), "there are more names than columns");
  for (uint32_t i = first; alias && i < s->names.count; i++) {
    s->names.items[i].table = query_string(alias, "aliasname");
    if (i - first < json_array_size(names))
      s->names.items[i].name = query_word(names, (int)(i - first));
  }
}

static query_node *add_rows(query_scope *s, const char *table, query_selected rows) {
  for (uint32_t i = 0; i < rows.columns.count; i++)
    VEC_PUSH(&s->q->arena, &s->names,
             (query_name){table, rows.names.items[i], .column = rows.columns.items[i]});
  return rows.node;
}

static query_node *bind_table(query_scope *s, const json_t *body) {
  query *q = s->q;
  const char *at = query_place(s, body), *name = query_string(body, "relname");
  if (QUERY_GET(body, "schemaname") && !query_says(body, "schemaname", "main"))
    query_refuse(s, body, "a schema's name before a table's");
  query_selected rows = query_named_query(s, at, name);
  if (rows.node) return add_rows(s, name, rows);
  query_table *t = query_find_table(q, at, name);
  if (!t)
    query_fail(q, at, "there is no table %.100s: no .csv, .tsv or .tbl file in %s has that name",
               name, q->folder);
  query_open_table(q, at, t);
  query_source *source = query_new_source(q, QUERY_STORED, t->name);
  source->table = t;
  query_node *scan = query_scan(q, source, &(query_columns){0});
  for (uint32_t i = 0; i < t->fields.count; i++)
    VEC_PUSH(&q->arena, &s->names,
             (query_name){name, t->fields.items[i].name, .scan = scan, .field = i});
  return scan;
}

// One that is not LATERAL cannot see the items before it.
static query_node *bind_subquery(query_scope *s, const json_t *body) {
  query_scope around = *s;
  if (!QUERY_GET(body, "lateral")) around.names.count = 0;
  return add_rows(s, NULL,
                  query_select(arena_copy(&s->q->arena, &around, sizeof around),
                               query_body(QUERY_GET(body, "subquery"), "SelectStmt")));
}

// The pairs that USING or NATURAL joins, as indices of names.
typedef VEC(uint32_t) pairs;

static pairs common_names(query_scope *s, const json_t *body, uint32_t first, uint32_t middle) {
  const json_t *list = QUERY_GET(body, "usingClause");
  const char *at = query_place(s, QUERY_GET(body, "rarg"));
  pairs found = {0};
  for (uint32_t i = 0; i < (QUERY_GET(body, "isNatural") ? middle - first : json_array_size(list));
       i++) {
    if (!list && s->names.items[first + i].is_hidden) continue;
    const char *name = list ? query_word(list, (int)i) : s->names.items[first + i].name;
    query_name *left = query_find_name(s, at, first, middle, NULL, name),
               *right = query_find_name(s, at, middle, s->names.count, NULL, name);
    if (list && (!left || !right))
      query_fail(s->q, at, "USING needs a column %.100s on both sides", name);
    if (!right) continue;
    VEC_PUSH(&s->q->arena, &found, (uint32_t)(left - s->names.items));
    VEC_PUSH(&s->q->arena, &found, (uint32_t)(right - s->names.items));
  }
  return found;
}

static const query_expr *use_name(query_scope *s, uint32_t index) {
  return query_use(s->q, query_column_of(s, &s->names.items[index]));
}

// The left join, and the rows of the right side that have no match.
static query_node *full_join(query_scope *s, query_node *left_join, uint32_t first,
                             uint32_t middle) {
  query *q = s->q;
  query_node *all = query_node_of(q, (query_node){.kind = QUERY_UNION});
  query_rule rules[2] = {
      {.node = left_join},
      {.node =
           query_node_of(q, (query_node){QUERY_ANTI, .child = left_join->other,
                                         .other = left_join->child, .tests = left_join->tests})}};
  for (uint32_t i = first; i < s->names.count; i++) {
    query_name *n = &s->names.items[i];
    if (!n->column && !query_mentions_word(s, n->name)) continue;
    query_column *own = query_column_of(s, n),
                 *other = i < middle
                              ? query_define(q, &rules[1].node, n->name, query_null(q, own->type))
                              : own;
    VEC_PUSH(&q->arena, &rules[0].columns, own);
    VEC_PUSH(&q->arena, &rules[1].columns, other);
    n->column = query_new_column(q, n->name, own->type, true);
    VEC_PUSH(&q->arena, &all->definitions, (query_definition){.column = n->column});
  }
  for (int i = 0; i < 2; i++) VEC_PUSH(&q->arena, &all->rules, rules[i]);
  return all;
}

// A joined column stands in the place of the left one, which keeps its name only with its table's.
static void merge_names(query_scope *s, query_node **join, pairs common, char kind) {
  query *q = s->q;
  for (uint32_t i = 0; i < common.count; i += 2) {
    uint32_t left = common.items[i], right = common.items[i + 1];
    s->names.items[right].is_hidden = true;
    if (kind != 'F' && kind != 'R') continue;
    const query_expr *value = kind == 'R'
                                  ? use_name(s, right)
                                  : query_coalesce(q, NULL, use_name(s, left), use_name(s, right));
    query_name old = s->names.items[left];
    s->names.items[left] =
        (query_name){NULL, old.name, .column = query_define(q, join, old.name, value)};
    old.is_hidden = true;
    VEC_PUSH(&q->arena, &s->names, old);
  }
}

// Its first letter. The parser has been given LEFT for SEMI and ANTI.
static char kind_of_join(const query_scope *s, const json_t *body) {
  char kind = query_string(body, "jointype")[strlen("JOIN_")];
  const query_token *t = query_token_at(s->text, query_place(s, QUERY_GET(body, "rarg")));
  for (int depth = 0; kind == 'L' && t > s->text->tokens.items; t--) {
    depth += (*t->at == ')') - (*t->at == '(' && depth);
    if (!depth && query_is_word(*t, "join"))
      return query_is_word(t[-1], "semi") ? 'S' : query_is_word(t[-1], "anti") ? 'A' : 'L';
  }
  return kind;
}

// ON sees only the names of its own join.
static query_node *bind_join(query_scope *s, const json_t *body) {
  query *q = s->q;
  char kind = kind_of_join(s, body);
  uint32_t first = s->names.count;
  query_node *left = bind_item(s, QUERY_GET(body, "larg"), NULL), *join = left;
  uint32_t middle = s->names.count;
  query_node *right = bind_item(s, QUERY_GET(body, "rarg"), kind == 'I' ? &join : NULL);
  pairs common = common_names(s, body, first, middle);
  const json_t *on = QUERY_GET(body, "quals");
  const char *at = query_place(s, on ? on : QUERY_GET(body, "rarg"));
  query_exprs tests = {0};
  for (uint32_t i = 0; i < common.count; i += 2)
    VEC_PUSH(
        &q->arena, &tests,
        query_operate(q, at, "=", use_name(s, common.items[i]), use_name(s, common.items[i + 1])));
  query_scope own = *s;
  own.names.items += first, own.names.count -= first, own.node = kind == 'I' ? &join : &left;
  own.other_node = kind == 'I' ? NULL : &right;
  if (kind == 'I') {
    join = query_filter(q, join, tests);
    query_restrict(&own, on);
  } else {
    const query_expr *test = on ? query_condition(q, at, query_bind_expression(&own, on))
                                : query_combine(q, QUERY_AND, tests);
    join = query_join(q, QUERY_LEFT, kind == 'R' ? right : left, kind == 'R' ? left : right, test);
    if (query_depends_on(q, left, right)) { // it is LATERAL
      if (kind != 'L') query_fail(q, at, "LATERAL in this kind of join is not supported");
      query_apply(q, at, &left, QUERY_LEFT, query_filter(q, right, join->tests));
      join = left;
    }
  }
  if (kind == 'S' || kind == 'A')
    return join->kind = kind == 'S' ? QUERY_SEMI : QUERY_ANTI, s->names.count = middle, join;
  for (uint32_t i = first; i < s->names.count && kind != 'I'; i++)
    s->names.items[i].is_nullable |= (i < middle) == (kind == 'R');
  if (kind == 'F') join = full_join(s, join, first, middle);
  merge_names(s, &join, common, kind);
  return join;
}

// Also joins it with `*before`, if there is one.
static query_node *bind_item(query_scope *s, const json_t *item, query_node **before) {
  const json_t *body;
  const char *kind = query_kind_of(item, &body);
  bool is_lateral = QUERY_GET(body, "lateral");
  uint32_t first = s->names.count;

  query_node *node = !strcmp(kind, "RangeVar")         ? bind_table(s, body)
                     : !strcmp(kind, "RangeSubselect") ? bind_subquery(s, body)
                     : !strcmp(kind, "JoinExpr")       ? bind_join(s, body)
                                                       : NULL;
  if (!node)
    query_refuse(s, body, !strcmp(kind, "RangeTableSample") ? "TABLESAMPLE" : "a function in FROM");
  apply_alias(s, first, body);
  if (before && is_lateral) query_apply(s->q, query_place(s, body), before, QUERY_INNER, node);
  if (before && !is_lateral)
    *before = query_join(s->q, QUERY_INNER, *before, node, NULL),
    (*before)->at = query_place(s, body);
  return node;
}

query_node *query_bind_from(query_scope *s, const json_t *list) {
  query_node *node = list ? bind_item(s, json_array_get(list, 0), NULL) : query_one_row(s->q);
  for (size_t i = 1; i < json_array_size(list); i++) bind_item(s, json_array_get(list, i), &node);
  return node;
}
