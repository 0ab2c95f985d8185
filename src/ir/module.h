// The names that a linked module defines, without the functions' bodies. It never changes once
// made, so any thread may read it.
#pragma once

#include <stddef.h>

#include "base/diag.h"
#include "base/vec.h"

typedef enum ir_space {
  IR_SPACE_GLOBAL,
  IR_SPACE_CONST,
  IR_SPACE_SHARED,
  IR_SPACE_LOCAL,
  IR_SPACE_PARAM,
} ir_space;

// Part of an initial value that is the address of another symbol.
typedef struct ir_relocation {
  uint64_t offset; // in the variable
  uint32_t symbol;
  int64_t addend;
  uint8_t first_byte, byte_count; // which bytes of the address: `0xFF00(x)` is byte 1 alone
  bool is_generic;                // written `generic(x)`
} ir_relocation;

typedef struct ir_variable {
  const char *name;
  ir_space space;
  uint64_t size; // 0 for `extern .shared name[]`
  uint32_t alignment;
  uint8_t element_bytes; // of the declared type
  bool is_array, is_managed;
  const uint8_t *initial; // `initial_size` bytes, and the rest is zero
  uint64_t initial_size;
  VEC(ir_relocation) relocations;
} ir_variable;

typedef struct ir_parameter {
  uint32_t offset, size;
} ir_parameter;

// What a launch needs to know about a kernel. A directive that is absent is 0.
typedef struct ir_kernel {
  VEC(ir_parameter) params;
  uint32_t param_bytes;
  uint32_t max_threads;         // the product of .maxntid
  uint32_t required_block[3];   // .reqntid
  uint32_t required_cluster[3]; // .reqnctapercluster
  uint32_t max_cluster_rank, max_registers, min_blocks_per_sm;
  bool explicit_cluster;
  bool blocks_are_clusters; // the grid of a launch counts clusters
} ir_kernel;

typedef enum ir_symbol_kind { IR_IS_VARIABLE, IR_IS_FUNCTION, IR_IS_KERNEL } ir_symbol_kind;

typedef struct ir_symbol {
  const char *name;
  ir_symbol_kind kind;
  bool is_defined;  // false for an extern that no linked unit defines
  uint32_t unit;    // which of the linked texts it is from
  const char *file; // that text's name, for messages
  uint32_t line;
  // For IR_IS_VARIABLE. Global and constant variables declared in a body are symbols too.
  ir_variable variable;
  ir_kernel kernel; // for IR_IS_KERNEL
} ir_symbol;

typedef struct ir_module {
  VEC(ir_symbol) symbols;
  unsigned target;  // 90 for sm_90 and sm_90a
  uint64_t hash[2]; // of all the text, for cache keys
} ir_module;

// The value of a pointer to a device function. It is not mapped, so reading through it faults.
// A kernel's address is the device's choice, and is read from ir_grid.symbols like a variable's.
static inline uint64_t ir_function_address(uint32_t symbol) {
  return 0x100 + 16 * (uint64_t)symbol;
}
