// Each word has three cells: its latest plain write, and two other accesses that are as far apart
// as any since. Whatever races with one of many readers then races with one of those two.
//
// Workers update cells without a lock. Two that reach a word within nanoseconds may miss each
// other, but a cell is written whole, so what is reported did happen.
#pragma once

#include "check/access.h"

// The fields of a cell. The stamp is at the top, so cells compare as their stamps do.
enum {
  CELL_THREAD = IR_MAX_BLOCK_THREADS - 1,
  CELL_WARP = CELL_THREAD & -IR_WARP_SIZE,
  CELL_BYTES_SHIFT = 10,
  CELL_BYTES = 15 << CELL_BYTES_SHIFT,
  CELL_SCOPE_SHIFT = 14,
  CELL_SCOPE = 3 << CELL_SCOPE_SHIFT,
  CELL_WRITES = 1 << 16,
  CELL_SITE_SHIFT = 17,
  CELL_UNKNOWN_SITE = (1 << 15) - 1,
  CELL_STAMP_SHIFT = 32,
};

static inline check_cell check_cell_at(uint32_t stamp) {
  return (check_cell)stamp << CELL_STAMP_SHIFT;
}

// Lower cells are in the past of every thread that can reach the memory.
static inline check_cell check_floor_of(const check_run *run) {
  const check_block *b = run->block;
  return check_cell_at(run->shadow->is_shared && !b->cta->peers ? b->synced
                                                                : b->work->task.horizon);
}

// Compares one access with a word's cells, reports, and records it. race_quick.c leaves to this
// whatever it cannot settle.
void check_race_in_word(const check_run *run, uint64_t word, check_cell own);
