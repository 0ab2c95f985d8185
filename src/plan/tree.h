// Typed trees of expressions and statements, in which stages have their bodies. Arithmetic is C's,
// with every conversion spelled out. Expressions have no effects and never change, so trees share
// them. Everything lives in the arena that made it.
#pragma once

#include <stdbool.h>

#include "base/vec.h"

enum { PLAN_MOST_RANK = 6 };

typedef struct plan_type plan_type;
typedef struct plan_expr plan_expr;
typedef struct plan_stmt plan_stmt;
typedef struct plan_stage plan_stage;
typedef VEC(const plan_expr *) plan_exprs;
typedef VEC(plan_stmt *) plan_block;

typedef enum plan_class {
  PLAN_BOOL,
  PLAN_SIGNED,
  PLAN_UNSIGNED,
  PLAN_FLOAT,
  PLAN_RECORD
} plan_class;

typedef struct plan_field {
  const char *name;
  const plan_type *type;
  uint32_t count; // of an array's elements; 0 for one value
} plan_field;

// Types are compared by address.
struct plan_type {
  plan_class class;
  uint32_t bytes;
  const char *name; // as C spells it
  VEC(plan_field) fields;
};

extern const plan_type plan_bool, plan_char, plan_schar, plan_uchar, plan_short, plan_ushort,
    plan_int, plan_uint, plan_long, plan_ulong, plan_llong, plan_ullong, plan_huge, plan_float,
    plan_double;

typedef enum plan_role {
  PLAN_PARAMETER, // a value that is the same throughout
  PLAN_ITERATOR,  // the counter of a PLAN_FOR
  PLAN_LOCAL,     // belongs to one item of a stage, or to one call
  PLAN_TABLE,     // an array of constants
  PLAN_BUFFER,    // memory that stages share; of rank 0, a cell
  PLAN_VERBATIM,  // declared by a skeleton, under exactly its name
} plan_role;

typedef struct plan_var {
  const char *name; // a wish: the printer keeps names apart
  const plan_type *type;
  plan_role role;
  uint32_t rank;
  const plan_expr *sizes[PLAN_MOST_RANK]; // the first may be NULL
  plan_exprs values;                      // of a table, row by row
  double typical;                         // a likely value, for the cost model

  // Of a buffer:
  const plan_expr *first, *last; // bound what is touched, counted in elements; NULL if unknown
  const plan_expr *is_filled;    // true if all of that is written before it is read; or NULL
  bool is_written;
  bool is_apart; // from every other buffer that is
  bool has_rows; // its first subscript selects a pointer
} plan_var;
typedef VEC(plan_var *) plan_vars;

// Touches nothing but its own locals, tables and the buffers that it is passed. One with no type
// has no result. One with no body and a name that starts with "margay_" comes from a skeleton.
typedef struct plan_function {
  const char *name;
  const plan_type *type;
  plan_vars parameters;
  plan_block body;
  bool is_library;     // one of C's, with no body here
  bool is_exact;       // a library's function that gives the same bits on every processor
  const char *comment; // for a unit to print
  bool is_long;        // a call costs little beside it
} plan_function;

typedef enum plan_op {
#define OP(name, ...) PLAN_##name,
#include "plan/ops.def"
} plan_op;

struct plan_expr {
  plan_op op;
  const plan_type *type;
  union {
    int64_t integer;
    double real;
    plan_var *var;
    const plan_field *field;
    const plan_function *function;
  };
  uint32_t count;
  const plan_expr *args[];
};

typedef enum plan_kind {
  PLAN_ASSIGN, // target = value
  PLAN_IF,     // if (value) body else other
  PLAN_FOR,    // body for each var from lower up to, but not, upper; the body changes neither
  PLAN_WHILE,  // for (; value; other) body
  PLAN_BREAK,  // only in a PLAN_WHILE, like the next
  PLAN_CONTINUE,
  PLAN_RETURN, // value, in a function
  PLAN_DO,     // value, which is a call that has effects; only in a unit
  PLAN_STAGE,  // body, which is the stage's axes as a nest of PLAN_FOR
} plan_kind;

struct plan_stmt {
  plan_kind kind;
  uint32_t line;
  const plan_expr *target, *value, *lower, *upper;
  plan_var *var;
  plan_block body, other;
  plan_stage *stage;
  bool descends;      // a PLAN_FOR that starts at upper - 1
  const char *pragma; // what to print before a loop
};

bool plan_is_integer(const plan_type *type);
// The type in which C computes with operands of these types.
const plan_type *plan_common_type(const plan_type *left, const plan_type *right);

plan_var *plan_new_var(arena *a, const char *name, const plan_type *type, plan_role role);
const plan_expr *plan_integer(arena *a, const plan_type *type, int64_t value);
// An int if it fits, or else a long.
const plan_expr *plan_number(arena *a, int64_t value);
const plan_expr *plan_real(arena *a, const plan_type *type, double value);
// `subscripts` has as many as the variable's rank.
const plan_expr *plan_element(arena *a, plan_var *var, const plan_expr *const *subscripts);
const plan_expr *plan_ref(arena *a, plan_var *var);
const plan_expr *plan_cast(arena *a, const plan_type *type, const plan_expr *value);
// These convert their operands as C does.
const plan_expr *plan_unary(arena *a, plan_op op, const plan_expr *value);
const plan_expr *plan_binary(arena *a, plan_op op, const plan_expr *left, const plan_expr *right);
const plan_expr *plan_select(arena *a, const plan_expr *test, const plan_expr *yes,
                             const plan_expr *no);
// Like `model`, with other operands.
const plan_expr *plan_rebuild(arena *a, const plan_expr *model, uint32_t count,
                              const plan_expr *const *args);
// Joins two tests, of which either may be NULL for true.
const plan_expr *plan_both(arena *a, const plan_expr *left, const plan_expr *right);
// The test that is true where this one is not.
const plan_expr *plan_negation(arena *a, const plan_expr *test);

bool plan_equal(const plan_expr *left, const plan_expr *right);
bool plan_is_number(const plan_expr *e, int64_t value);
// The variable's element that a target is, or is a field of.
const plan_expr *plan_root(const plan_expr *target);

plan_stmt *plan_new_stmt(arena *a, plan_stmt stmt);
plan_stmt *plan_assign(arena *a, const plan_expr *target, const plan_expr *value);
plan_stmt *plan_if(arena *a, const plan_expr *test, plan_block body);
plan_stmt *plan_for(arena *a, plan_var *var, const plan_expr *lower, const plan_expr *upper,
                    plan_block body);
plan_block plan_just(arena *a, plan_stmt *stmt);
// A view of some statements of a block, which must not be grown.
plan_block plan_part(plan_block block, uint32_t from, uint32_t to);
void plan_append(arena *a, plan_block *block, plan_block more);
bool plan_has_var(const plan_vars *vars, const plan_var *var);
void plan_add_var(arena *a, plan_vars *vars, plan_var *var);
