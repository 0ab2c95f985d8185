// Binds a SELECT, clause by clause.
#include <ctype.h>
#include <string.h>

#include "base/bits.h"
#include "query/sql/sql.h"

static bool ends_target(const query_token *t) {
  static const char *const words[] = {",",      ")",         "from",  "where",  "group",
                                      "having", "order",     "limit", "offset", "fetch",
                                      "union",  "intersect", "except"};
  for (size_t i = 0; i < COUNT_OF(words); i++)
    if (query_is_word(*t, words[i])) return i != 2 || !query_is_word(t[-1], "distinct");
  return !t->length;
}

// An alias keeps its case, and an expression without one is named by its text.
static const char *name_of(query_scope *s, const char *at, const char *alias) {
  const query_token *first = query_token_at(s->text, at), *end = first;
  plan_text text = {0};
  for (int depth = 0; end->length && (depth || end == first || !ends_target(end)); end++) {
    depth += (*end->at == '(') - (*end->at == ')');
    if (!alias)
      plan_write(&s->q->arena, &text, "%s%.*s",
                 end > first && end[-1].at + end[-1].length < end->at ? " " : "", (int)end->length,
                 end->at);
  }
  if (alias)
    return query_is_word(end[-1], alias) ? arena_string(&s->q->arena, end[-1].at, end[-1].length)
                                         : alias;
  return strcasecmp(plan_string(&s->q->arena, text), "count(*)") == 0
             ? "count_star()"
             : plan_string(&s->q->arena, text);
}

static void add_star(query_scope *s, const char *at, const char *table) {
  uint32_t before = s->targets.count;
  VEC_EACH (n, &s->names)
    if (table ? query_same_name(n->table, table) : !n->is_hidden)
      VEC_PUSH(&s->q->arena, &s->targets, (query_target){n->name, at, .column = n});
  if (s->targets.count == before)
    query_fail(s->q, at, "there is no table %.100s for this *", table ? table : "in FROM");
}

static void list_targets(query_scope *s, const json_t *body) {
  bool needs_values = !s->outer->needs_no_values || QUERY_GET(body, "distinctClause") ||
                      QUERY_GET(body, "sortClause") || QUERY_GET(body, "groupClause");
  QUERY_EACH(item, QUERY_GET(body, "targetList")) {
    const json_t *target = query_body(item, "ResTarget"), *value = QUERY_GET(target, "val"),
                 *fields = QUERY_GET(query_body(value, "ColumnRef"), "fields");
    const char *at = query_place(s, target), *alias = query_string(target, "name"),
               *name = query_word(fields, -1);
    const char *table = json_array_size(fields) > 1 ? query_word(fields, -2) : NULL;
    if (fields && !name) {
      if (needs_values) add_star(s, at, table);
      continue;
    }
    const query_name *own =
        name && !alias ? query_find_name(s, at, 0, s->names.count, table, name) : NULL;
    VEC_PUSH(&s->q->arena, &s->targets,
             (query_target){own              ? own->name
                            : name && !alias ? name
                                             : name_of(s, at, alias),
                            at, value, .is_alias = alias});
  }
  if (!QUERY_GET(body, "targetList"))
    query_fail(s->q, query_place(s, body), "SELECT needs at least one column");
}

static bool is_aggregate(const json_t *call) {
  return query_is_aggregate(query_word(QUERY_GET(call, "funcname"), -1));
}

// The parser has been given "*" for the ALL of GROUP BY ALL and ORDER BY ALL.
static bool is_all(const json_t *node) {
  const char *name = query_word(QUERY_GET(query_body(node, "ColumnRef"), "fields"), 0);
  return name && strcmp(name, "*") == 0;
}

// The index of the column that a number stands for; or -1.
static int64_t position_of(query_scope *s, const json_t *node, uint32_t columns) {
  const json_t *constant = query_body(node, "A_Const");
  if (!QUERY_GET(constant, "ival")) return -1;
  int64_t number = (int64_t)query_literal_of(s, constant)->value.whole;
  if (number < 1 || number > columns)
    query_fail(s->q, query_place(s, node), "a column's number must be from 1 to %u", columns);
  return number - 1;
}

static void add_key(query_scope *s, query_node *group, const query_expr *e) {
  VEC_EACH (d, &group->definitions)
    if (query_equal(d->value, e)) return;
  VEC_PUSH(&s->q->arena, &group->definitions,
           (query_definition){query_column_for(s->q, query_describe(s->q, e), e), .value = e});
}

static void bind_group(query_scope *s, const json_t *body) {
  const json_t *keys = QUERY_GET(body, "groupClause");
  if (!keys && !QUERY_GET(body, "havingClause") &&
      !query_contains(QUERY_GET(body, "targetList"), "FuncCall", is_aggregate) &&
      !query_contains(QUERY_GET(body, "sortClause"), "FuncCall", is_aggregate))
    return;
  query_node **top = s->node,
             *group = query_node_of(s->q,
                                    (query_node){QUERY_GROUP, query_place(s, body), .child = *top});
  s->node = &group->child;
  QUERY_EACH(key, keys) {
    int64_t position = position_of(s, key, s->targets.count);
    if (is_all(key)) {
      VEC_EACH (target, &s->targets)
        if (!query_contains(target->value, "FuncCall", is_aggregate) &&
            !query_body(target->value, "A_Const"))
          add_key(s, group, query_bind_target(s, target));
    } else if (!query_says(query_body(key, "GroupingSet"), "kind", "GROUPING_SET_EMPTY")) {
      query_exprs row = position < 0 ? query_bind_row(s, key) : (query_exprs){0};
      VEC_EACH (e, &row) add_key(s, group, *e);
      if (position >= 0) add_key(s, group, query_bind_target(s, &s->targets.items[position]));
    }
  }
  s->node = top, s->group = *top = group;
}

static int64_t count_of(query_scope *s, const json_t *node, int64_t otherwise) {
  const query_expr *e =
      node ? query_cast(s->q, query_place(s, node),
                        query_bind_expression(query_inner_scope(s, node), node), QUERY_BIGINT)
           : NULL;
  if (e && (e->op != QUERY_CONSTANT || e->value.whole < 0))
    query_fail(s->q, query_place(s, node), "LIMIT and OFFSET must be constants, and not negative");
  return e && !e->value.is_null ? (int64_t)e->value.whole : otherwise;
}

// `values` are what the columns were made of. After DISTINCT, nothing else can be sorted by.
static const query_expr *sort_key(query_scope *s, const query_selected *rows, query_exprs values,
                                  const json_t *node, bool is_distinct) {
  const json_t *fields = QUERY_GET(query_body(node, "ColumnRef"), "fields");
  int64_t position = position_of(s, node, rows->columns.count);
  for (uint32_t i = rows->names.count;
       i-- && json_array_size(fields) == 1 && query_word(fields, 0);)
    if (query_same_name(rows->names.items[i], query_word(fields, 0))) position = i;
  if (position >= 0) return query_use(s->q, rows->columns.items[position]);
  if (is_distinct) s->node = NULL;
  const query_expr *e = query_grouped(s, query_place(s, node), query_bind_expression(s, node));
  for (uint32_t i = 0; i < values.count; i++)
    if (query_equal(values.items[i], e)) return query_use(s->q, rows->columns.items[i]);
  if (is_distinct) query_refuse(s, node, "with DISTINCT, ORDER BY what is not selected");
  return e;
}

static void bind_order(query_scope *s, query_selected *rows, query_exprs values,
                       const json_t *body) {
  query *q = s->q;
  const json_t *limit = QUERY_GET(body, "limitCount");
  query_node sort = {QUERY_SORT, query_place(s, limit ? limit : body),
                     .limit = count_of(s, limit, -1),
                     .offset = count_of(s, QUERY_GET(body, "limitOffset"), 0)};
  QUERY_EACH(item, QUERY_GET(body, "sortClause")) {
    const json_t *by = query_body(item, "SortBy"), *node = QUERY_GET(by, "node");
    if (QUERY_GET(by, "useOp")) query_refuse(s, by, "ORDER BY with USING");
    query_definition key = {.descends = query_says(by, "sortby_dir", "SORTBY_DESC"),
                            .has_nulls_first =
                                query_says(by, "sortby_nulls", "SORTBY_NULLS_FIRST")};
    for (uint32_t i = 0; i < (is_all(node) ? rows->columns.count : 1); i++) {
      key.value = is_all(node) ? query_use(q, rows->columns.items[i])
                               : sort_key(s, rows, values, node, QUERY_GET(body, "distinctClause"));
      VEC_PUSH(&q->arena, &sort.definitions, key);
    }
  }
  sort.child = rows->node;
  if (sort.definitions.count || sort.limit >= 0 || sort.offset) rows->node = query_node_of(q, sort);
}

static query_exprs bind_core(query_scope *s, query_selected *rows, const json_t *body) {
  query *q = s->q;
  query_exprs values = {0};
  rows->node = query_bind_from(s, QUERY_GET(body, "fromClause"));
  s->node = &rows->node;
  list_targets(s, body);
  query_restrict(s, QUERY_GET(body, "whereClause"));
  bind_group(s, body);
  s->has_bound_targets = true;
  query_restrict(s, QUERY_GET(body, "havingClause"));
  s->has_bound_targets = false;
  VEC_EACH (target, &s->targets) {
    const query_expr *e = query_grouped(s, target->at, query_bind_target(s, target));
    VEC_PUSH(&q->arena, &values, e);
    VEC_PUSH(&q->arena, &rows->names, target->name);
  }
  for (uint32_t i = 0; i < values.count; i++)
    VEC_PUSH(&q->arena, &rows->columns,
             query_define(q, &rows->node, rows->names.items[i], values.items[i]));
  s->has_bound_targets = true;
  const json_t *distinct = json_array_get(QUERY_GET(body, "distinctClause"), 0);
  if (json_object_size(distinct)) query_refuse(s, distinct, "DISTINCT ON");
  if (distinct) rows->node = query_distinct(q, rows->node, &rows->columns);
  return values;
}

static query_selected bind_values(query_scope *s, const json_t *lists) {
  query_exprs values = {0};
  size_t width = json_array_size(QUERY_GET(query_body(json_array_get(lists, 0), "List"), "items"));
  QUERY_EACH(list, lists) {
    const json_t *items = QUERY_GET(query_body(list, "List"), "items");
    if (json_array_size(items) != width)
      query_fail(s->q, query_place(s, list), "every row of VALUES must have %zu values", width);
    QUERY_EACH(item, items) VEC_PUSH(&s->q->arena, &values, query_bind_expression(s, item));
  }
  return query_values(s->q, query_place(s, lists), values, (uint32_t)width);
}

query_selected query_select(query_scope *outer, const json_t *body) {
  static const char *const refused[][2] = {{"intoClause", "SELECT INTO"},
                                           {"windowClause", "WINDOW"},
                                           {"lockingClause", "FOR UPDATE or FOR SHARE"}};
  query_scope *s = query_inner_scope(outer, body);
  for (size_t i = 0; i < COUNT_OF(refused); i++)
    if (QUERY_GET(body, refused[i][0]))
      query_refuse(s, QUERY_GET(body, refused[i][0]), refused[i][1]);
  if (query_says(body, "limitOption", "LIMIT_OPTION_WITH_TIES"))
    query_refuse(s, QUERY_GET(body, "limitCount"), "WITH TIES");
  query_bind_with(s, QUERY_GET(body, "withClause"));
  query_selected *rows = ARENA_NEW(&s->q->arena, query_selected);
  query_exprs values = {0};
  if (QUERY_GET(body, "larg") || QUERY_GET(body, "valuesLists")) {
    *rows = QUERY_GET(body, "larg") ? query_bind_set(s, body)
                                    : bind_values(s, QUERY_GET(body, "valuesLists"));
    for (uint32_t i = 0; i < rows->columns.count; i++)
      VEC_PUSH(&s->q->arena, &s->names,
               (query_name){NULL, rows->names.items[i], .column = rows->columns.items[i]});
  } else {
    values = bind_core(s, rows, body);
  }
  bind_order(s, rows, values, body);
  return *rows;
}

void query_rename(query_scope *s, query_selected *selected, const json_t *names,
                  const json_t *tree) {
  if (json_array_size(names) > selected->names.count)
    query_fail(s->q, query_place(s, tree), "there are more names than columns");
  for (size_t i = 0; i < json_array_size(names); i++)
    selected->names.items[i] = query_word(names, (int)i);
}
