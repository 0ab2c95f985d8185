// Conversions and operators, by DuckDB's rules; but a computed decimal always has 38 digits.
#include <string.h>

#include "base/bits.h"
#include "query/algebra.h"

static const char *name_of(query *q, query_type type) {
  return query_type_name(&q->arena, type);
}

static query_type decimal(int scale) {
  return (query_type){QUERY_DECIMAL, QUERY_MOST_DIGITS, (uint8_t)scale};
}

static bool is_time(query_type type) {
  return type.kind == QUERY_DATE || type.kind == QUERY_TIMESTAMP;
}

// Returns false if there is none.
static bool join_types(query_type *type, query_type other) {
  query_type low = type->kind < other.kind ? *type : other,
             high = type->kind < other.kind ? other : *type;
  if (high.kind == QUERY_DECIMAL && low.kind && !query_same_type(low, high))
    high = decimal(MAX_OF(low.scale, high.scale));
  if (high.kind == QUERY_INTEGER) high.size = MAX_OF(low.size, high.size);
  *type = high;
  return !low.kind || low.kind == high.kind || query_is_numeric(high) ||
         (is_time(low) && is_time(high));
}

// A quoted constant takes the type of what it stands beside.
query_type query_common_type(query *q, const char *at, const query_expr *const *values,
                             uint32_t count) {
  query_type type = {0};
  for (int takes_texts = 0; takes_texts < 2 && !type.kind; takes_texts++)
    for (uint32_t i = 0; i < count; i++) {
      query_type before = type, own = values[i]->type;
      if ((takes_texts || own.kind != QUERY_TEXT || values[i]->op != QUERY_CONSTANT) &&
          !join_types(&type, own))
        query_fail(q, at, "type mismatch: %s and %s; add a cast", name_of(q, before),
                   name_of(q, own));
    }
  return type;
}

static const query_expr *power(query *q, int exponent) {
  return query_whole(q, QUERY_HUGEINT, query_power_of_ten((unsigned)exponent));
}

static const query_expr *real(query *q, double x) {
  return query_whole(q, QUERY_TYPE(DOUBLE), query_ordered(x));
}

static const query_expr *math(query *q, const char *name, const query_expr *x) {
  return query_make(q, (query_expr){QUERY_MATH, x->type, .name = name}, QUERY_ARGS(x));
}

// The stored number with `digits` fewer, as a value of `type`.
static const query_expr *shortened(query *q, const char *at, const query_expr *e, int digits,
                                   query_type type) {
  if (digits > QUERY_MOST_DIGITS)
    return QUERY_MAKE(q, at, QUERY_MUL, type, e, query_whole(q, QUERY_INT, 0));
  query_huge half = query_power_of_ten((unsigned)digits) / 2;
  const query_expr *nudge = QUERY_MAKE(
      q, at, QUERY_IF, QUERY_HUGEINT, QUERY_TEST(q, QUERY_LT, e, query_whole(q, e->type, 0)),
      query_whole(q, QUERY_HUGEINT, -half), query_whole(q, QUERY_HUGEINT, half));
  return QUERY_MAKE(q, at, QUERY_DIV, type, QUERY_MAKE(q, at, QUERY_ADD, QUERY_HUGEINT, e, nudge),
                    power(q, digits));
}

static const query_expr *number_as(query *q, const char *at, const query_expr *e, query_type type) {
  query_type from = e->type;
  if (type.kind == QUERY_BOOLEAN)
    return QUERY_TEST(q, QUERY_NOT, QUERY_TEST(q, QUERY_EQ, e, query_whole(q, from, 0)));
  if (type.kind == QUERY_DOUBLE) {
    e = QUERY_MAKE(q, at, QUERY_RETYPE, type, e);
    return from.scale ? QUERY_MAKE(q, at, QUERY_DIV, type, e,
                                   real(q, (double)query_power_of_ten(from.scale)))
                      : e;
  }
  if (from.kind == QUERY_DOUBLE) {
    if (type.scale)
      e = QUERY_MAKE(q, at, QUERY_MUL, from, e, real(q, (double)query_power_of_ten(type.scale)));
    return QUERY_MAKE(q, at, QUERY_RETYPE, type,
                      math(q, type.kind == QUERY_DECIMAL ? "round" : "rint", e));
  }
  if (type.scale > from.scale)
    return QUERY_MAKE(q, at, QUERY_MUL, type, e, power(q, type.scale - from.scale));
  return type.scale < from.scale ? shortened(q, at, e, from.scale - type.scale, type)
                                 : QUERY_MAKE(q, at, QUERY_RETYPE, type, e);
}

const query_expr *query_cast(query *q, const char *at, const query_expr *e, query_type type) {
  query_type from = e->type;
  if (query_same_type(from, type)) return e;
  if (!from.kind) return query_null(q, type);
  if (from.kind != QUERY_INTERVAL && type.kind != QUERY_INTERVAL &&
      (from.kind == QUERY_TEXT || type.kind == QUERY_TEXT)) {
    const query_expr *cast = query_make(q,
                                        (query_expr){QUERY_TEXT_CALL, type, .at = at,
                                                     .function = query_text_function_named("cast")},
                                        QUERY_ARGS(e));
    if (e->op == QUERY_CONSTANT && cast->op != QUERY_CONSTANT)
      query_fail(q, at, "'%.*s' is not a value of type %s", (int)MIN_OF(e->value.text.length, 100),
                 e->value.text.bytes, name_of(q, type));
    return cast;
  }
  if (from.kind <= QUERY_DOUBLE && type.kind <= QUERY_DOUBLE) return number_as(q, at, e, type);
  if (!is_time(from) || !is_time(type))
    query_fail(q, at, "type mismatch: %s cannot be cast to %s", name_of(q, from), name_of(q, type));
  return QUERY_MAKE(q, at, type.kind == QUERY_DATE ? QUERY_FLOOR : QUERY_MUL, type, e,
                    query_whole(q, QUERY_BIGINT, QUERY_DAY));
}

const query_expr *query_condition(query *q, const char *at, const query_expr *e) {
  return query_cast(q, at, e, QUERY_TYPE(BOOLEAN));
}

const query_expr *query_round(query *q, const char *at, const query_expr *e, int scale) {
  query_type type = e->type;
  if (type.kind == QUERY_DOUBLE && !scale) return math(q, "round", e);
  if (type.kind == QUERY_DOUBLE) {
    const query_expr *unit = real(q, (double)query_power_of_ten((unsigned)MIN_OF(
                                         scale < 0 ? -scale : scale, QUERY_MOST_DIGITS)));
    e = math(q, "round", QUERY_MAKE(q, at, scale < 0 ? QUERY_DIV : QUERY_MUL, type, e, unit));
    return QUERY_MAKE(q, at, scale < 0 ? QUERY_MUL : QUERY_DIV, type, e, unit);
  }
  if (scale >= type.scale) return e;
  if (type.kind == QUERY_DECIMAL) type = decimal(MAX_OF(scale, 0));
  e = shortened(q, at, e, e->type.scale - scale, type);
  return scale < 0
             ? QUERY_MAKE(q, at, QUERY_MUL, type, e, power(q, MIN_OF(-scale, QUERY_MOST_DIGITS)))
             : e;
}

const query_expr *query_if(query *q, const char *at, const query_expr *test, const query_expr *yes,
                           const query_expr *no) {
  query_type type = query_common_type(q, at, (const query_expr *[]){yes, no}, 2);
  query_column_for(q, "", type.kind == QUERY_INTERVAL ? yes : test); // refuses an interval
  return QUERY_MAKE(q, at, QUERY_IF, type, query_condition(q, at, test),
                    query_cast(q, at, yes, type), query_cast(q, at, no, type));
}

const query_expr *query_coalesce(query *q, const char *at, const query_expr *first,
                                 const query_expr *second) {
  query_type type = query_common_type(q, at, (const query_expr *[]){first, second}, 2);
  query_column_for(q, "", first->type.kind ? first : second);
  return QUERY_MAKE(q, at, QUERY_COALESCE, type, query_cast(q, at, first, type),
                    query_cast(q, at, second, type));
}

static _Noreturn void misapplied(query *q, const char *at, const char *sign, const query_expr *left,
                                 const query_expr *right) {
  query_fail(q, at, "type mismatch: %s does not apply to %s and %s", sign, name_of(q, left->type),
             name_of(q, right->type));
}

// A whole number needs no conversion to be compared with another of its scale.
static const query_expr *compared(query *q, const char *at, const char *sign,
                                  const query_expr *left, const query_expr *right) {
  if (left->op == QUERY_SPAN && right->op == QUERY_SPAN)
    left = query_span_length(q, at, left), right = query_span_length(q, at, right);
  query_type type = query_common_type(q, at, (const query_expr *[]){left, right}, 2);
  if (type.kind == QUERY_INTERVAL) misapplied(q, at, sign, left, right);
  const query_expr *sides[] = {left, right};
  for (int i = 0; i < 2; i++)
    if (type.kind > QUERY_DECIMAL || !query_is_numeric(sides[i]->type) ||
        sides[i]->type.scale != type.scale)
      sides[i] = query_cast(q, at, sides[i], type);
  bool is_unequal = strcmp(sign, "<>") == 0, is_reversed = *sign == '>';
  query_op op = is_unequal     ? QUERY_EQ
                : *sign == '=' ? (sign[1] ? QUERY_SAME : QUERY_EQ)
                : sign[1]      ? QUERY_LE
                               : QUERY_LT;
  const query_expr *test =
      QUERY_MAKE(q, at, op, QUERY_TYPE(BOOLEAN), sides[is_reversed], sides[!is_reversed]);
  return is_unequal ? QUERY_TEST(q, QUERY_NOT, test) : test;
}

static const query_expr *scaled_span(query *q, const char *at, const query_expr *span,
                                     const query_expr *factor) {
  return QUERY_MAKE(q, at, QUERY_SPAN, span->type, query_operate(q, at, "*", span->args[0], factor),
                    query_operate(q, at, "*", span->args[1], factor));
}

static const query_expr *of_times(query *q, const char *at, const char *sign,
                                  const query_expr *left, const query_expr *right) {
  query_kind x = left->type.kind, y = right->type.kind;
  bool adds = *sign == '+', subtracts = *sign == '-';
  if (!subtracts && x != y && (x == QUERY_INTEGER || (x == QUERY_INTERVAL && y != QUERY_INTEGER)) &&
      y > QUERY_DOUBLE && y != QUERY_TEXT)
    return of_times(q, at, sign, right, left);
  if (*sign == '*' && left->op == QUERY_SPAN && y == QUERY_INTEGER)
    return scaled_span(q, at, left, right);
  if ((adds || subtracts) && right->op == QUERY_SPAN) {
    if (subtracts) right = scaled_span(q, at, right, query_whole(q, QUERY_INT, -1));
    if (left->op != QUERY_SPAN) return query_add_interval(q, at, left, right);
    return QUERY_MAKE(q, at, QUERY_SPAN, left->type,
                      query_operate(q, at, "+", left->args[0], right->args[0]),
                      query_operate(q, at, "+", left->args[1], right->args[1]));
  }
  if ((adds || subtracts) && x == QUERY_DATE && y == QUERY_INTEGER)
    return QUERY_MAKE(q, at, adds ? QUERY_ADD : QUERY_SUB, left->type, left, right);
  if (subtracts && x == QUERY_DATE && y == QUERY_DATE)
    return QUERY_MAKE(q, at, QUERY_SUB, QUERY_BIGINT, left, right);
  if (subtracts && is_time(left->type) && is_time(right->type))
    return query_interval(q, at,
                          QUERY_MAKE(q, at, QUERY_SUB, QUERY_BIGINT,
                                     query_cast(q, at, left, QUERY_TYPE(TIMESTAMP)),
                                     query_cast(q, at, right, QUERY_TYPE(TIMESTAMP))),
                          "microsecond");
  if (!x || !y) return query_null(q, QUERY_TYPE(DATE));
  misapplied(q, at, sign, left, right);
}

const query_expr *query_operate(query *q, const char *at, const char *sign, const query_expr *left,
                                const query_expr *right) {
  if (strchr("=<>", *sign)) return compared(q, at, sign, left, right);
  if (*sign == '|' || *sign == '^') {
    const query_expr *args[] = {left, right};
    for (int i = 0; i < 2 && *sign == '|'; i++)
      args[i] = query_cast(q, at, args[i], QUERY_TYPE(TEXT));
    return query_function(q, at, *sign == '|' ? sign : "pow", (query_exprs){args, 2, 2});
  }
  if (is_time(left->type) || is_time(right->type) || left->op == QUERY_SPAN ||
      right->op == QUERY_SPAN)
    return of_times(q, at, sign, left, right);
  query_type type = query_common_type(q, at, (const query_expr *[]){left, right}, 2);
  if (!type.kind) type = QUERY_INT;
  if (!query_is_numeric(type) || left->type.kind == QUERY_BOOLEAN ||
      right->type.kind == QUERY_BOOLEAN)
    misapplied(q, at, sign, left, right);
  query_op op = *sign == '+'   ? QUERY_ADD
                : *sign == '-' ? QUERY_SUB
                : *sign == '*' ? QUERY_MUL
                : *sign == '/' ? QUERY_DIV
                               : QUERY_MOD;
  if (op == QUERY_DIV && (!sign[1] || type.kind != QUERY_INTEGER)) type = QUERY_TYPE(DOUBLE);
  if (type.kind == QUERY_DECIMAL) type.size = QUERY_MOST_DIGITS;
  const query_expr *sides[] = {left, right};
  for (int i = 0; i < 2; i++)
    if (type.kind == QUERY_DOUBLE || !query_is_numeric(sides[i]->type) ||
        (op != QUERY_MUL && sides[i]->type.scale != type.scale))
      sides[i] = query_cast(q, at, sides[i], type);
  if (op == QUERY_MUL && type.kind == QUERY_DECIMAL)
    type = decimal(sides[0]->type.scale + sides[1]->type.scale);
  if (type.scale > QUERY_MOST_DIGITS)
    query_fail(q, at, "this product has more than %d decimals; cast it to DOUBLE",
               QUERY_MOST_DIGITS);
  return QUERY_MAKE(q, at, op, type, sides[0], sides[1]);
}
