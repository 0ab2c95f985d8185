// A stage over the rows of a table. An item may read any element of its buffers; it writes at its
// own row, appends, enters a key in a table or votes, through the functions of skeletons/A_rows.
#pragma once

#include "plan/plan.h"

// What a stage tells the host: the places in the array `status`, which starts as zeros.
enum { PLAN_APPENDED, PLAN_TABLE_IS_FULL, PLAN_FAILED_CHECK, PLAN_KEY_REPEATS, PLAN_STATUS_WORDS };

typedef struct plan_rows {
  const char *name, *comment;
  plan_vars parameters;
  plan_var *row;
  plan_block item;
  uint32_t threads;

  // Votes that a block gathers in `copies` copies of `totals`, which the item calls `bins`.
  plan_var *totals;  // NULL if there are none
  const char *kinds; // of each bin's cells: a for a sum, m for a maximum, r for a sum of doubles
  uint32_t cells, copies;
} plan_rows;

// How many copies of that many cells a block should have; 0 to vote straight into memory.
uint32_t plan_tally_copies(const model_gpu *gpu, uint64_t cells);
// The threads of a block, and the rows that it takes. `gpu` is NULL for a CPU.
uint32_t plan_row_threads(const model_gpu *gpu);
uint32_t plan_row_tile(const plan_rows *stage, const model_gpu *gpu, uint64_t rows);
// The kernel `merge` of skeletons/A_rows, which sorts and keeps the first few.
const char *plan_merge_code(arena *a);
