// Turns expressions into code. Both branches of a choice are computed, under a guard that keeps the
// one that is not taken from failing.
#include "base/bits.h"
#include "query/run/flow.h"

enum { MOST_NESTED_TESTS = 8 };
enum { REMEMBERED = 256 }; // how far back to look for a value that has been computed

const plan_type *query_type_for(query_format format) {
  return query_element_type(MAX_OF(query_width(format), 4));
}

query_term query_whole_term(query_flow *f, query_type type, query_format format, const plan_expr *e,
                            const plan_expr *null) {
  format.is_nullable = null;
  e = plan_cast(f->arena, query_type_for(format),
                format.low == format.high ? query_literal(f, format.low) : e);
  query_term t = {type, format, e, .null = null};
  if (type.kind == QUERY_DOUBLE) t.real = QUERY_CALL(f, "margay_unordered", &plan_double, e);
  if (type.kind == QUERY_DOUBLE && format.low == format.high &&
      __builtin_isfinite(query_unordered((int64_t)format.low)))
    t.real = plan_real(f->arena, &plan_double, query_unordered((int64_t)format.low));
  return t;
}

query_term query_real_term(query_flow *f, const plan_expr *real, const plan_expr *null) {
  query_type type = QUERY_TYPE(DOUBLE);
  query_format format = {query_least(type), query_most(type), .is_nullable = null};
  return (query_term){type, format, QUERY_CALL(f, "margay_ordered", &plan_long, real), real, null};
}

static query_term test_term(query_flow *f, const plan_expr *e, const plan_expr *null) {
  return query_whole_term(f, QUERY_TYPE(BOOLEAN), (query_format){.high = 1}, e, null);
}

// The same value, in locals, so that it can be used more than once.
static query_term named(query_flow *f, query_term t) {
  t.null = query_let(f, "is_null", t.null);
  if (t.real && t.e->op == PLAN_CALL)
    return query_real_term(f, query_let(f, "real", t.real), t.null);
  return query_whole_term(f, t.type, t.format, query_let(f, "value", t.e), t.null);
}

static query_term constant_term(query_flow *f, const query_expr *e) {
  query_format format = {e->value.whole, .high = e->value.whole};
  if (e->type.kind == QUERY_TEXT) {
    arena *a = &f->q->arena;
    const uint64_t *starts =
        arena_copy(a, (uint64_t[]){0, e->value.text.length}, 2 * sizeof *starts);
    query_dictionary own = {!e->value.is_null, starts,
                            e->value.text.bytes ? e->value.text.bytes : ""};
    format = (query_format){.dictionary = arena_copy(a, &own, sizeof own)};
  }
  return query_whole_term(f, e->type, format, NULL, e->value.is_null ? query_literal(f, 1) : NULL);
}

query_format query_merge_formats(query *q, query_format one, query_format other) {
  query_format both = {MIN_OF(one.low, other.low), MAX_OF(one.high, other.high),
                       one.is_nullable || other.is_nullable, one.dictionary};
  if (one.dictionary == other.dictionary) return both;
  both.dictionary = query_merged_dictionary(q, one.dictionary, other.dictionary);
  both.low = 0, both.high = MAX_OF(both.dictionary->count, 1) - 1;
  return both;
}

const plan_expr *query_stored(query_flow *f, query_term t, query_format format) {
  if (format.dictionary) t = query_recode(f, t, format.dictionary);
  return t.null ? plan_select(f->arena, t.null, query_literal(f, format.high + 1), t.e) : t.e;
}

// A constant that the dictionary lacks lies between two of its codes.
static void align_texts(query_flow *f, query_op *op, query_term sides[2]) {
  int small = sides[1].format.dictionary->count <= sides[0].format.dictionary->count;
  const query_dictionary *own = sides[small].format.dictionary,
                         *to = sides[!small].format.dictionary;
  if (*op >= QUERY_LT && own->count == 1) {
    bool is_there;
    query_huge rank = query_rank(to, query_entry(own, 0), &is_there);
    if (!is_there) *op = QUERY_LT, rank -= !small;
    sides[small] =
        query_whole_term(f, QUERY_INT, (query_format){rank, .high = rank}, NULL, sides[small].null);
    return;
  }
  if (*op >= QUERY_LT) to = query_merged_dictionary(f->q, to, own);
  for (int i = 0; i < 2; i++) sides[i] = query_recode(f, sides[i], to);
}

static query_term comparison(query_flow *f, query_op op, query_term sides[2]) {
  if (sides[0].format.dictionary && sides[1].format.dictionary) align_texts(f, &op, sides);
  const plan_expr *test = plan_binary(f->arena,
                                      op == QUERY_LT   ? PLAN_LT
                                      : op == QUERY_LE ? PLAN_LE
                                                       : PLAN_EQ,
                                      sides[0].e, sides[1].e);
  const plan_expr *null = query_either(f, sides[0].null, sides[1].null);
  if (op != QUERY_SAME || !null) return test_term(f, test, null);
  const plan_expr *both = sides[0].null && sides[1].null
                              ? QUERY_OP(f, BOTH, sides[0].null, sides[1].null)
                              : query_literal(f, 0);
  return test_term(f, plan_select(f->arena, null, both, test), NULL);
}

static query_term guarded(query_flow *f, const plan_expr *guard, const query_expr *e) {
  const plan_expr *outer = f->guard;
  uint32_t known = f->known.count, checks = f->checks.count;
  f->guard = plan_both(f->arena, outer, guard);
  query_term t = query_evaluate(f, e);
  f->guard = outer;
  if (f->checks.count > checks) f->known.count = known;
  return t;
}

static const plan_expr *is_value(query_flow *f, query_term t, bool value) {
  return plan_both(f->arena, query_is_set(f, t.null),
                   value ? t.e : plan_unary(f->arena, PLAN_NOT, t.e));
}

static query_term logic(query_flow *f, const query_expr *e) {
  bool decides = e->op == QUERY_OR;
  query_term x = query_evaluate(f, e->args[0]);
  if (x.null) x = named(f, x);
  query_term y = guarded(f, plan_unary(f->arena, PLAN_NOT, is_value(f, x, decides)), e->args[1]);
  if (!x.null && !y.null)
    return test_term(f, plan_binary(f->arena, decides ? PLAN_EITHER : PLAN_BOTH, x.e, y.e), NULL);
  y = named(f, y);
  const plan_expr *is_decided = query_let(
      f, "is_decided", QUERY_OP(f, EITHER, is_value(f, x, decides), is_value(f, y, decides)));
  const plan_expr *is_open = plan_unary(f->arena, PLAN_NOT, is_decided);
  return test_term(f, decides ? is_decided : is_open,
                   QUERY_OP(f, BOTH, is_open, query_either(f, x.null, y.null)));
}

static query_term choice(query_flow *f, query_type type, const plan_expr *test, query_term yes,
                         query_term no) {
  arena *a = f->arena;
  const plan_expr *never = query_literal(f, 0);
  const plan_expr *null = yes.null || no.null ? plan_select(a, test, yes.null ? yes.null : never,
                                                            no.null ? no.null : never)
                                              : NULL;
  if (plan_is_number(yes.null, 1)) yes = no;
  if (plan_is_number(no.null, 1)) no = yes;
  if (type.kind == QUERY_DOUBLE)
    return named(f, query_real_term(f, plan_select(a, test, yes.real, no.real), null));
  query_format format = query_merge_formats(f->q, yes.format, no.format);
  if (format.dictionary)
    yes = query_recode(f, yes, format.dictionary), no = query_recode(f, no, format.dictionary);
  return named(f,
               query_whole_term(f, type, format,
                                yes.e == no.e ? yes.e : plan_select(a, test, yes.e, no.e), null));
}

static query_term chosen(query_flow *f, const query_expr *e) {
  if (e->op == QUERY_IF) {
    const plan_expr *test = query_let(f, "is_chosen", query_truth(f, e->args[0]));
    query_term yes = guarded(f, test, e->args[1]);
    return choice(f, e->type, test, yes,
                  guarded(f, plan_unary(f->arena, PLAN_NOT, test), e->args[2]));
  }
  query_term first = named(f, query_evaluate(f, e->args[0]));
  const plan_expr *null = first.null;
  first.null = NULL;
  return null ? choice(f, e->type, null, guarded(f, null, e->args[1]), first) : first;
}

static query_term column_term(query_flow *f, const query_column *column) {
  const query_binding *b = query_binding_of(f, column);
  if (b->vector)
    return query_load(f, column->name, column->type, b->vector, b->element, b->is_absent);
  return b->value ? named(f, query_evaluate(f, b->value)) : b->term;
}

static query_term computed(query_flow *f, const query_expr *e) {
  if (e->op == QUERY_COLUMN) return column_term(f, e->column);
  if (e->op == QUERY_CONSTANT) return constant_term(f, e);
  if (e->op == QUERY_AND || e->op == QUERY_OR) return logic(f, e);
  if (e->op == QUERY_IF || e->op == QUERY_COALESCE) return chosen(f, e);
  if (e->op == QUERY_ROW)
    return query_whole_term(f, e->type, (query_format){.high = MAX_OF(f->input->rows, 2) - 1},
                            f->row, NULL);
  if (e->op == QUERY_SPAN) query_column_for(f->q, "", e); // which refuses it
  query_term args[QUERY_MOST_ARGUMENTS] = {0};
  for (uint32_t i = 0; i < e->count; i++) args[i] = query_evaluate(f, e->args[i]);
  if (e->op <= QUERY_FLOOR) return query_arithmetic(f, e->at, e->op, e->type, args[0], args[1]);
  if (e->op <= QUERY_LE) return comparison(f, e->op, args);
  switch (e->op) {
  case QUERY_NOT: return test_term(f, plan_unary(f->arena, PLAN_NOT, args[0].e), args[0].null);
  case QUERY_IS_NULL: return test_term(f, args[0].null ? args[0].null : query_literal(f, 0), NULL);
  case QUERY_TEXT_CALL: return query_call_on_host(f, e, args);
  case QUERY_ONLY:
    query_check_that(f, e->at, "this subquery stands for one value, but has more than one row",
                     QUERY_BY(f, GT, args[1].e, 1), NULL);
    return args[0];
  default: return query_convert(f, e, args);
  }
}

query_term query_evaluate(query_flow *f, const query_expr *e) {
  for (uint32_t i = f->known.count; i-- && i + REMEMBERED >= f->known.count;)
    if (query_equal(f->known.items[i].e, e)) return f->known.items[i].term;
  query_term t = computed(f, e);
  if (e->op != QUERY_CONSTANT) VEC_PUSH(f->arena, &f->known, (query_known){e, t});
  return t;
}

query_terms query_evaluate_columns(query_flow *f, query_columns columns) {
  query_terms terms = {0};
  VEC_EACH (column, &columns) {
    query_expr use = {QUERY_COLUMN, (*column)->type, .size = 1, .column = *column};
    VEC_PUSH(f->arena, &terms, query_evaluate(f, arena_copy(f->arena, &use, sizeof use)));
  }
  return terms;
}

const plan_expr *query_truth(query_flow *f, const query_expr *test) {
  return is_value(f, query_evaluate(f, test), true);
}

// A test saves the loads of those after it, but code can only be nested so deep.
void query_require_all(query_flow *f, query_exprs tests) {
  uint32_t nested = MIN_OF(tests.count, MOST_NESTED_TESTS);
  for (uint32_t i = 0; i < nested; i++) query_require(f, query_truth(f, tests.items[i]));
  if (nested < tests.count)
    query_require(f, query_truth(f, query_combine(f->q, QUERY_AND,
                                                  (query_exprs){tests.items + nested,
                                                                tests.count - nested, 0})));
}
