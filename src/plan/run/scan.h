// Runs a stage over the rows of a table. Columns that are not yet on the device go there in
// segments, each while the kernel works on the one before. Those that have no room to stay pass
// through two buffers.
#pragma once

#include "plan/rows.h"
#include "plan/run/executor.h"

enum { PLAN_SEGMENT_MARKS = 32 };

typedef struct plan_scanner {
  plan_executor *executor;
  plan_lane copies;
  plan_mark marks[PLAN_SEGMENT_MARKS];
  plan_address status; // for the stage's buffer of that name
  int64_t *told;       // the host's copy of that
} plan_scanner;

typedef struct plan_operand {
  uint64_t value; // a number or an address, unless there is a column
  // A column that only the host has:
  const void *column;
  uint64_t count;
  uint32_t width;
  bool may_be_cut;    // a row reads only its own element
  plan_area **holder; // gets the device's copy, if that stays
} plan_operand;

typedef struct plan_scan {
  const plan_rows *stage;
  CUfunction kernel;
  VEC(plan_operand) arguments;
  uint64_t rows;
  uint64_t segments; // that it took; 0 if nothing was cut
} plan_scan;

// It can be closed even if it failed to open.
bool plan_scanner_open(plan_scanner *s, plan_executor *x, diag *error);
void plan_scanner_close(plan_scanner *s);
// Waits for the end, after which `told` has the stage's status.
bool plan_run_scan(plan_scanner *s, arena *a, plan_scan *scan, diag *error);
