// Common tables and views. A common table is bound when it is first used, and computed once.
#include <string.h>

#include "query/planner/planner.h"
#include "query/sql/sql.h"

typedef struct query_cte {
  query_selected rows; // of the source, once there is one
  query_source *source;
} query_cte;

static const json_t *definition(const query_scope *s, uint32_t index) {
  return query_body(json_array_get(QUERY_GET(s->with, "ctes"), index), "CommonTableExpr");
}

void query_bind_with(query_scope *s, const json_t *with) {
  s->with = with, s->visible_ctes = (uint32_t)json_array_size(QUERY_GET(with, "ctes"));
  s->ctes = ARENA_ARRAY(&s->q->arena, query_cte, s->visible_ctes + 1);
  for (uint32_t i = 0; i < s->visible_ctes; i++) {
    const json_t *own = definition(s, i);
    if (!query_body(QUERY_GET(own, "ctequery"), "SelectStmt"))
      query_refuse(s, own, "a common table that changes data");
    if (QUERY_GET(own, "search_clause") || QUERY_GET(own, "cycle_clause"))
      query_refuse(s, own, "SEARCH or CYCLE");
    for (uint32_t k = 0; k < i; k++)
      if (query_same_name(query_string(definition(s, k), "ctename"), query_string(own, "ctename")))
        query_fail(s->q, query_place(s, own), "there are two common tables named %.100s",
                   query_string(own, "ctename"));
  }
}

static query_selected scanned(query *q, query_source *source, query_selected rows) {
  rows.node = query_scan(q, source, &rows.columns);
  rows.names.items = arena_copy(&q->arena, (const void *)rows.names.items,
                                rows.names.count * sizeof *rows.names.items);
  return rows;
}

static bool names(const json_t *tree, const char *name) {
  if (query_same_name(query_string(tree, "relname"), name)) return true;
  QUERY_EACH(item, tree)
  if (names(item, name)) return true;
  for (void *i = json_object_iter((json_t *)tree); i; i = json_object_iter_next((json_t *)tree, i))
    if (names(json_object_iter_value(i), name)) return true;
  return false;
}

// In the second part, the table's own name stands for the rows that the last round added.
static void bind_recursive(query_scope *s, query_cte *cte, const json_t *own, const json_t *body) {
  query *q = s->q;
  const char *at = query_place(s, own), *name = query_string(own, "ctename");
  if (QUERY_GET(body, "sortClause") || QUERY_GET(body, "limitCount") ||
      QUERY_GET(body, "limitOffset") || QUERY_GET(body, "withClause"))
    query_refuse(s, own, "WITH, ORDER BY or LIMIT in a recursive query");
  query_selected first = query_select(s, QUERY_GET(body, "larg"));
  query_source *source = query_new_source(q, QUERY_DERIVED, name),
               *latest = query_new_source(q, QUERY_LATEST,
                                          plan_format(&q->arena, "the new rows of %s", name));
  query_rename(s, &first, QUERY_GET(own, "aliascolnames"), own);
  for (uint32_t i = 0; i < first.columns.count; i++) {
    query_type type = first.columns.items[i]->type;
    VEC_PUSH(&q->arena, &source->columns,
             query_new_column(q, first.names.items[i], type.kind ? type : QUERY_INT, true));
  }
  source->stratum = ARENA_NEW(&q->arena, query_stratum), source->is_set = !QUERY_GET(body, "all"),
  source->latest = latest;
  VEC_PUSH(&q->arena, &source->stratum->members, source);
  cte->rows = (query_selected){.columns = latest->columns = source->columns, .names = first.names};
  cte->source = latest, s->visible_ctes++;
  query_selected parts[] = {first, query_select(s, QUERY_GET(body, "rarg"))};
  for (int i = 0; i < 2; i++) {
    query_rule rule = query_converted(q, at, parts[i], source->columns);
    if (query_is_correlated(q, rule.node))
      query_refuse(s, own, "a recursive query that uses its outer query's columns");
    rule.target = source, rule.repeats = i && latest->scans;
    VEC_PUSH(&q->arena, &source->stratum->rules, rule);
  }
  cte->source = source;
}

static query_selected common_table(query_scope *home, uint32_t index) {
  query *q = home->q;
  query_cte *cte = &home->ctes[index];
  const json_t *own = definition(home, index),
               *body = query_body(QUERY_GET(own, "ctequery"), "SelectStmt");
  const char *name = query_string(own, "ctename");
  if (cte->source) return scanned(q, cte->source, cte->rows);
  query_scope *s = query_inner_scope(home->outer, own);
  s->with = home->with, s->ctes = home->ctes, s->visible_ctes = index,
  s->depth = home->depth + ++home->open_ctes;
  if (QUERY_GET(home->with, "recursive") && query_says(body, "op", "SETOP_UNION") &&
      names(QUERY_GET(body, "rarg"), name)) {
    s->is_recursion = true;
    bind_recursive(s, cte, own, body);
  } else {
    query_selected rows = query_select(s, body);
    query_rename(s, &rows, QUERY_GET(own, "aliascolnames"), own);
    if (query_is_correlated(q, rows.node)) return home->open_ctes--, rows;
    cte->source = query_share(q, name, rows.node), cte->rows = rows;
  }
  home->open_ctes--;
  return scanned(q, cte->source, cte->rows);
}

query_view *query_find_view(query *q, const char *name) {
  VEC_EACH (view, &q->views)
    if (query_same_name((*view)->name, name)) return *view;
  return NULL;
}

static query_selected viewed(query_scope *user, const char *at, const query_view *view) {
  query *q = user->q;
  if (++q->open_views > QUERY_MOST_NESTING)
    query_fail(q, at, "the view %.100s is defined by itself, or through more than %d others",
               view->name, QUERY_MOST_NESTING);
  query_scope s = {q, query_parse_sql(q, view->start, view->end), .depth = user->depth};
  query_selected rows = query_select(arena_copy(&q->arena, &s, sizeof s),
                                     query_body(QUERY_GET(s.text->tree, "query"), "SelectStmt"));
  query_rename(&s, &rows, QUERY_GET(s.text->tree, "aliases"), s.text->tree);
  q->open_views--;
  return rows;
}

query_selected query_named_query(query_scope *s, const char *at, const char *name) {
  bool is_in_recursion = false;
  for (query_scope *home = s; home; is_in_recursion |= home->is_recursion, home = home->outer)
    for (uint32_t i = home->visible_ctes; i--;) {
      if (!query_same_name(query_string(definition(home, i), "ctename"), name)) continue;
      query_selected rows = common_table(home, i);
      if (is_in_recursion && query_varies(rows.node))
        query_fail(s->q, at,
                   "a recursive query that uses the rows of another around it is not supported");
      return rows;
    }
  const query_view *view = query_find_view(s->q, name);
  return view ? viewed(s, at, view) : (query_selected){0};
}
