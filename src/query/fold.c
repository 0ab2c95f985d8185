// Computes what is constant, so that the planner sees plain comparisons. What would fail is left as
// it is, since no row may come to it.
#include <string.h>

#include "query/algebra.h"

static bool is_constant(const query_expr *e, query_huge whole) {
  return e->op == QUERY_CONSTANT && !e->value.is_null && e->value.whole == whole;
}

static bool is_null(const query_expr *e) {
  return e->op == QUERY_CONSTANT && e->value.is_null;
}

static bool real_result(query_op op, double x, double y, query_huge *result) {
  *result = query_ordered(op == QUERY_ADD   ? x + y
                          : op == QUERY_SUB ? x - y
                          : op == QUERY_MUL ? x * y
                                            : x / y);
  return op <= QUERY_DIV;
}

static bool whole_result(query_op op, query_huge x, query_huge y, query_huge *result) {
  if (op == QUERY_ADD) return !__builtin_add_overflow(x, y, result);
  if (op == QUERY_SUB) return !__builtin_sub_overflow(x, y, result);
  if (op == QUERY_MUL) return !__builtin_mul_overflow(x, y, result);
  if (y) *result = op == QUERY_MOD ? x % y : x / y - (op == QUERY_FLOOR && x % y < 0);
  return y;
}

static query_huge calendar_result(const char *name, int32_t x) {
  if (strcmp(name, "month_start") == 0) return query_month_start(x);
  int32_t months, day;
  query_civil(x, &months, &day);
  return *name == 'y' ? months / 12 : *name == 'm' ? months % 12 + 1 : day;
}

static bool compute(query *q, const query_expr *e, query_value *result) {
  query_value args[QUERY_MOST_ARGUMENTS] = {0};
  query_type types[QUERY_MOST_ARGUMENTS] = {0};
  for (uint32_t i = 0; i < e->count; i++) args[i] = e->args[i]->value, types[i] = e->args[i]->type;
  query_huge x = args[0].whole, y = args[1].whole;
  int order = types[0].kind == QUERY_TEXT ? query_compare_texts(args[0].text, args[1].text)
                                          : (x > y) - (x < y);
  switch (e->op) {
  case QUERY_EQ:
  case QUERY_SAME: return result->whole = !order, true;
  case QUERY_LT: return result->whole = order < 0, true;
  case QUERY_LE: return result->whole = order <= 0, true;
  case QUERY_NOT: return result->whole = !x, true;
  case QUERY_CALENDAR:
    return result->whole = calendar_result(e->name, (int32_t)x),
           x > 1 || strcmp(e->name, "month_start") != 0;
  case QUERY_TEXT_CALL:
    return e->function->compute(
        &(query_text_call){args, types, e->count, e->type, .arena = &q->arena}, result);
  case QUERY_RETYPE:
    return result->whole = e->type.kind == QUERY_DOUBLE ? query_ordered((double)x) : x,
           types[0].kind != QUERY_DOUBLE;
  default: break;
  }
  if (e->op > QUERY_FLOOR) return false;
  if (e->type.kind != QUERY_DOUBLE) return whole_result(e->op, x, y, &result->whole);
  return real_result(e->op, query_unordered((int64_t)x), query_unordered((int64_t)y),
                     &result->whole);
}

// x * 100 < 2400 is x < 24, which keeps a date or a decimal in its own narrow type.
static const query_expr *unscaled(query *q, const query_expr *e) {
  for (int side = 0; side < 2; side++) {
    const query_expr *scaled = e->args[side], *bound = e->args[!side], *args[2];
    if (bound->op != QUERY_CONSTANT || bound->type.kind == QUERY_DOUBLE) continue;
    bool is_product = scaled->op == QUERY_MUL && scaled->args[1]->op == QUERY_CONSTANT &&
                      scaled->args[1]->value.whole > 0;
    if (!is_product && (scaled->op != QUERY_RETYPE || scaled->args[0]->type.kind == QUERY_DOUBLE))
      continue;
    query_huge factor = is_product ? scaled->args[1]->value.whole : 1;
    if (bound->value.whole % factor ||
        query_most(scaled->type) / factor < query_most(scaled->args[0]->type))
      continue;
    args[side] = scaled->args[0],
    args[!side] = query_whole(q, args[side]->type, bound->value.whole / factor);
    return query_make(q, *e, 2, args);
  }
  return e;
}

// The operations for which NULL is not simply passed on.
static const query_expr *fold_logic(query *q, const query_expr *e) {
  const query_expr *x = e->args[0], *y = e->args[e->count > 1];
  if (e->op == QUERY_IS_NULL)
    return x->op == QUERY_CONSTANT ? query_whole(q, e->type, x->value.is_null) : e;
  if (e->op == QUERY_IF) return x->op == QUERY_CONSTANT ? e->args[is_constant(x, 1) ? 1 : 2] : e;
  if (e->op == QUERY_COALESCE)
    return is_null(x) ? y : x->op == QUERY_CONSTANT || is_null(y) ? x : e;
  if (e->op != QUERY_AND && e->op != QUERY_OR) return e;
  bool decides = e->op == QUERY_OR;
  if (is_constant(x, decides) || is_constant(y, !decides)) return x;
  return is_constant(y, decides) || is_constant(x, !decides) ? y : e;
}

const query_expr *query_fold(query *q, const query_expr *e) {
  if (e->op == QUERY_SPAN || e->op == QUERY_ONLY) return e;
  if (e->op >= QUERY_AND && e->op <= QUERY_COALESCE && e->op != QUERY_NOT) return fold_logic(q, e);
  if (e->op == QUERY_NOT && e->args[0]->op == QUERY_NOT) return e->args[0]->args[0];
  bool is_known = true;
  for (uint32_t i = 0; i < e->count; i++) {
    if (is_null(e->args[i]))
      return e->op == QUERY_SAME ? QUERY_TEST(q, QUERY_IS_NULL, e->args[!i])
                                 : query_null(q, e->type);
    is_known &= e->args[i]->op == QUERY_CONSTANT;
  }
  query_value result = {0};
  if (!is_known) return e->op >= QUERY_EQ && e->op <= QUERY_LE ? unscaled(q, e) : e;
  if (!compute(q, e, &result) || result.whole < query_least(e->type) ||
      result.whole > query_most(e->type))
    return e;
  return query_constant(q, e->type, result);
}
