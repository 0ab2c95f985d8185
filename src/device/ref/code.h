// A lowered program as the interpreter runs it: one array of simple operations, whose operands are
// all arrays with a word for each lane.
//
// Lanes that are ready run in order of their position, earliest first, so the order of the array is
// what reconverges them. A guard becomes a branch around its instruction, and every place where
// lanes can meet is reached by an explicit jump.
#pragma once

#include "ir/execute.h"

typedef uint64_t ref_lanes[IR_WARP_SIZE];

// A register of the running function, or REF_CONSTANT plus an index into the program's constants.
typedef uint32_t ref_operand;

enum {
  REF_CONSTANT = 1 << 30,
  REF_MAX_OPERANDS = 64, // of anything but a call of a function with a body

  // Every function's first registers.
  REF_RETURN_POSITION = 0,
  REF_FRAME_ADDRESS,
  REF_FIRST_REGISTER,
};

typedef enum ref_kind {
  REF_MEANING,        // an instruction or a built-in function
  REF_OFFSET,         // result = (source & mask) + value
  REF_SYMBOL,         // result = the address of symbol `id` + value
  REF_PARAMS,         // result = the address of the kernel's parameters + value
  REF_SPECIAL,        // result = the special register `id`
  REF_BARRIER_RESULT, // of the barrier just passed
  // The rest may stop or divide the running lanes.
  REF_WARP_SYNC,
  REF_BARRIER,
  REF_JUMP,   // to targets[0]
  REF_BRANCH, // to targets[0] where the source is true, and to targets[1] elsewhere
  REF_REPEAT, // to targets[0], the header of a loop that may be a wait
  REF_CALL,
  REF_RETURN, // its sources are the function's results
  REF_EXIT,
} ref_kind;

typedef struct ref_function {
  uint32_t entry;
  uint32_t register_count;
  uint32_t zeroed_end; // registers from here on are always written before they are read
  uint32_t frame_bytes;
  const ref_operand *params;
  uint32_t param_count;
} ref_function;

typedef struct ref_op {
  ref_kind kind;
  bool is_work; // it shows that a thread is doing more than polling
  uint16_t dst_count, src_count;
  ref_operand *operands; // results, then sources
  union {
    struct {
      const ir_form *form;
      ir_meaning *meaning;
    };
    struct {
      uint64_t value;
      union {
        uint64_t mask;
        uint32_t id;
      };
    };
    struct {
      const ref_function *caller, *callee;
    };
    uint32_t targets[2];
  };
} ref_op;

typedef struct ref_program {
  arena arena;
  VEC(ref_op) ops;
  ref_lanes *constants;
  ref_function *functions; // the kernel first
  uint32_t function_count;
} ref_program;

// Fills in a zeroed `out`, which points into `program`. The caller frees its arena, after a failure
// too.
bool ref_decode(ref_program *out, const ir_program *program, diag *error);
