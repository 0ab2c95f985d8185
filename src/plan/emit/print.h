// Trees as C or CUDA source, with the user's names.
#pragma once

#include "plan/plan.h"
#include "plan/text.h"

typedef struct plan_binding {
  const plan_var *var; // NULL for a name that is only taken
  const char *name;
  bool is_value;    // a cell that is a variable here, not a pointer to one
  const char *bins; // what takes the votes for a buffer, on a GPU
} plan_binding;

typedef struct plan_printer {
  arena *arena;
  bool is_cuda;
  // The names in scope. Putting `count` back to what it was closes a scope.
  VEC(plan_binding) scope;
  // Prints a PLAN_STAGE; without it, a stage is its plain loops.
  const char *(*print_stage)(struct plan_printer *p, const plan_stmt *stage);
} plan_printer;

// Brings a name into scope: the wish, or something like it that is free.
const char *plan_bind(plan_printer *p, const plan_var *var, const char *wish);
plan_binding *plan_binding_of(plan_printer *p, const plan_var *var);
const char *plan_name(plan_printer *p, const plan_var *var);
const char *plan_type_name(const plan_printer *p, const plan_type *type);
// "double (*A)[10]" and the like, of which `name` may be empty.
const char *plan_declarator(plan_printer *p, const plan_var *var, const char *name, bool is_const);
// What passes the variable to a function.
const char *plan_argument(plan_printer *p, const plan_var *var);

const char *plan_print(plan_printer *p, const plan_expr *e);
// In brackets unless it can stand beside a `+`.
const char *plan_print_term(plan_printer *p, const plan_expr *e);
// In brackets unless it can stand after a `/`.
const char *plan_print_factor(plan_printer *p, const plan_expr *e);
// Without a conversion that assigning it would do anyway.
const char *plan_print_value(plan_printer *p, const plan_expr *e);
// Whole lines. Locals and tables that are not yet in scope are declared as late as can be.
const char *plan_print_block(plan_printer *p, plan_block block);
// For messages.
const char *plan_describe(arena *a, const plan_expr *e);
