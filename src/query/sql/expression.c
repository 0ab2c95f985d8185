// Binds expressions.
#include <ctype.h>
#include <string.h>

#include "base/bits.h"
#include "query/sql/sql.h"

enum { MOST_COMPARED = 32 }; // a longer list after IN becomes a table

static query_exprs bind_all(query_scope *s, const json_t *list) {
  query_exprs all = {0};
  QUERY_EACH(item, list) {
    const query_expr *e = query_bind_expression(s, item);
    VEC_PUSH(&s->q->arena, &all, e);
  }
  return all;
}

static query_exprs just(query *q, const query_expr *e) {
  query_exprs one = {0};
  VEC_PUSH(&q->arena, &one, e);
  return one;
}

query_exprs query_bind_row(query_scope *s, const json_t *node) {
  const json_t *row = query_body(node, "RowExpr");
  return row ? bind_all(s, QUERY_GET(row, "args")) : just(s->q, query_bind_expression(s, node));
}

static const query_expr *negated_if(query *q, bool negates, const query_expr *e) {
  return negates ? QUERY_TEST(q, QUERY_NOT, e) : e;
}

const query_expr *query_compare_rows(query_scope *s, const char *at, const char *sign,
                                     query_exprs left, query_exprs right) {
  query *q = s->q;
  bool is_unequal = strcmp(sign, "<>") == 0;
  if (left.count != right.count || !left.count)
    query_fail(q, at, "this compares %u values with %u", left.count, right.count);
  if (!strstr(" = == <> < <= > >= ", plan_format(&q->arena, " %s ", sign)))
    query_fail(q, at, "the operator %.20s is not supported here", sign);
  if (left.count > 1 && *sign != '=' && !is_unequal)
    query_fail(q, at, "%s between a row and a subquery is not supported", sign);
  query_exprs tests = {0};
  for (uint32_t i = 0; i < left.count; i++)
    VEC_PUSH(&q->arena, &tests, query_operate(q, at, sign, left.items[i], right.items[i]));
  return query_combine(q, is_unequal ? QUERY_OR : QUERY_AND, tests);
}

// Between two rows that are written out, NULL is a value, and the greatest.
static const query_expr *compare(query_scope *s, const char *at, const char *sign, query_exprs left,
                                 query_exprs right) {
  query *q = s->q;
  if (left.count < 2 || left.count != right.count ||
      !strstr(" = <> < <= > >= ", plan_format(&q->arena, " %s ", sign)))
    return query_compare_rows(s, at, sign, left, right);
  if (*sign == '=' || sign[1] == '>')
    return negated_if(q, *sign != '=', query_compare_rows(s, at, "==", left, right));
  const query_expr *e = query_whole(q, QUERY_TYPE(BOOLEAN), sign[1] == '=');
  for (uint32_t i = left.count; i--;) {
    const query_expr *low = (*sign == '<' ? left : right).items[i],
                     *high = (*sign == '<' ? right : left).items[i];
    e = query_if(q, at, query_operate(q, at, "==", low, high), e,
                 query_coalesce(q, at, query_operate(q, at, "<", low, high),
                                QUERY_TEST(q, QUERY_IS_NULL, high)));
  }
  return e;
}

static const query_expr *in_list(query_scope *s, const char *at, query_exprs left,
                                 const json_t *items) {
  query *q = s->q;
  query_exprs values = {0}, tests = {0};
  bool are_constants = left.count == 1 && s->node && !s->other_node;
  QUERY_EACH(item, items) {
    query_exprs row = query_bind_row(s, item);
    VEC_PUSH(&q->arena, &tests, compare(s, at, "=", left, row));
    VEC_PUSH(&q->arena, &values,
             row.items[0]->type.kind == QUERY_TEXT
                 ? query_cast(q, at, row.items[0],
                              left.items[0]->type.kind ? left.items[0]->type : row.items[0]->type)
                 : row.items[0]);
    are_constants &= row.items[0]->op == QUERY_CONSTANT;
  }
  if (!are_constants || values.count <= MOST_COMPARED) return query_combine(q, QUERY_OR, tests);
  return query_is_among(s, at, left, query_values(q, at, values, 1));
}

static const query_expr *like(query_scope *s, const char *at, const json_t *body,
                              bool ignores_case) {
  const json_t *pattern = QUERY_GET(body, "rexpr"), *call = query_body(pattern, "FuncCall");
  bool has_escape = call && strcmp(query_word(QUERY_GET(call, "funcname"), -1), "like_escape") == 0;
  query_exprs args = just(s->q, query_bind_expression(s, QUERY_GET(body, "lexpr")));
  query_exprs rest = has_escape ? bind_all(s, QUERY_GET(call, "args"))
                                : just(s->q, query_bind_expression(s, pattern));
  VEC_EACH (e, &rest) VEC_PUSH(&s->q->arena, &args, *e);
  if (ignores_case)
    VEC_EACH (e, &args) *e = query_function(s->q, at, "lower", just(s->q, *e));
  return query_function(s->q, at, "like", args);
}

static const query_expr *arithmetic(query_scope *s, const char *at, const char *sign,
                                    const json_t *body) {
  query *q = s->q;
  const json_t *left = QUERY_GET(body, "lexpr");
  if (!strstr(left ? " + - * / % ^ || " : " + - ", plan_format(&q->arena, " %s ", sign)))
    query_fail(q, at, "the operator %.20s is not supported", sign);
  const query_expr *x = left ? query_bind_expression(s, left) : NULL,
                   *y = query_bind_expression(s, QUERY_GET(body, "rexpr"));
  if (!x)
    return *sign == '+' ? y
                        : query_operate(q, at, "*", y, query_whole(q, QUERY_TYPE(INTEGER, 8), -1));
  return query_operate(q, at, *sign == '/' && at[1] == '/' ? "//" : sign, x, y);
}

static const query_expr *bind_operator(query_scope *s, const json_t *body) {
  query *q = s->q;
  const char *at = query_place(s, body), *kind = query_string(body, "kind") + strlen("AEXPR_"),
             *sign = query_word(QUERY_GET(body, "name"), -1);
  const json_t *right = QUERY_GET(body, "rexpr"),
               *items = QUERY_GET(query_body(right, "List"), "items");
  bool negates = strncmp(kind, "NOT_", 4) == 0;
  if (negates) kind += 4;
  if (!strcmp(kind, "LIKE") || !strcmp(kind, "ILIKE"))
    return negated_if(q, *sign == '!', like(s, at, body, *kind == 'I'));
  if (!strcmp(kind, "OP") && (!strchr("=<>", *sign) || !QUERY_GET(body, "lexpr")))
    return arithmetic(s, at, sign, body);
  query_exprs left = query_bind_row(s, QUERY_GET(body, "lexpr"));
  if (!strcmp(kind, "OP")) return compare(s, at, sign, left, query_bind_row(s, right));
  if (!strcmp(kind, "IN")) return negated_if(q, *sign == '<', in_list(s, at, left, items));
  if (!strcmp(kind, "DISTINCT"))
    return negated_if(q, !negates, compare(s, at, "==", left, query_bind_row(s, right)));
  if (!strcmp(kind, "NULLIF")) {
    const query_expr *other = query_bind_expression(s, right);
    VEC_PUSH(&q->arena, &left, other);
    return query_function(q, at, "nullif", left);
  }
  if (strcmp(kind, "BETWEEN") != 0)
    query_refuse(s, body,
                 *kind == 'S'   ? "SIMILAR TO"
                 : *kind == 'B' ? "BETWEEN SYMMETRIC"
                                : "ANY or ALL of an array");
  const query_expr *above = compare(s, at, ">=", left, query_bind_row(s, json_array_get(items, 0)));
  return negated_if(
      q, negates,
      QUERY_TEST(q, QUERY_AND, above,
                 compare(s, at, "<=", left, query_bind_row(s, json_array_get(items, 1)))));
}

static const query_expr *bind_logic(query_scope *s, const json_t *body) {
  query_exprs args = bind_all(s, QUERY_GET(body, "args"));
  VEC_EACH (arg, &args) *arg = query_condition(s->q, query_place(s, body), *arg);
  if (query_says(body, "boolop", "NOT_EXPR")) return QUERY_TEST(s->q, QUERY_NOT, args.items[0]);
  return query_combine(s->q, query_says(body, "boolop", "AND_EXPR") ? QUERY_AND : QUERY_OR, args);
}

// IS [NOT] NULL, TRUE, FALSE or UNKNOWN.
static const query_expr *bind_test(query_scope *s, const json_t *body) {
  query *q = s->q;
  const char *kind = query_string(body, QUERY_GET(body, "nulltesttype") ? "nulltesttype"
                                                                        : "booltesttype"),
             *word = strrchr(kind, '_') + 1;
  const query_expr *e = query_bind_expression(s, QUERY_GET(body, "arg"));
  if (*word == 'T' || *word == 'F')
    e = QUERY_TEST(q, QUERY_SAME, query_condition(q, query_place(s, body), e),
                   query_whole(q, QUERY_TYPE(BOOLEAN), *word == 'T'));
  else
    e = QUERY_TEST(q, QUERY_IS_NULL, e);
  return negated_if(q, strstr(kind, "_NOT_"), e);
}

static const query_expr *bind_case(query_scope *s, const json_t *body) {
  query *q = s->q;
  const char *at = query_place(s, body);
  const json_t *subject = QUERY_GET(body, "arg"), *otherwise = QUERY_GET(body, "defresult");
  const query_expr *value = subject ? query_bind_expression(s, subject) : NULL;
  query_exprs tests = {0}, results = {0};
  QUERY_EACH(when, QUERY_GET(body, "args")) {
    const query_expr *test =
        query_bind_expression(s, QUERY_GET(query_body(when, "CaseWhen"), "expr"));
    const query_expr *result =
        query_bind_expression(s, QUERY_GET(query_body(when, "CaseWhen"), "result"));
    VEC_PUSH(&q->arena, &tests, value ? query_operate(q, at, "=", value, test) : test);
    VEC_PUSH(&q->arena, &results, result);
  }
  const query_expr *e =
      otherwise ? query_bind_expression(s, otherwise) : query_null(q, QUERY_TYPE(UNKNOWN));
  VEC_PUSH(&q->arena, &results, e);
  query_type type = query_common_type(q, at, results.items, results.count);
  for (uint32_t i = tests.count; i--;)
    e = query_if(q, at, tests.items[i], query_cast(q, at, results.items[i], type),
                 query_cast(q, at, e, type));
  return e;
}

static const query_expr *bind_aggregate(query_scope *s, const char *at, const char *name,
                                        const json_t *body) {
  query *q = s->q;
  query_node *group = s->group, **node = s->node;
  if (!group) query_fail(q, at, "the aggregate %s is not allowed here", name);
  s->group = NULL, s->node = &group->child;
  query_exprs args = bind_all(s, QUERY_GET(body, "args"));
  const query_expr *filter = QUERY_GET(body, "agg_filter")
                                 ? query_bind_expression(s, QUERY_GET(body, "agg_filter"))
                                 : NULL;
  s->group = group, s->node = node;
  if (args.count > 1 || (!args.count && strcmp(name, "count") != 0))
    query_fail(q, at, "%s takes one argument", name);
  const query_expr *argument = args.count ? args.items[0] : query_whole(q, QUERY_INT, 1);
  query_columns used = {0};
  query_add_mentions(q, &used, argument);
  bool is_own = !used.count;
  VEC_EACH (column, &used) is_own |= query_provides(group->child, *column);
  if (!is_own) query_refuse(s, body, "an aggregate of only the outer query's columns");
  if (filter) argument = query_if(q, at, filter, argument, query_null(q, argument->type));
  return query_aggregate_of(q, at, group, name, argument, QUERY_GET(body, "agg_distinct"));
}

static const query_expr *bind_call(query_scope *s, const json_t *body) {
  const char *at = query_place(s, body), *name = query_word(QUERY_GET(body, "funcname"), -1);
  if (QUERY_GET(body, "over")) query_refuse(s, body, "a window function (OVER)");
  if (QUERY_GET(body, "agg_order")) query_refuse(s, body, "ORDER BY in an aggregate");
  if (query_is_aggregate(name)) return bind_aggregate(s, at, name, body);
  const query_expr *e = query_function(s->q, at, name, bind_all(s, QUERY_GET(body, "args")));
  if (QUERY_GET(body, "agg_distinct") || QUERY_GET(body, "agg_filter") ||
      QUERY_GET(body, "agg_star"))
    query_fail(s->q, at, "%s is not an aggregate", name);
  return e;
}

static const query_expr *bind_pick(query_scope *s, const json_t *body) {
  const char *name = !QUERY_GET(body, "op")               ? "coalesce"
                     : query_says(body, "op", "IS_LEAST") ? "least"
                                                          : "greatest";
  return query_function(s->q, query_place(s, body), name, bind_all(s, QUERY_GET(body, "args")));
}

static _Noreturn void refuse_expression(query_scope *s, const char *kind, const json_t *body) {
  static const char *const names[][2] = {{"RowExpr", "a row as a value"},
                                         {"A_ArrayExpr", "ARRAY"},
                                         {"A_Indirection", "a subscript or a field"},
                                         {"CollateClause", "COLLATE"},
                                         {"ParamRef", "a parameter"},
                                         {"GroupingSet", "ROLLUP, CUBE or GROUPING SETS"},
                                         {"NamedArgExpr", "a named argument"}};
  for (size_t i = 0; i < COUNT_OF(names); i++)
    if (strcmp(kind, names[i][0]) == 0) query_refuse(s, body, names[i][1]);
  const query_token *t = query_token_at(s->text, query_place(s, body));
  query_refuse(s, body, plan_format(&s->q->arena, "%.*s", (int)MIN_OF(t->length, 100), t->at));
}

const query_expr *query_bind_expression(query_scope *s, const json_t *node) {
  static const struct {
    const char *kind;
    const query_expr *(*bind)(query_scope *s, const json_t *body);
  } binders[] = {{"ColumnRef", query_bind_name}, {"A_Const", query_literal_of},
                 {"A_Expr", bind_operator},      {"BoolExpr", bind_logic},
                 {"FuncCall", bind_call},        {"TypeCast", query_bind_cast},
                 {"CaseExpr", bind_case},        {"NullTest", bind_test},
                 {"BooleanTest", bind_test},     {"CoalesceExpr", bind_pick},
                 {"MinMaxExpr", bind_pick},      {"SubLink", query_bind_subquery}};
  const json_t *body;
  const char *kind = query_kind_of(node, &body);
  for (size_t i = 0; i < COUNT_OF(binders); i++)
    if (strcmp(kind, binders[i].kind) == 0) return query_keyed(s, binders[i].bind(s, body));
  refuse_expression(s, kind, body);
}
