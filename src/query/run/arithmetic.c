// Numbers in kernels. The range of every whole number is known, so each is computed in the
// narrowest type that holds it, and checked only if its range passes that of its SQL type.
#include <math.h>
#include <string.h>

#include "base/bits.h"
#include "query/run/flow.h"

#define BEYOND ((query_huge)3 << 125) // more than any type holds

static query_huge clipped(query_huge x, bool has_overflowed, bool is_negative) {
  return has_overflowed ? (is_negative ? -BEYOND : BEYOND) : MAX_OF(MIN_OF(x, BEYOND), -BEYOND);
}

query_huge query_saturated_product(query_huge x, query_huge y) {
  query_huge product;
  bool has_overflowed = __builtin_mul_overflow(x, y, &product);
  return clipped(product, has_overflowed, (x < 0) != (y < 0));
}

static query_huge saturated_sum(query_huge x, query_huge y) {
  query_huge sum;
  bool has_overflowed = __builtin_add_overflow(x, y, &sum);
  return clipped(sum, has_overflowed, x < 0);
}

static query_huge magnitude(query_format f) {
  return MAX_OF(-f.low, f.high);
}

static query_format range_of(query_op op, query_format x, query_format y) {
  if (op == QUERY_ADD)
    return (query_format){saturated_sum(x.low, y.low), .high = saturated_sum(x.high, y.high)};
  if (op == QUERY_SUB)
    return (query_format){saturated_sum(x.low, -y.high), .high = saturated_sum(x.high, -y.low)};
  if (op == QUERY_MOD) {
    query_huge most = MAX_OF(magnitude(y), 1) - 1;
    return (query_format){MAX_OF(MIN_OF(x.low, 0), -most), .high = MIN_OF(MAX_OF(x.high, 0), most)};
  }
  if (op != QUERY_MUL && y.low <= 0) return (query_format){-magnitude(x), .high = magnitude(x)};
  query_format range = {BEYOND, .high = -BEYOND};
  for (int corner = 0; corner < 4; corner++) {
    query_huge left = corner & 1 ? x.high : x.low, right = corner & 2 ? y.high : y.low;
    query_huge value = op == QUERY_MUL ? query_saturated_product(left, right)
                                       : left / right - (op == QUERY_FLOOR && left % right < 0);
    range.low = MIN_OF(range.low, value), range.high = MAX_OF(range.high, value);
  }
  return range;
}

static const char *overflow_of(query_flow *f, query_type type) {
  return plan_format(f->arena, "overflow: this value is out of the range of %s",
                     query_type_name(f->arena, type));
}

static query_term within(query_flow *f, const char *at, query_term t, query_huge least,
                         query_huge most, const char *message) {
  query_format range = {MIN_OF(MAX_OF(t.format.low, least), most),
                        .high = MAX_OF(MIN_OF(t.format.high, most), least)};
  if (t.format.low >= least && t.format.high <= most) return t;
  const plan_expr *e = query_local(f, "value", t.e->type, t.e);
  const plan_expr *is_bad = query_either(f, t.format.low < least ? QUERY_BY(f, LT, e, least) : NULL,
                                         t.format.high > most ? QUERY_BY(f, GT, e, most) : NULL);
  query_check_that(f, at, message, plan_both(f->arena, query_is_set(f, t.null), is_bad),
                   plan_assign(f->arena, e, query_literal(f, range.low)));
  return query_whole_term(f, t.type, range, e, t.null);
}

static query_term checked(query_flow *f, const char *at, query_term t) {
  return within(f, at, t, query_least(t.type), query_most(t.type), overflow_of(f, t.type));
}

static const plan_expr *divisor(query_flow *f, const char *at, query_term y,
                                const plan_expr *null) {
  if (!y.null && (y.format.low > 0 || y.format.high < 0)) return y.e;
  const plan_expr *e = query_let(f, "divisor", y.e), *is_zero = QUERY_BY(f, EQ, e, 0);
  query_check_that(f, at, "division by zero", plan_both(f->arena, query_is_set(f, null), is_zero),
                   NULL);
  return plan_select(f->arena, is_zero, query_literal(f, 1), e);
}

query_term query_arithmetic(query_flow *f, const char *at, query_op op, query_type type,
                            query_term x, query_term y) {
  static const plan_op ops[] = {
      [QUERY_ADD] = PLAN_ADD, PLAN_SUB, PLAN_MUL, PLAN_DIV, PLAN_MOD, PLAN_DIV};
  arena *a = f->arena;
  const plan_expr *null = query_let(f, "is_null", query_either(f, x.null, y.null));
  if (type.kind == QUERY_DOUBLE)
    return query_real_term(f,
                           op == QUERY_MOD ? QUERY_CALL(f, "fmod", &plan_double, x.real, y.real)
                                           : plan_binary(a, ops[op], x.real, y.real),
                           null);
  query_format range = range_of(op, x.format, y.format);
  const plan_type *wide = plan_common_type(query_type_for(range), x.e->type);
  if (op >= QUERY_DIV)
    wide = plan_common_type(wide, query_type_for((query_format){.high = magnitude(x.format)}));
  const plan_expr *left =
      plan_cast(a, wide, op == QUERY_FLOOR ? query_let(f, "dividend", x.e) : x.e);
  const plan_expr *right = op >= QUERY_DIV ? divisor(f, at, y, null) : y.e,
                  *e = plan_binary(a, ops[op], left, right);
  if (op == QUERY_MUL && magnitude(range) == BEYOND)
    e = QUERY_CALL(f, "margay_product", &plan_huge, left, right);
  if (op == QUERY_FLOOR && x.format.low < 0)
    e = QUERY_OP(f, SUB, e, QUERY_BY(f, LT, QUERY_OP(f, MOD, left, right), 0));
  return checked(f, at, query_whole_term(f, type, range, e, null));
}

static const plan_expr *real_literal(query_flow *f, double x) {
  return plan_real(f->arena, &plan_double, x);
}

// The bounds may round outwards as doubles, so the whole number is checked as well.
static query_term real_as_whole(query_flow *f, const query_expr *e, query_term x) {
  arena *a = f->arena;
  double most = 1.001 * (double)query_most(e->type) + 2;
  const plan_expr *real = query_local(f, "real", &plan_double, x.real);
  const plan_expr *fits =
      QUERY_OP(f, LT, QUERY_CALL(f, "fabs", &plan_double, real), real_literal(f, most));
  query_check_that(f, e->at, overflow_of(f, e->type),
                   plan_both(a, query_is_set(f, x.null), plan_unary(a, PLAN_NOT, fits)),
                   plan_assign(a, real, real_literal(f, 0)));
  return checked(f, e->at,
                 query_whole_term(f, e->type,
                                  (query_format){-(query_huge)most, .high = (query_huge)most}, real,
                                  x.null));
}

static query_term math(query_flow *f, const query_expr *e, const query_term *args) {
  const plan_expr *call = query_call(f, e->name, &plan_double, e->count,
                                     (const plan_expr *[]){args[0].real, args[1].real});
  return query_real_term(f, query_let(f, "real", call),
                         query_either(f, args[0].null, args[1].null));
}

static query_term calendar(query_flow *f, const query_expr *e, query_term x) {
  query_format range = {1, .high = strcmp(e->name, "day") == 0 ? 31 : 12};
  if (strcmp(e->name, "month_start") == 0) {
    x = within(f, e->at, x, 12, 10000 * 12, overflow_of(f, QUERY_TYPE(DATE)));
    range = (query_format){query_month_start((int32_t)x.format.low),
                           .high = query_month_start((int32_t)x.format.high)};
  } else if (strcmp(e->name, "year") == 0) {
    int32_t first, last, day;
    query_civil((int32_t)x.format.low, &first, &day);
    query_civil((int32_t)x.format.high, &last, &day);
    range = (query_format){first / 12, .high = last / 12};
  }
  return query_whole_term(
      f, e->type, range, QUERY_CALL(f, plan_format(f->arena, "margay_%s", e->name), &plan_int, x.e),
      x.null);
}

query_term query_convert(query_flow *f, const query_expr *e, const query_term *args) {
  query_term x = args[0];
  if (e->op == QUERY_MATH) return math(f, e, args);
  if (e->op == QUERY_CALENDAR) return calendar(f, e, x);
  if (x.real) return real_as_whole(f, e, x);
  if (e->type.kind == QUERY_DOUBLE)
    return query_real_term(f, plan_cast(f->arena, &plan_double, x.e), x.null);
  x.type = e->type;
  return checked(f, e->at, x);
}
