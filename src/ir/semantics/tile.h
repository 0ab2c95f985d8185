// A matrix fragment gathered from the registers of a warp into plain lines of packed elements.
//
// One register of all 32 lanes is a block of eight lines, four lanes to a line. In the factors a
// line runs along k, so it is a row of A or a column of B.
#pragma once

#include "ir/fragment.h"
#include "ir/semantics/meanings.h"

enum { IR_LARGEST_TILE = 2048 }; // bytes

typedef struct ir_tile {
  ir_type element;
  unsigned element_bits;
  bool by_column;         // lines are columns
  unsigned lines, length; // `length` is the elements in a line
  unsigned line_bytes;
  unsigned registers; // of the fragment
  unsigned run;       // consecutive registers that hold neighbours in a line
  unsigned stripe;    // blocks go down this many lines before they go along them
  _Alignas(64) uint8_t bytes[IR_LARGEST_TILE];
} ir_tile;

// Sets everything but `bytes`.
void ir_tile_start(ir_tile *tile, const ir_form *form, ir_matrix matrix);
void ir_tile_gather(ir_tile *tile, const uint64_t *const *registers);
void ir_tile_scatter(const ir_tile *tile, uint64_t *const *registers);
// Turns lines into columns, after which the tile no longer fits its registers until turned back.
void ir_tile_transpose(ir_tile *tile);

// A matrix instruction needs the whole warp. Faults if a lane is missing.
void ir_need_whole_warp(const ir_step *step);
