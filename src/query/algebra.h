// The relational algebra that SQL and Datalog are lowered to. Expressions never change, and
// operators only while they are being built, so both are shared freely.
#pragma once

#include "query/column.h"
#include "query/query.h"
#include "query/text.h"

typedef struct query_expr query_expr;
typedef struct query_node query_node;
typedef VEC(const query_expr *) query_exprs;

// Known by its address. One operator makes it, and those above can use it.
typedef struct query_column {
  const char *name;
  query_type type;
  bool is_nullable;
  const query_vector *statistics; // of the table's column that it copies; or NULL
  double distinct;                // at most, roughly; 0 if unknown
} query_column;
typedef VEC(query_column *) query_columns;

// Arithmetic is on the stored whole numbers, or on doubles; the result's type gives its scale and
// the range outside which it is an error.
typedef enum query_op {
  QUERY_COLUMN,
  QUERY_CONSTANT,
  QUERY_ROW, // the number of the scanned row
  QUERY_ADD,
  QUERY_SUB,
  QUERY_MUL,
  QUERY_DIV, // of whole numbers, towards zero
  QUERY_MOD,
  QUERY_FLOOR, // division by a positive constant
  QUERY_EQ,
  QUERY_SAME, // as QUERY_EQ, but NULL is like any value
  QUERY_LT,
  QUERY_LE,
  QUERY_AND,
  QUERY_OR,
  QUERY_NOT,
  QUERY_IS_NULL,
  QUERY_IF,
  QUERY_COALESCE,
  QUERY_RETYPE,    // the same whole number, or one that is a whole double
  QUERY_MATH,      // C's function of doubles, by `name`
  QUERY_CALENDAR,  // a function of days or months in skeletons/A_rows, by `name`
  QUERY_TEXT_CALL, // `function`
  QUERY_ONLY,      // the first operand; an error if the second is more than 1
  QUERY_SPAN,      // an interval, of months and microseconds
} query_op;

struct query_expr {
  query_op op;
  query_type type;
  bool is_nullable;
  uint32_t size;
  const char *at; // in its script, or NULL
  query_column *column;
  query_value value;
  const char *name;
  const query_text_function *function;
  uint32_t count;
  const query_expr *args[];
};

typedef enum query_aggregate {
  QUERY_PLAIN,
  QUERY_COUNT,
  QUERY_SUM,
  QUERY_MIN,
  QUERY_MAX
} query_aggregate;

// A column and how it is made. A count or a sum of nothing is 0.
typedef struct query_definition {
  query_column *column;
  const query_expr *value;
  query_aggregate aggregate; // QUERY_PLAIN in a QUERY_GROUP is a key
  bool is_distinct;
  bool descends, has_nulls_first; // of a QUERY_SORT's key, which has no column
} query_definition;
typedef VEC(query_definition) query_definitions;

typedef enum query_source_kind {
  QUERY_STORED,  // a table, or constants
  QUERY_SHARED,  // an operator's result, which is computed once
  QUERY_DERIVED, // a relation that rules define
  QUERY_SO_FAR,  // what those have made of it, while they run
  QUERY_LATEST,  // and what they added in the last round
} query_source_kind;

typedef struct query_source query_source;

// Adds some columns of an operator to a derived relation.
typedef struct query_rule {
  query_source *target;
  query_node *node;
  query_columns columns;
  bool repeats; // in every round, and not only at the start
} query_rule;

// Relations that are defined together.
typedef struct query_stratum {
  VEC(query_rule) rules;
  VEC(query_source *) members;
  bool is_planned;
} query_stratum;

struct query_source {
  query_source_kind kind;
  const char *name;
  query_columns columns;    // of its relation; those of a shared one that are needed
  query_relation *relation; // once it is there
  struct query_table *table;
  query_node *node;
  query_stratum *stratum;
  query_source *so_far, *latest; // of a derived one; each NULL until it is scanned
  bool is_set, is_planned;
  bool varies; // a shared one, from round to round of a recursion
  uint32_t scans;
  double rows;
};

typedef enum query_node_kind {
  QUERY_SCAN,   // `definitions` rename the source's columns; a shared one with none keeps its own
  QUERY_FILTER, // tests
  QUERY_MAP,    // adds definitions
  QUERY_GROUP,  // has only its definitions
  QUERY_SORT,   // by definitions, and keeps `limit` after `offset`
  QUERY_REPEAT, // each row as often as its one test says
  QUERY_UNION,  // of `rules`, whose columns become those of the definitions
  QUERY_INNER,  // this and the rest join `child` with `other`, where the tests hold
  QUERY_LEFT,
  QUERY_SEMI,
  QUERY_ANTI,
  QUERY_MARK, // keeps every row, and defines whether it has a match
} query_node_kind;

struct query_node {
  query_node_kind kind;
  const char *at;
  query_node *child, *other;
  query_exprs tests;
  query_definitions definitions;
  query_source *source;
  VEC(query_rule) rules;
  int64_t limit, offset; // the first is -1 for none

  // The planner's:
  double rows;
  query_columns outputs;     // that are needed above
  bool is_fused;             // with its child
  struct query_index *index; // of a join, if it can be kept from round to round
  uint32_t kernel;           // for EXPLAIN: the one that it has been fused into
};

// expression.c
query_column *query_new_column(query *q, const char *name, query_type type, bool is_nullable);
// A new column for the value.
query_column *query_column_for(query *q, const char *name, const query_expr *value);
const query_expr *query_use(query *q, query_column *column);
const query_expr *query_constant(query *q, query_type type, query_value value);
const query_expr *query_whole(query *q, query_type type, query_huge whole);
const query_expr *query_null(query *q, query_type type);
// Like `model`, with these operands; folded if it can be.
const query_expr *query_make(query *q, query_expr model, uint32_t count,
                             const query_expr *const *args);
#define QUERY_ARGS(...)                                                                            \
  sizeof((const query_expr *[]){__VA_ARGS__}) / sizeof(query_expr *), (const query_expr *[]) {     \
    __VA_ARGS__                                                                                    \
  }
#define QUERY_MAKE(q, place, its_op, its_type, ...)                                                \
  query_make(q, (query_expr){its_op, its_type, .at = place}, QUERY_ARGS(__VA_ARGS__))
#define QUERY_TEST(q, op, ...) QUERY_MAKE(q, NULL, op, QUERY_TYPE(BOOLEAN), __VA_ARGS__)
bool query_equal(const query_expr *one, const query_expr *other);
// With each definition's value in place of its column.
const query_expr *query_substitute(query *q, const query_expr *e, query_definitions definitions);
void query_add_column(query *q, query_columns *columns, query_column *column);
bool query_has_column(query_columns columns, const query_column *column);
void query_add_mentions(query *q, query_columns *columns, const query_expr *e);
// Adds the operands of a chain of `op`, or the expression itself.
void query_add_terms(query *q, query_exprs *terms, query_op op, const query_expr *e);
// The AND or the OR of them all.
const query_expr *query_combine(query *q, query_op op, query_exprs terms);
// fold.c: a simpler expression with the same value, or `e`.
const query_expr *query_fold(query *q, const query_expr *e);

// typing.c: these convert their operands as SQL does, and fail at `at` if they cannot.
query_type query_common_type(query *q, const char *at, const query_expr *const *values,
                             uint32_t count);
const query_expr *query_cast(query *q, const char *at, const query_expr *e, query_type type);
const query_expr *query_condition(query *q, const char *at, const query_expr *e);
// `sign` is one of + - * / // % ^ || = <> < <= > >=, or == for QUERY_SAME.
const query_expr *query_operate(query *q, const char *at, const char *sign, const query_expr *left,
                                const query_expr *right);
const query_expr *query_if(query *q, const char *at, const query_expr *test, const query_expr *yes,
                           const query_expr *no);
const query_expr *query_coalesce(query *q, const char *at, const query_expr *first,
                                 const query_expr *second);
// To that many decimals, with halves away from zero.
const query_expr *query_round(query *q, const char *at, const query_expr *e, int scale);
// calendar.c
const query_expr *query_add_interval(query *q, const char *at, const query_expr *time,
                                     const query_expr *span);
// `count` of the unit with that name, such as "month"; NULL if there is no such unit.
const query_expr *query_interval(query *q, const char *at, const query_expr *count,
                                 const char *name);
// In microseconds, with 30 days to a month.
const query_expr *query_span_length(query *q, const char *at, const query_expr *span);
const query_expr *query_date_function(query *q, const char *at, const char *name, query_exprs args);
// function.c
const query_expr *query_function(query *q, const char *at, const char *name, query_exprs args);
bool query_is_aggregate(const char *name);
// Adds what an aggregate needs to a QUERY_GROUP, and returns its value. `argument` is NULL for *.
const query_expr *query_aggregate_of(query *q, const char *at, query_node *group, const char *name,
                                     const query_expr *argument, bool is_distinct);

// node.c
query_node *query_node_of(query *q, query_node model);
query_node *query_filter(query *q, query_node *child, query_exprs tests);
query_node *query_join(query *q, query_node_kind kind, query_node *left, query_node *right,
                       const query_expr *test);
// The column with that value, after adding it to `*node` if need be.
query_column *query_define(query *q, query_node **node, const char *name, const query_expr *value);
// Replaces the columns by those of the result.
query_node *query_distinct(query *q, query_node *child, query_columns *columns);
query_source *query_new_source(query *q, query_source_kind kind, const char *name);
query_source *query_share(query *q, const char *name, query_node *node);
// `columns` becomes new ones for those of the source that it lists.
query_node *query_scan(query *q, query_source *source, query_columns *columns);
// The column of a scan of a table that has the field of that index, which gets loaded.
query_column *query_scan_field(query *q, query_node *scan, uint32_t index);
query_node *query_one_row(query *q);
// A table of constants, row by row, with the types of `columns`, which it replaces.
query_node *query_constants(query *q, query_exprs values, query_columns *columns);
bool query_provides(const query_node *node, const query_column *column);
bool query_covers(const query_node *node, const query_expr *e);
// Calls `visit` for the place of each expression of the operator itself.
void query_each_expression(query_node *node, void (*visit)(void *context, const query_expr **e),
                           void *context);
// A copy whose lists can be changed.
query_node *query_copy_node(query *q, const query_node *node);

// decorrelate.c: joins `*outer` with a subquery that may use its columns. `kind` is QUERY_SEMI,
// QUERY_ANTI or QUERY_MARK, whose column is returned; or QUERY_INNER or QUERY_LEFT, which keep
// both sides'.
query_column *query_apply(query *q, const char *at, query_node **outer, query_node_kind kind,
                          query_node *subquery);
// Whether the subquery uses columns of that operator.
bool query_depends_on(query *q, const query_node *outer, query_node *subquery);
// Whether the operator uses columns that nothing in it makes.
bool query_is_correlated(query *q, query_node *node);

// The plan to run for some columns of an operator. `gpu` is NULL for a CPU.
query_node *query_plan(query *q, const model_gpu *gpu, query_node *node, query_columns columns);
const char *query_describe(query *q, const query_expr *e);
