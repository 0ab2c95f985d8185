// The parser of one function's body, shared by the files that hold its rules.
#pragma once

#include "ir/build.h"
#include "ptx/constant.h"
#include "ptx/linked.h"

typedef struct ptx_scope ptx_scope;
typedef VEC(ptx_token) ptx_tokens;

typedef enum ptx_binding_kind {
  PTX_BOUND_DATA, // a register or variable of the function
  PTX_BOUND_SYMBOL,
  PTX_BOUND_LABEL,
  PTX_BOUND_PROTOTYPE, // .callprototype, or .calltargets
  PTX_BOUND_TARGETS,   // .branchtargets
} ptx_binding_kind;

// What a name means in a scope.
typedef struct ptx_binding {
  ptx_binding_kind kind;
  const ptx_declaration *declaration; // PTX_BOUND_DATA
  uint32_t id;                        // 1 + the symbol, or the first register or variable once used
  ir_block *block;
  ptx_signature signature;
  ptx_tokens targets;
} ptx_binding;

// A successor that waits for its label, which may come later.
typedef struct ptx_jump {
  ir_block *from;
  uint32_t successor;
  ptx_token label;
  const ptx_scope *scope;
} ptx_jump;

// Finds the entries of a program's `sources` again.
typedef struct ptx_source_index {
  map exact;
  map latest; // by file, line and column alone, which is how `inlined_at` refers to one
} ptx_source_index;

typedef struct ptx_body {
  ptx_lexer lexer; // its arena lasts only as long as the parse
  const ptx_module *module;
  const ptx_unit *unit;
  ir_builder builder;
  ptx_source_index *sources;
  bool skips_unsupported; // passes over instructions that PTX has and Margay lacks

  ptx_scope *scope;
  VEC(ptx_jump) jumps;
  ir_operand carry;

  // The instruction being read.
  ir_operand guard;
  bool guard_negated;
  ir_operands leaves;
  VEC(ptx_constant_kind) leaf_kinds; // how each immediate among `leaves` was written
} ptx_body;

// Parses a defined function or kernel, without adding it to the program's list.
ir_function *ptx_parse_function(ir_program *program, uint32_t symbol, ptx_source_index *sources,
                                bool skips_unsupported, diag *error);

// scope.c
void ptx_open_scope(ptx_body *body);
void ptx_close_scope(ptx_body *body);
// Fails if the innermost scope already has the name.
ptx_binding *ptx_bind(ptx_body *body, ptx_token name, ptx_binding binding);
ptx_binding *ptx_bind_data(ptx_body *body, const ptx_declaration *declaration);
// NULL for a name that no scope of the function has.
ptx_binding *ptx_look_up(ptx_body *body, ptx_token name);
ir_block *ptx_find_label(const ptx_scope *scope, ptx_token name);
// The variable or first register of some data, which is made on first use.
ir_operand ptx_use_data(ptx_body *body, ptx_binding *binding, ptx_token name);
// A vector or 128-bit register is several, with consecutive numbers.
unsigned ptx_leaf_count(const ptx_declaration *declaration);

// operand.c
void ptx_clear_leaves(ptx_body *body);
// Appends the leaves of written operand `group`, and notes its decorations in `form`.
void ptx_parse_operand(ptx_body *body, ir_form *form, unsigned group);
// A register of one leaf.
ir_operand ptx_parse_register(ptx_body *body);
// A leaf, with an immediate turned into the bits of `type`.
ir_operand ptx_typed_leaf(const ptx_body *body, unsigned index, ir_type type);

// instruction.c: everything after the first name of an instruction that does not end its block
void ptx_parse_instruction(ptx_body *body, ptx_token name);
void ptx_parse_call(ptx_body *body);

// tidy.c: drops unreachable blocks, and joins those that only a label kept apart
void ptx_tidy_blocks(ir_program *program, ir_function *function);
