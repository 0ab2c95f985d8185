// From clang's syntax to plan trees. Effects become statements in `block`, in their order.
#pragma once

#include <setjmp.h>

#include "loops/region.h"
#include "loops/usage.h"

// An object, or a pointer to it.
typedef struct lower_place {
  const plan_expr *value; // a scalar or a record; or the record of `field`

  plan_var *array; // with the subscripts that are known so far; a pointer moves along the last
  const plan_field *field;
  const plan_expr *subscripts[PLAN_MOST_RANK];
  uint32_t count;

  // Something from outside that has not yet been given a variable. If `is_target`, it is what the
  // path points to.
  loops_outer outer;
  CXType type;
  bool is_target;
} lower_place;

typedef struct lower_binding {
  CXCursor variable;
  lower_place place;
  bool is_pointer; // the place is what the variable points to
} lower_binding;

typedef struct lowerer {
  loops_region *region;
  arena *arena;
  jmp_buf *escape;
  plan_block *block;
  VEC(lower_binding) scope;
  loops_cursors moved;     // pointers from outside that the region assigns
  loops_cursors calls;     // the functions that are being lowered
  const plan_expr *result; // of the innermost, if it is being inlined
  bool is_in_function;     // one that stays a function, and so cannot reach outside
  uint32_t line, depth, loops, steps;
} lowerer;

__attribute__((noreturn, format(printf, 3, 4))) void lower_refuse(lowerer *l, CXCursor cursor,
                                                                  const char *format, ...);
// Counts a step into the syntax, and refuses past the limits. The caller takes one off `depth`.
void lower_enter(lowerer *l, CXCursor cursor);
void lower_add(lowerer *l, plan_stmt *stmt);
// A new local with this value.
const plan_expr *lower_keep(lowerer *l, const char *name, const plan_expr *value);

// NULL for a pointer, an array, and what is not supported.
const plan_type *lower_type_or_null(lowerer *l, CXType type);
const plan_type *lower_type(lowerer *l, CXCursor cursor);
// Gives the variable its element type and its sizes from `rank` on. `path` names an array of that
// type, for the sizes that are not constant.
void lower_shape(lowerer *l, CXCursor cursor, CXType type, plan_var *var, const char *path);
bool lower_is_pointer(CXType type);
// Calls `each` for every scalar of the object, with its initial value or a null cursor for zero.
typedef void lower_filler(lowerer *l, const plan_expr *target, CXCursor value);
void lower_initialise(lowerer *l, lower_place place, CXCursor value, lower_filler *each);
void lower_store_initial(lowerer *l, const plan_expr *target, CXCursor value);

lower_place lower_field(arena *a, const plan_expr *record, const plan_field *field);
lower_place lower_object(lowerer *l, CXCursor lvalue);
lower_place lower_variable(lowerer *l, CXCursor use, CXCursor variable);
// The table that a small constant array is, or NULL.
plan_var *lower_table(lowerer *l, CXCursor variable);
lower_place lower_pointer(lowerer *l, CXCursor expression);
const plan_expr *lower_load(lowerer *l, CXCursor cursor, lower_place place);
loops_outer *lower_outer(lowerer *l, CXCursor cursor, loops_outer outer, const plan_type *type);
// Makes the variable stand for the pointer's present value, to the end of the scope.
void lower_bind_pointer(lowerer *l, CXCursor variable, lower_place target);
void lower_assign_pointer(lowerer *l, CXCursor target, CXCursor value);

const plan_expr *lower_value(lowerer *l, CXCursor expression);
void lower_effect(lowerer *l, CXCursor expression);
// NULL if the function returns nothing.
const plan_expr *lower_call(lowerer *l, CXCursor call);

plan_block lower_block(lowerer *l, CXCursor statement);
void lower_loop(lowerer *l, CXCursor loop);
void lower_statement(lowerer *l, CXCursor statement);
// Turns the jumps of a kind, which go to the end of the block, into branches. False if some are
// inside loops.
bool lower_without_jumps(arena *a, plan_block *block, plan_kind kind);
