// How values differ between the threads of a block, when these run as vectors of lanes: uniformity
// and affine addresses in one analysis. It needs closed loops (ir_build_ssa) and ir_specialise.
#pragma once

#include "ir/analysis/cfg.h"
#include "ir/analysis/frontier.h"
#include "ir/analysis/values.h"

// From the narrowest to the widest. Each speaks of the threads that compute the value together.
typedef enum ir_spread {
  IR_UNSEEN,
  IR_FIXED,          // the same in the whole block, whatever memory holds
  IR_BLOCK_UNIFORM,  // the same in the whole block, unless the program has a race
  IR_VECTOR_UNIFORM, // the same in the lanes of a vector
  IR_PATTERN,        // lane l has lane 0's value plus offsets[l]
  IR_VARYING,
} ir_spread;

typedef enum ir_certainty {
  IR_EXACT,
  // The pattern holds unless a 32-bit index wrapped between two lanes before it was widened. Such
  // lanes would be 4 GiB apart, so for the address of an access into a smaller allocation it holds.
  IR_AS_ADDRESS,
  IR_GUESSED, // likely, and worth a test at run time
} ir_certainty;

typedef struct ir_shape {
  uint8_t spread, certainty;
  uint8_t known_bits; // how many low bits of lane 0's value are known
  uint64_t known;
  const int64_t *offsets; // IR_PATTERN: one a lane, sign-extended; offsets[0] is 0
} ir_shape;

typedef struct ir_shapes {
  arena *arena;
  const ir_function *function;
  unsigned lanes;
  bool has_huge_memory; // an allocation is so large that IR_AS_ADDRESS would not hold
  ir_cfg cfg;
  ir_defs defs;
  ir_shape *of;          // by register
  uint32_t count;        // of `of`
  ir_frontiers by_lane;  // among the lanes of one vector
  ir_frontiers by_block; // as if the whole block were one vector
} ir_shapes;

// Orders the blocks too. The result lives in `scratch`.
ir_shapes *ir_find_shapes(arena *scratch, ir_program *program, ir_function *function,
                          unsigned lanes, bool has_huge_memory);

// An address's offset is left out. A register newer than the analysis is varying.
ir_shape ir_shape_of(const ir_shapes *shapes, ir_operand operand);

// The shape of an instruction's results from those of its sources; not for a phi.
ir_shape ir_shape_rule(const ir_shapes *shapes, const ir_instr *instr);
// What is true of a value that has one shape or the other in all lanes.
ir_shape ir_shape_meet(const ir_shapes *shapes, ir_shape a, ir_shape b);

static inline bool ir_is_uniform(ir_shape shape) {
  return shape.spread <= IR_VECTOR_UNIFORM;
}

// Whether lane 0's value says everything about the other lanes.
static inline bool ir_is_exact(ir_shape shape) {
  return shape.spread <= IR_PATTERN && shape.certainty == IR_EXACT;
}

// Likewise, when the value is used as an address.
static inline bool ir_has_base(ir_shape shape) {
  return shape.spread <= IR_PATTERN && shape.certainty != IR_GUESSED;
}

static inline int64_t ir_lane_offset(ir_shape shape, unsigned lane) {
  return shape.offsets ? shape.offsets[lane] : 0;
}

// Whether no lane of an exact value of `bits` bits is across a wrap from another, signed or
// unsigned.
bool ir_never_wraps(const ir_shapes *shapes, ir_shape shape, unsigned bits);

// Whether each lane is `stride` past the one before it.
bool ir_has_stride(const ir_shapes *shapes, ir_shape shape, int64_t stride);
