// Source code that plan/run compiles and starts: kernels for a device, or functions for the host.
#pragma once

#include "base/map.h"
#include "plan/emit/print.h"
#include "plan/rows.h"
#include "plan/window.h"

// What the skeletons' checks record. A site of 0 means that none has failed.
typedef struct plan_fault {
  int32_t site, value, limit;
} plan_fault;

// A zeroed one, with an arena, is for the host.
typedef struct plan_unit {
  arena *arena;
  bool is_cuda;
  plan_text text;
  map names;
  map kernels; // their names, by their text without it
} plan_unit;

// A name that nothing else in the unit has.
const char *plan_unit_name(plan_unit *u, const char *wish);
// Defines the function, whose name must come from plan_unit_name. In CUDA, the buffers that it
// only reads may be anything with [] and +.
void plan_unit_function(plan_unit *u, const plan_function *function);
// Declares an array that lasts, with the values that `var` lists, and zeros after them. Its name
// must come from plan_unit_name.
void plan_unit_static(plan_unit *u, const plan_var *var);
// Defines `void name(void *const *ports, long count)`. `count` is a variable for the second.
void plan_unit_entry(plan_unit *u, const char *name, const char *comment, plan_vars ports,
                     plan_var *count, plan_block body);
// Defines a kernel whose parameters are the ports, and then the number of items as an int.
// Returns its name, which is an earlier kernel's if that has the same code.
const char *plan_unit_kernel(plan_unit *u, const plan_windowed *stage);
// Defines a kernel whose parameters are the stage's, and then three ints: the first row, the end of
// the rows, and how many of them a block takes.
void plan_unit_rows(plan_unit *u, const plan_rows *stage);
const char *plan_unit_code(plan_unit *u);

// The array from that element on, as an argument.
const plan_expr *plan_array_from(arena *a, plan_var *array, const plan_expr *offset);
plan_stmt *plan_do(arena *a, const plan_function *function, plan_exprs arguments);
