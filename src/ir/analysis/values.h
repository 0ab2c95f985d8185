// Questions about the operands and instructions of a function in SSA.
#pragma once

#include "base/bits.h"
#include "ir/ir.h"

// The instruction that defines each register, as of when it was made.
typedef struct ir_defs {
  ir_instr **of; // NULL for a parameter
  uint32_t count;
} ir_defs;

ir_defs ir_find_defs(arena *scratch, const ir_function *function);
// How often each register is read.
uint32_t *ir_count_uses(arena *scratch, const ir_function *function);

// NULL for anything but a register that `defs` knows.
static inline ir_instr *ir_def_of(const ir_defs *defs, ir_operand operand) {
  return operand.kind == IR_REG && operand.id < defs->count ? defs->of[operand.id] : NULL;
}

static inline bool ir_same_operand(ir_operand a, ir_operand b) {
  return a.kind == b.kind && a.id == b.id && a.value == b.value;
}

static inline unsigned ir_register_bits(const ir_function *function, ir_operand operand) {
  return function->registers.items[operand.id].bits;
}

static inline unsigned ir_type_bits(unsigned type) {
  return ir_types[type].bits;
}

static inline bool ir_type_is_signed(unsigned type) {
  return ir_types[type].kind == IR_KIND_SIGNED;
}

// An unpacked integer or bit type of 8 to 64 bits.
static inline bool ir_type_is_integer(unsigned type) {
  const ir_type_info *info = &ir_types[type];
  return type != IR_NO_TYPE && info->kind != IR_KIND_FLOAT && info->parts == 1 &&
         is_power_of_two(info->bits) && info->bits >= 8 && info->bits <= 64;
}

// How many bits of a source the instruction reads.
unsigned ir_source_bits(const ir_instr *instr, unsigned index);

// Whether every modifier of the form is among `words`, which ends with IR_NO_WORD.
bool ir_has_only(const ir_form *form, const ir_word *words);
#define IR_HAS_ONLY(form, ...) ir_has_only(form, (const ir_word[]){__VA_ARGS__, IR_NO_WORD})

// Whether this is the plain, wrapping, one-result integer form of `op`: mul.lo, but not mul.hi or
// add.sat; cvt between integers without .sat. The logic operations also count on predicates.
bool ir_is_plain(const ir_instr *instr, ir_op op);
// The definition of `operand` if it is the plain form of `op`, or NULL.
ir_instr *ir_match(const ir_defs *defs, ir_operand operand, ir_op op);

// The spaces that differ for a compiler on the host.
typedef enum ir_reach {
  IR_REACH_GLOBAL, // a host address that is not in shared or local memory
  IR_REACH_GENERIC,
  IR_REACH_CONSTANT, // .const and .param, which cannot change while a kernel runs
  IR_REACH_SHARED,
  IR_REACH_LOCAL,
  IR_REACH_CLUSTER,
} ir_reach;

ir_reach ir_reach_of(const ir_form *form);

static inline bool ir_reach_is_private(ir_reach reach) {
  return reach == IR_REACH_SHARED || reach == IR_REACH_LOCAL;
}

// An ld or st that only moves elements of 8 to 64 bits, outside the cluster's memory. Source 0 is
// the address.
bool ir_is_simple_access(const ir_instr *instr);
// How many elements a simple access moves.
unsigned ir_element_count(const ir_instr *access);
// Whether an access is volatile or ordered, so that other threads may be watching or writing.
bool ir_is_ordered(const ir_form *form);
// Whether it may be dropped when its results are not used.
bool ir_is_removable(const ir_instr *instr);
// Whether its results depend on its sources alone.
bool ir_is_pure(const ir_instr *instr);

// Visits every instruction of a function. The body may remove it or insert before it.
#define IR_EACH_IN_FUNCTION(instr, function)                                                       \
  for (uint32_t instr##_block = 0; instr##_block < (function)->blocks.count; instr##_block++)      \
    IR_EACH_INSTR (instr, (function)->blocks.items[instr##_block])

#define IR_EACH_PHI(phi, b)                                                                        \
  for (ir_instr *phi = (b)->first; (phi) && (phi)->form.op == IR_OP_PHI; (phi) = (phi)->next)
