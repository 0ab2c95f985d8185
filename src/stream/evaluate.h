// Runs plan trees of ints and floats while compiling. A run in which everything is known executes
// `init` or builds the graph. A trial runs `work` on unknown items, to learn which of its checks
// cannot fail and which of its fields carry state.
#pragma once

#include "stream/stream.h"

typedef struct stream_cell {
  union {
    int32_t integer;
    float real;
  };
  bool is_unknown;
  bool is_carried; // may hold what an earlier firing left
  bool is_marked;  // while two branches are merged
} stream_cell;

// Every variable in the compiler's trees is one of these.
typedef struct stream_var {
  plan_var var;
  uint32_t count;
  uint64_t birth;     // later variables have greater ones, but 0 if it outlives its firing anyway
  stream_cell *cells; // made on first use
  bool is_tape;       // reads give unknown values, and writes are dropped
  bool is_cursor;     // counts pops or pushes
  bool carries;       // a trial has read one of its carried cells
  bool is_live;       // while dead code is looked for
  bool is_changed;    // by the firings of its filter
  plan_var *table;    // the last copy that was made of it, or NULL
  uint64_t copied_at, hashed_in; // by the clock of stream_compiler.lowered
  uint32_t number;               // in that hashing
} stream_var;

// `sizes` are literals.
plan_var *stream_new_var(stream_compiler *c, uint32_t line, const char *name, const plan_type *type,
                         const plan_exprs *sizes);
static inline stream_var *stream_var_of(const plan_var *var) {
  return (stream_var *)var;
}
stream_cell *stream_cells(stream_compiler *c, const plan_var *var);
const plan_expr *stream_literal(arena *a, const plan_type *type, stream_cell cell);

// The functions that trees call. Skeletons define the first few; the rest are C's.
typedef struct stream_function {
  plan_function function;
  double (*unary)(double), (*binary)(double, double);
} stream_function;
extern const stream_function stream_index, // (value, limit, site): the value, if it is below
    stream_expect,                         // (value, wanted, site)
    stream_divide, stream_modulo,          // (left, right, site)
    stream_truncate, stream_bits_of, stream_real_of,
    stream_print; // (stream_shown, bits)
// The function that StreamIt calls by that name, or NULL.
const stream_function *stream_math(const char *name);
// A call that is folded if it can be.
const plan_expr *stream_call(stream_compiler *c, const stream_function *function, uint32_t count,
                             const plan_expr *const *args);
#define STREAM_CALL(c, function, ...)                                                              \
  stream_call(c, function, sizeof((const plan_expr *[]){__VA_ARGS__}) / sizeof(plan_expr *),       \
              (const plan_expr *[]){__VA_ARGS__})
// A literal if the operands are literals, and no check fails on them; otherwise `e`.
const plan_expr *stream_fold(stream_compiler *c, const plan_expr *e);

typedef struct stream_change {
  stream_cell *cell, value;
} stream_change;
typedef VEC(stream_change) stream_changes;

typedef struct stream_run {
  stream_compiler *c;
  bool is_trial;
  uint32_t doubts;        // how many unknown tests the present statement depends on
  bool is_sweeping;       // going once through a loop of unknown turns
  stream_changes journal; // the old values of what has been written in doubt
  // Of a trial:
  map unsure;        // checks that may fail, sums that may overflow and loops of unknown turns
  uint64_t size;     // operations on unknown values and stores to arrays, with loops unrolled
  bool is_irregular; // some loop has unknown turns
} stream_run;

typedef enum stream_flow {
  STREAM_ON,
  STREAM_BREAKS,
  STREAM_CONTINUES,
  STREAM_MAY_JUMP
} stream_flow;

stream_cell stream_value(stream_run *r, const plan_expr *e);
stream_flow stream_execute(stream_run *r, plan_block block);
stream_flow stream_try(stream_run *r, plan_block block);
// `thing` is an expression or a statement.
bool stream_is_unsure(const stream_run *r, const void *thing);
void stream_note_unsure(stream_run *r, const void *thing);
// The cell that a reference means; NULL if a subscript is unknown.
stream_cell *stream_locate(stream_run *r, const plan_expr *ref);
