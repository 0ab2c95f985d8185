// A matrix fragment gathered from the registers of a warp into plain lines of packed elements.
//
// A register of all 32 lanes is a block of eight lines, four lanes to a line; in C and D, a pair of
// registers is. In the factors a line runs along k, so it is a row of A or a column of B.
#pragma once

#include <stddef.h>

#include "ir/fragment.h"
#include "ir/semantics/meanings.h"

enum { IR_LARGEST_TILE = 1024, IR_BLOCK_LINES = 8, IR_LANES_PER_LINE = 4 };

typedef struct ir_tile {
  ir_type element;
  unsigned element_bits;
  bool by_column;       // lines are columns
  size_t lines, length; // `length` is the elements in a line
  size_t line_bytes;
  unsigned registers; // of the fragment, which may hold the tile several times
  bool in_pairs;      // a lane's two registers are neighbours in a line
  size_t stripe;      // blocks go down this many lines before they go along them
  _Alignas(64) uint8_t bytes[IR_LARGEST_TILE];
} ir_tile;

// Sets everything but `bytes`.
void ir_tile_start(ir_tile *tile, const ir_form *form, ir_matrix matrix);
void ir_tile_gather(ir_tile *tile, const uint64_t *const *registers);
// The lines are `pitch` bytes apart from `first`, and need not be the tile's own.
void ir_tile_scatter(const ir_tile *tile, const uint8_t *first, size_t pitch,
                     uint64_t *const *registers);

// A matrix instruction needs the whole warp. Faults if a lane is missing.
static inline void ir_need_whole_warp(const ir_step *step) {
  if (step->active != IR_ALL_LANES) step->cta->grid->fault(step->cta, IR_FAULT_INSTRUCTION);
}
