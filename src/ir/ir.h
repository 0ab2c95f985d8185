// A kernel with the functions that it calls: the one form that every device runs.
//
// A program passes through three stages, in the same structures:
//   parsed   as written in PTX, and printable as PTX;
//   lowered  by ir_lower, ready to execute;
//   SSA      by ir_build_ssa, function by function, for analysis and compilation.
// Everything in a program lives in its arena, and one thread changes it at a time.
#pragma once

#include "base/map.h"
#include "base/vec.h"
#include "ir/form.h"
#include "ir/module.h"

typedef enum ir_variation {
  IR_VARIES_BY_BLOCK, // the same for a whole block
  IR_VARIES_BY_THREAD,
  IR_VARIES_WITH_TIME,
} ir_variation;

typedef enum ir_special {
#define IR_SPECIAL(id, ...) IR_SR_##id,
#include "ir/specials.def"
  IR_SPECIAL_COUNT
} ir_special;

typedef struct ir_special_info {
  const char *name;
  uint8_t bits;
  ir_variation variation;
} ir_special_info;

extern const ir_special_info ir_specials[IR_SPECIAL_COUNT];

typedef enum ir_operand_kind {
  IR_NONE,     // no guard; the result `_`
  IR_REG,      // register `id`; in an address, plus `value`
  IR_IMM,      // the bits `value`
  IR_SYMBOL,   // the address of the module's symbol `id` in its own space, plus `value`
  IR_VARIABLE, // the address of the function's variable `id` in its own space, plus `value`
  IR_SPECIAL,  // the ir_special `id`, which is below `value` if that is not 0
  IR_FRAME,    // the local address of this call's frame, plus `value`
  IR_PARAMS,   // the address of the kernel's parameters, plus `value`
} ir_operand_kind;

typedef struct ir_operand {
  uint8_t kind;    // ir_operand_kind
  bool is_address; // written in brackets
  uint32_t id;
  int64_t value;
} ir_operand;

typedef struct ir_block ir_block;
typedef struct ir_function ir_function;

typedef struct ir_place {
  uint32_t ptx_line; // 0 if the instruction was made up
  uint32_t source;   // 1 + index into the program's `sources`; 0 without line information
} ir_place;

// A position in the user's source, from `.loc`.
typedef struct ir_source {
  const char *file;
  uint32_t line, column;
  uint32_t inlined_at; // as ir_place.source
} ir_source;

// mov with several sources packs them, low part first, and with several results unpacks.
// A call's source 0 is what it calls, and the other sources and the results are its arguments and
// results. A phi has one source for each predecessor of its block, in their order.
typedef struct ir_instr {
  struct ir_instr *previous, *next;
  ir_block *block;
  ir_form form;
  ir_operand *dst, *src;
  ir_operand guard; // `@p`
  bool guard_negated;
  ir_place place;
} ir_instr;

typedef enum ir_ending {
  IR_JUMP,   // to succs[0]
  IR_BRANCH, // to succs[0] where the predicate `condition` is true, else to succs[1]
  IR_SWITCH, // to succs[condition]
  IR_RETURN, // from a function
  IR_EXIT,   // the thread ends; a kernel's `ret` is this too
} ir_ending;

typedef VEC(ir_block *) ir_blocks;
typedef VEC(ir_operand) ir_operands;

struct ir_block {
  uint32_t index; // in the function's `blocks`
  const char *label;
  ir_instr *first, *last;
  ir_ending ending;
  ir_operand condition;
  ir_place ending_place;
  ir_blocks succs;
  ir_blocks preds; // one for each edge; filled in by ir_find_preds, and kept true in SSA
};

typedef struct ir_register {
  uint8_t bits; // 1, 8, 16, 32 or 64; vector and 128-bit registers are parsed as several
  const char *name;
} ir_register;

struct ir_function {
  uint32_t symbol;
  ir_blocks blocks; // the entry is first and has no predecessor
  VEC(ir_register) registers;
  VEC(ir_variable) variables; // parameters, results, and what the body declares in memory
  // What the function receives and returns: variables or registers when parsed, registers later.
  ir_operands params, results;
  uint32_t frame_bytes;  // of local memory for one call of one thread; a multiple of 16
  bool is_address_taken; // a call through a pointer may reach it
  bool is_lowered, is_ssa;
};

// A shared or local array.
typedef struct ir_area {
  const char *name; // or NULL
  ir_space space;
  uint32_t start; // its shared address, or its offset in the frame
  uint32_t bytes; // 0 for dynamic shared memory
} ir_area;

typedef struct ir_site ir_site;

typedef struct ir_program {
  arena arena;
  const ir_module *module;
  VEC(ir_function *) functions; // the kernel first, then all that it can reach
  map by_symbol;                // the same functions
  VEC(ir_source) sources;
  // Set by ir_lower.
  uint32_t shared_bytes;   // of the static shared variables
  uint32_t dynamic_shared; // the shared address where dynamic shared memory starts
  uint32_t stack_bytes;    // the frames of the deepest chain of calls, where there is no recursion
  bool is_recursive;
  // Set by ir_lower_with_probes (probe.h). Until the probes are in, an IR_IMM or IR_FRAME that is
  // an area's address has 1 + its index as its `id`.
  unsigned probes;
  VEC(ir_area) areas;
  VEC(ir_site) sites;
} ir_program;

// Makes a parsed program executable. Afterwards:
// - Shared variables and functions' addresses are immediates, local variables are IR_FRAME, and the
//   kernel's parameters are IR_PARAMS. An IR_SYMBOL is a global or constant variable, or a callee.
// - Every call is direct. Arguments and results are 32-bit words in registers or immediates, each
//   parameter starting a new word, low word first. The callee's frame starts `frame_bytes` above
//   the caller's. A callee that no module defines is a built-in of the device.
// - ld.param reads only the kernel's parameters, and is an ordinary load from a generic address.
// - IR_SPECIAL is only ever the source of a mov, and there is no IR_SWITCH.
// - A generic access or cvta through a variable's name has been given its proper address.
// - Multiplications and additions that a GPU would fuse have become fma.
bool ir_lower(ir_program *program, diag *error);

// Checks the invariants of whichever stage the function is in.
bool ir_verify(const ir_program *program, const ir_function *function, diag *error);

// NULL where the symbol has no body in this program.
ir_function *ir_find_function(const ir_program *program, uint32_t symbol);
void ir_add_function(ir_program *program, ir_function *function);
void ir_program_free(ir_program *program);

// The body may remove `instr` or insert before it.
#define IR_EACH_INSTR(instr, b)                                                                    \
  for (ir_instr *instr = (b)->first, *instr##_next = NULL;                                         \
       instr && ((instr##_next = instr->next), true); instr = instr##_next)

static inline ir_operand ir_reg(uint32_t id) {
  return (ir_operand){.kind = IR_REG, .id = id};
}

static inline ir_operand ir_imm(int64_t value) {
  return (ir_operand){.kind = IR_IMM, .value = value};
}
