// Shared by control.c, which emits blocks, and function.c, which puts them in loops over vectors.
#pragma once

#include "device/cpu/compiler/emit.h"

typedef VEC(value) control_variables;

typedef struct control_block {
  LLVMBasicBlockRef check, body;
  value waiting; // a variable: the lanes that are to run this block
  value turns;   // a variable for cpu_poll, in the header of a loop that may wait
  control_variables cleared, forgotten; // what starts anew here, as 0 or as anything
  // A head:
  LLVMBasicBlockRef start; // before the loop over the vectors
  value pending;           // a variable: whether any thread waits here
  uint32_t mask_offset;    // 1 + the place of each vector's waiting lanes; 0 if it is always all
} control_block;

typedef struct control {
  emitter e; // first
  control_block *blocks;
  uint32_t first_partial;       // from this block on, some lanes of a vector may have exited
  LLVMBasicBlockRef ending;     // of the last region
  LLVMBasicBlockRef region_end; // for the vector at hand
  value votes[2];               // variables: how many threads said no and yes to a bar.red
} control;

void control_emit_block(control *c, const ir_block *block);
// The two halves of a head that control_emit_block is not used for, as its work is the same for all
// vectors: its instructions, and one of its edges.
void control_emit_instrs(control *c, const ir_block *block);
void control_emit_edge(control *c, const ir_block *head, ir_block *to);
void control_wait_at_head(control *c, const ir_block *head, value mask, bool is_certain);
// A barrier that ends a region.
void control_arrive(control *c, const ir_instr *barrier);
