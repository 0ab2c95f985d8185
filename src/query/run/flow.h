// A flow is a kernel in the making. It starts with the rows of a relation, and each operator that
// needs only one row at a time adds its code to it. One that needs them all ends and runs it.
#pragma once

#include "plan/emit/unit.h"
#include "query/algebra.h"
#include "query/run/machine.h"

// A value in a kernel. Where it is NULL, `e` is anything; otherwise it is in the format's range.
typedef struct query_term {
  query_type type;
  query_format format;
  const plan_expr *e;    // the stored number: an int, a long or a huge
  const plan_expr *real; // of a double, which has both
  const plan_expr *null; // NULL for never
} query_term;
typedef VEC(query_term) query_terms;

// Where a column comes from: a vector, an expression or a term.
typedef struct query_binding {
  const query_column *column;
  query_vector *vector;
  const plan_expr *element, *is_absent; // the second may be NULL
  const query_expr *value;
  query_term term;
} query_binding;

// What is behind these is read at each launch.
typedef struct query_argument {
  plan_var *var;
  query_vector *vector;
  bool is_scanned; // a row reads only its own element of the vector
  plan_area *const *area;
  const int64_t *number;
} query_argument;

typedef struct query_known {
  const query_expr *e;
  query_term term;
} query_known;

typedef struct query_check {
  const char *at, *message;
} query_check;

typedef struct query_flow {
  query *q;
  arena *arena;
  query_relation *input;
  const plan_expr *row, *element; // the number of a row of the input, and its place in the vectors
  const plan_expr *status;
  plan_rows stage;
  plan_block *here;       // where statements go
  const plan_expr *guard; // checks count only where this holds; or NULL
  VEC(query_binding) bindings;
  VEC(query_known) known; // what has been computed, and is in scope
  VEC(query_argument) arguments;
  VEC(query_check) checks;

  bool drops, multiplies; // whether a row of the input may get here never, and more than once
  double most_rows;
  uint64_t birth; // of the first area that was made for it
  VEC(query_node *) nodes;
  plan_text story;
  const query_node *key; // tells it from other flows with the same story
} query_flow;

// flow.c
// `columns` are those of the relation's first vectors.
query_flow *query_flow_over(query *q, query_relation *input, query_columns columns,
                            const char *story);
void query_bind(query_flow *f, query_binding binding);
const query_binding *query_binding_of(const query_flow *f, const query_column *column);
// The input's vector that the column is, or NULL.
query_vector *query_own_vector(const query_flow *f, const query_column *column);
void query_emit(query_flow *f, plan_stmt *s);
// A new local with that value.
const plan_expr *query_local(query_flow *f, const char *name, const plan_type *type,
                             const plan_expr *value);
// The same, unless the value is a name or a number already.
const plan_expr *query_let(query_flow *f, const char *name, const plan_expr *value);
// What follows happens only where the test holds. It may be NULL.
void query_require(query_flow *f, const plan_expr *test);
// What follows is the loop's body.
void query_loop(query_flow *f, plan_stmt loop);
// Where `is_bad` holds, the query fails, and meanwhile `fix`, which may be NULL, is done.
void query_check_that(query_flow *f, const char *at, const char *message, const plan_expr *is_bad,
                      plan_stmt *fix);

// Parameters. A buffer is returned as its name alone.
const plan_expr *query_buffer(query_flow *f, const char *name, const plan_type *type,
                              plan_area *const *area, bool is_written);
const plan_expr *query_parameter(query_flow *f, const char *name, const int64_t *number);
const plan_expr *query_at(query_flow *f, const plan_expr *buffer, const plan_expr *index);
query_term query_load(query_flow *f, const char *name, query_type type, query_vector *v,
                      const plan_expr *element, const plan_expr *is_absent);
const plan_type *query_element_type(uint32_t width);

const plan_expr *query_call(query_flow *f, const char *name, const plan_type *type, uint32_t count,
                            const plan_expr *const *args);
#define QUERY_CALL(f, name, type, ...)                                                             \
  query_call(f, name, type, sizeof((const plan_expr *[]){__VA_ARGS__}) / sizeof(plan_expr *),      \
             (const plan_expr *[]){__VA_ARGS__})
#define QUERY_DO(f, name, ...)                                                                     \
  query_emit(f, plan_new_stmt(                                                                     \
                    (f)->arena,                                                                    \
                    (plan_stmt){PLAN_DO, .value = QUERY_CALL(f, name, &plan_int, __VA_ARGS__)}))
const plan_expr *query_literal(query_flow *f, query_huge value);
#define QUERY_OP(f, op, x, y) plan_binary((f)->arena, PLAN_##op, x, y)
#define QUERY_BY(f, op, x, constant) QUERY_OP(f, op, x, query_literal(f, constant))
// Joins two tests, of which either may be NULL for false.
const plan_expr *query_either(query_flow *f, const plan_expr *one, const plan_expr *other);
// NULL, for true, if `null` is.
const plan_expr *query_is_set(query_flow *f, const plan_expr *null);

// launch.c: runs the flow as it is, and returns its status words. `ending` is for EXPLAIN.
const int64_t *query_launch(query_flow *f, const char *ending);

// term.c
// The narrowest of int, long and huge that holds the range.
const plan_type *query_type_for(query_format format);
query_term query_whole_term(query_flow *f, query_type type, query_format format, const plan_expr *e,
                            const plan_expr *null);
query_term query_real_term(query_flow *f, const plan_expr *real, const plan_expr *null);
query_term query_evaluate(query_flow *f, const query_expr *e);
query_terms query_evaluate_columns(query_flow *f, query_columns columns);
// Whether the test is true, and not false or NULL.
const plan_expr *query_truth(query_flow *f, const query_expr *test);
// What follows happens only where they all are true.
void query_require_all(query_flow *f, query_exprs tests);
// A format for the values of both.
query_format query_merge_formats(query *q, query_format one, query_format other);
// The number that stands for the term in a format that covers its own.
const plan_expr *query_stored(query_flow *f, query_term t, query_format format);

// arithmetic.c
query_huge query_saturated_product(query_huge x, query_huge y);
query_term query_arithmetic(query_flow *f, const char *at, query_op op, query_type type,
                            query_term x, query_term y);
// For QUERY_RETYPE, QUERY_MATH and QUERY_CALENDAR.
query_term query_convert(query_flow *f, const query_expr *e, const query_term *args);

// texts.c
const query_dictionary *query_merged_dictionary(query *q, const query_dictionary *one,
                                                const query_dictionary *other);
// The text's code in that dictionary, or -1.
query_term query_recode(query_flow *f, query_term t, const query_dictionary *to);
// lookup.c
query_term query_call_on_host(query_flow *f, const query_expr *e, const query_term *args);
