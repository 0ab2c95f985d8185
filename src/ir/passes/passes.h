// Transformations of a lowered program, for a compiler that runs a block's threads as vectors. Each
// keeps the program's meaning. They are listed in the order in which they can be run.
#pragma once

#include "ir/analysis/shape.h"

// How the threads of a block are dealt to vectors. A vector always has consecutive threads.
typedef struct ir_layout {
  uint32_t block[3];    // the threads that run
  uint32_t launched[3]; // %ntid, which is larger where the other threads would change nothing
  uint32_t lanes;
  // The threads form rows of this length, each starting a new vector. It is block[0], or the whole
  // block, or in between: the product of the first dimensions.
  uint32_t row;
} ir_layout;

static inline uint32_t ir_layout_threads(const ir_layout *layout) {
  return layout->block[0] * layout->block[1] * layout->block[2];
}

static inline uint32_t ir_layout_vectors_in_row(const ir_layout *layout) {
  return (uint32_t)divide_up(layout->row, layout->lanes);
}

static inline uint32_t ir_layout_vectors(const ir_layout *layout) {
  return ir_layout_vectors_in_row(layout) * (ir_layout_threads(layout) / layout->row);
}

// Runs the passes below, as far as ir_expand. `after`, unless it is NULL, is called after each.
typedef void ir_after_pass(const ir_program *program, const ir_function *function,
                           const char *pass);
void ir_normalise(ir_program *program, ir_after_pass *after);

// Before SSA:

// Replaces guards by selects or branches.
void ir_remove_guards(ir_program *program, ir_function *function);
// Makes the registers of ld, st and cvt exactly as wide as their types.
void ir_fit_widths(ir_program *program, ir_function *function);
// Inlines calls that are not recursive, as long as no function grows past `limit` instructions, and
// drops the functions that are no longer called.
void ir_inline(ir_program *program, uint32_t limit);
enum { IR_INLINE_LIMIT = 12000 };
// Gives each cycle one entry, by dispatching on a register. No code is duplicated.
void ir_make_reducible(ir_program *program, ir_function *function);
// Gives each loop one back edge and a block that only leads into it, and the function one return.
void ir_shape_loops(ir_program *program, ir_function *function);

// Converts to SSA with closed loops: a value leaves a loop only through a phi on the exit edge. On
// a function that is in SSA already, it closes the loops again.
void ir_build_ssa(ir_program *program, ir_function *function);

// In SSA:

// Folds constants, copies, branches and repeated computations, and removes dead code. Opens loops.
void ir_simplify(ir_program *program, ir_function *function);
void ir_remove_dead_code(ir_program *program, ir_function *function);
// Rewrites compound integer and predicate instructions as the plain ones that analyses understand.
void ir_expand(ir_program *program, ir_function *function);
// Fixes the block's dimensions. Afterwards the only special registers that vary by thread are
// %laneid, the lane in its vector, and %warpid, the vector in its block.
void ir_specialise(ir_program *program, ir_function *function, const ir_layout *layout);
// Replaces IR_FRAME by addresses, for threads with `stack_bytes` each, where `slots` vectors have
// frames at one time (1, or all of them). A callee gets its frame as an added last parameter.
void ir_place_frames(ir_program *program, const ir_layout *layout, uint32_t stack_bytes,
                     uint32_t slots);
// Undoes nvcc's unrolling of loops whose counts differ between threads. Returns whether there were
// any, which ir_simplify must then tidy away.
bool ir_reroll_loops(ir_program *program, ir_function *function, const ir_shapes *shapes);
// Rewrites a loop's `p += step`, with a step that all threads share, as `start + sum of steps`.
void ir_split_inductions(ir_program *program, ir_function *function, const ir_shapes *shapes);
// Joins nearby loads or stores of neighbouring bytes through one scattered address. The joined
// access may be unaligned.
void ir_merge_accesses(ir_program *program, ir_function *function, const ir_shapes *shapes);
// Rewrites scattered addresses, just before their accesses, as `uniform + widen(index) * scale`.
void ir_split_addresses(ir_program *program, ir_function *function, const ir_shapes *shapes);
