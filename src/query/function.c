// The functions that queries call by name, and the aggregates.
#include <ctype.h>
#include <math.h>
#include <string.h>

#include "base/bits.h"
#include "query/algebra.h"

static bool is_among(const char *name, const char *list) {
  size_t length = strlen(name);
  for (const char *at = list; length && (at = strstr(at, name)); at++)
    if ((at == list || at[-1] == ' ') && (!at[length] || at[length] == ' '))
      return !strchr(name, ' ');
  return false;
}

static const query_expr *number_for(query *q, const char *at, const char *name,
                                    const query_expr *e) {
  if (!e->type.kind) return query_null(q, QUERY_INT);
  if (!query_is_numeric(e->type))
    query_fail(q, at, "type mismatch: %s needs a number, not %s", name,
               query_type_name(&q->arena, e->type));
  return e;
}

static const query_expr *text_call(query *q, const char *at, const query_text_function *f,
                                   query_exprs args) {
  const query_expr *converted[QUERY_MOST_ARGUMENTS];
  if (args.count > strlen(f->parameters) || islower((unsigned char)f->parameters[args.count]))
    return NULL;
  for (uint32_t i = 0; i < args.count; i++) {
    query_type type = tolower(f->parameters[i]) == 't' ? QUERY_TYPE(TEXT) : QUERY_BIGINT,
               given = args.items[i]->type;
    if (given.kind && given.kind != type.kind)
      query_fail(q, at, "type mismatch: %s needs %s, not %s", f->name,
                 query_type_name(&q->arena, type), query_type_name(&q->arena, given));
    converted[i] = query_cast(q, at, args.items[i], type);
  }
  query_type type = {f->result, .size = f->result == QUERY_INTEGER ? 64 : 0};
  return query_make(q, (query_expr){QUERY_TEXT_CALL, type, .at = at, .function = f}, args.count,
                    converted);
}

static const query_expr *math(query *q, const char *at, const char *name, query_exprs args) {
  const query_expr *reals[2];
  for (uint32_t i = 0; i < args.count; i++)
    reals[i] = query_cast(q, at, number_for(q, at, name, args.items[i]), QUERY_TYPE(DOUBLE));
  name = !strcmp(name, "ln")        ? "log"
         : !strcmp(name, "log")     ? "log10"
         : !strcmp(name, "power")   ? "pow"
         : !strcmp(name, "ceiling") ? "ceil"
                                    : name;
  return query_make(q, (query_expr){QUERY_MATH, QUERY_TYPE(DOUBLE), .name = name}, args.count,
                    reals);
}

static const query_expr *of_one_number(query *q, const char *at, const char *name,
                                       query_exprs args) {
  const query_expr *x = number_for(q, at, name, args.items[0]),
                   *zero = query_whole(q, QUERY_INT, 0);
  const query_expr *is_negative = query_operate(q, at, "<", x, zero),
                   *negated = query_operate(q, at, "-", zero, x);
  if (!strcmp(name, "abs")) return query_if(q, at, is_negative, negated, x);
  if (!strcmp(name, "round")) return query_round(q, at, x, 0);
  if (!strcmp(name, "sign"))
    return QUERY_MAKE(q, at, QUERY_SUB, QUERY_INT, query_operate(q, at, ">", x, zero), is_negative);
  if (*name == 't' && x->type.kind == QUERY_INTEGER) return x;
  if (x->type.kind != QUERY_DECIMAL) return math(q, at, name, args);
  const query_expr *unit = query_whole(q, QUERY_HUGEINT, query_power_of_ten(x->type.scale));
  query_type whole = QUERY_TYPE(DECIMAL, QUERY_MOST_DIGITS);
  if (*name != 'c')
    return QUERY_MAKE(q, at, *name == 't' ? QUERY_DIV : QUERY_FLOOR, whole, x, unit);
  return query_operate(q, at, "-", zero, QUERY_MAKE(q, at, QUERY_FLOOR, whole, negated, unit));
}

// These take their operands in halves, which keeps the expression small. Each passes over NULLs.
static const query_expr *of_many(query *q, const char *at, const char *name, query_exprs args) {
  bool joins = !strcmp(name, "concat");
  if (args.count == 1)
    return joins
               ? query_coalesce(q, at, query_cast(q, at, args.items[0], QUERY_TYPE(TEXT)),
                                query_constant(q, QUERY_TYPE(TEXT), (query_value){.text = {"", 0}}))
               : args.items[0];
  const query_expr *x = of_many(q, at, name, (query_exprs){args.items, args.count / 2, 0});
  const query_expr *y = of_many(
      q, at, name, (query_exprs){args.items + args.count / 2, args.count - args.count / 2, 0});
  if (joins || *name == 'c')
    return joins ? query_operate(q, at, "||", x, y) : query_coalesce(q, at, x, y);
  return query_if(q, at, query_operate(q, at, *name == 'g' ? "<" : ">", x, y), y,
                  query_coalesce(q, at, x, y));
}

// Each text gets the separator before it, and the first of those is cut off.
static const query_expr *separated(query *q, const char *at, query_exprs args) {
  const query_expr *separator = query_cast(q, at, args.items[0], QUERY_TYPE(TEXT));
  query_exprs parts = {0};
  for (uint32_t i = 1; i < args.count; i++)
    VEC_PUSH(
        &q->arena, &parts,
        query_operate(q, at, "||", separator, query_cast(q, at, args.items[i], QUERY_TYPE(TEXT))));
  const query_expr *length = query_function(q, at, "length", (query_exprs){&separator, 1, 0});
  const query_expr *cut[] = {of_many(q, at, "concat", parts),
                             query_operate(q, at, "+", length, query_whole(q, QUERY_INT, 1))};
  return query_function(q, at, "substring", (query_exprs){cut, 2, 0});
}

static const query_expr *other_function(query *q, const char *at, const char *name,
                                        query_exprs args) {
  const query_expr *const *x = args.items;
  if (args.count && is_among(name, "coalesce ifnull greatest least concat"))
    return of_many(q, at, *name == 'i' ? "coalesce" : name, args);
  if (!args.count)
    return strcmp(name, "pi") == 0 ? query_whole(q, QUERY_TYPE(DOUBLE), query_ordered(M_PI)) : NULL;
  if (args.count == 1 && is_among(name, "abs round sign floor ceil ceiling trunc"))
    return of_one_number(q, at, name, args);
  if (args.count <= 2 &&
      is_among(name, args.count == 1 ? "sqrt cbrt exp ln log log10 log2 sin cos tan asin acos atan"
                                     : "pow power atan2"))
    return math(q, at, name, args);
  if (args.count > 1 && !strcmp(name, "concat_ws")) return separated(q, at, args);
  if (args.count == 3 && !strcmp(name, "if")) return query_if(q, at, x[0], x[1], x[2]);
  if (args.count == 2 && !strcmp(name, "mod")) return query_operate(q, at, "%", x[0], x[1]);
  if (args.count == 2 && !strcmp(name, "nullif"))
    return QUERY_MAKE(q, at, QUERY_IF, x[0]->type, query_operate(q, at, "=", x[0], x[1]),
                      query_null(q, x[0]->type), x[0]);
  if (args.count != 2 || strcmp(name, "round") != 0) return query_date_function(q, at, name, args);
  if (x[1]->op != QUERY_CONSTANT || x[1]->type.kind != QUERY_INTEGER)
    query_fail(q, at, "round to a number of decimals that varies is not supported");
  return query_round(q, at, number_for(q, at, name, x[0]),
                     (int)MAX_OF(MIN_OF(x[1]->value.whole, 100), -100));
}

const query_expr *query_function(query *q, const char *at, const char *name, query_exprs args) {
  const query_text_function *f = query_text_function_named(name);
  const query_expr *result =
      f && f->result ? text_call(q, at, f, args) : other_function(q, at, name, args);
  if (!result)
    query_fail(q, at, "the function %.100s with %u argument%s is not supported", name, args.count,
               args.count == 1 ? "" : "s");
  return result;
}

bool query_is_aggregate(const char *name) {
  return is_among(name, "count count_if sum avg mean min max any_value bool_and bool_or");
}

static const query_expr *added(query *q, query_node *group, query_aggregate aggregate,
                               const query_expr *value, bool is_distinct, query_type type) {
  static const char *const names[] = {"", "count", "sum", "min", "max"};
  VEC_EACH (d, &group->definitions)
    if (d->aggregate == aggregate && d->is_distinct == is_distinct && query_equal(d->value, value))
      return query_use(q, d->column);
  query_column *column = query_column_for(q, names[aggregate], value);
  column->type = type, column->is_nullable = aggregate >= QUERY_MIN;
  column->statistics = NULL, column->distinct = 0;
  VEC_PUSH(&q->arena, &group->definitions,
           (query_definition){column, value, aggregate, .is_distinct = is_distinct});
  return query_use(q, column);
}

const query_expr *query_aggregate_of(query *q, const char *at, query_node *group, const char *name,
                                     const query_expr *argument, bool is_distinct) {
  bool counts = !strcmp(name, "count"),
       has_keys = group->definitions.count && !group->definitions.items[0].aggregate;
  if (!argument && !counts) query_fail(q, at, "%s takes one argument", name);
  if (!strcmp(name, "count_if")) name = "sum", argument = query_condition(q, at, argument);
  if (!counts && !is_among(name, "sum avg mean")) {
    if (*name == 'b') argument = query_condition(q, at, argument);
    return added(q, group, is_among(name, "min bool_and") ? QUERY_MIN : QUERY_MAX, argument, false,
                 argument->type);
  }
  const query_expr *counted =
      argument && (argument->is_nullable || is_distinct) ? argument : query_whole(q, QUERY_INT, 1);
  if (counts) return added(q, group, QUERY_COUNT, counted, is_distinct, QUERY_BIGINT);
  argument = number_for(
      q, at, name,
      argument->type.kind == QUERY_BOOLEAN ? query_cast(q, at, argument, QUERY_INT) : argument);
  query_type type = argument->type;
  if (type.kind != QUERY_DOUBLE) type.size = type.kind == QUERY_INTEGER ? 128 : QUERY_MOST_DIGITS;
  const query_expr *sum = added(q, group, QUERY_SUM, argument, is_distinct, type);
  if (*name == 's' && has_keys && !argument->is_nullable) return sum;
  const query_expr *count = added(q, group, QUERY_COUNT, counted, is_distinct, QUERY_BIGINT);
  if (*name != 's')
    sum = query_operate(
        q, at, "/",
        type.kind == QUERY_DECIMAL ? QUERY_MAKE(q, at, QUERY_RETYPE, QUERY_HUGEINT, sum) : sum,
        QUERY_MAKE(q, at, QUERY_MUL, QUERY_HUGEINT, count,
                   query_whole(q, QUERY_HUGEINT, query_power_of_ten(type.scale))));
  if (has_keys && !argument->is_nullable) return sum;
  return query_if(q, at, QUERY_TEST(q, QUERY_EQ, count, query_whole(q, QUERY_BIGINT, 0)),
                  query_null(q, sum->type), sum);
}
