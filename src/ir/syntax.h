// The opcode table (ops.def) as data: the ways in which each instruction may be written. It is read
// on first use and never changes afterwards, so any thread may use it. Most code wants opcode.h.
#pragma once

#include "ir/execute.h"

// A name is a word (its ir_word) or a type (IR_WORD_COUNT plus its ir_type).
enum { IR_NAME_COUNT = IR_WORD_COUNT + IR_TYPE_COUNT };

typedef struct ir_names {
  uint64_t bits[(IR_NAME_COUNT + 63) / 64];
} ir_names;

static inline bool ir_names_have(const ir_names *names, unsigned name) {
  return names->bits[name / 64] >> (name % 64) & 1;
}

// A place for one of several words, or one of several types.
typedef struct ir_slot {
  ir_names choices;
  bool is_type, is_optional;
} ir_slot;

typedef enum ir_role {
  IR_ROLE_FIXED,    // of the ir_type `which`
  IR_ROLE_TYPED,    // of the form's type number `which`
  IR_ROLE_WIDE,     // twice as wide as the first type
  IR_ROLE_PARTS,    // the first type, whole or in equal pieces
  IR_ROLE_MASK,     // the member mask
  IR_ROLE_ADDRESS,  // in brackets
  IR_ROLE_HANDLE,   // in brackets, with coordinates of the form's type number `which`
  IR_ROLE_FRAGMENT, // of the ir_matrix `which`
} ir_role;

enum { IR_COUNT_BY_WORD = -1, IR_COUNT_ANY = -2 };

// What one written operand must be.
typedef struct ir_pattern {
  ir_role role;
  unsigned which;
  int count;
  bool may_negate, may_pair, is_optional, is_conditional;
  ir_names condition; // words, one of which must be there
} ir_pattern;

// One line of the table.
typedef struct ir_syntax {
  const char *modifiers, *operands;
  ir_meaning *meaning;
  unsigned effects;
  bool is_old, has_result;
  VEC(ir_slot) slots;
  VEC(ir_pattern) patterns; // the result first
  ir_names names;           // of all the slots
} ir_syntax;

typedef struct ir_row {
  const char *name;
  ir_syntax *lines;
  unsigned count;
} ir_row;

const ir_row *ir_row_of(ir_op op);
// The row of exactly this name, or IR_OP_COUNT.
ir_op ir_find_op(const char *text, size_t length);
// The word or type, or 0.
unsigned ir_find_name(const char *text, size_t length);
const char *ir_name_text(unsigned name);

// The first line that allows the form's words and types, or NULL.
const ir_syntax *ir_exact_syntax(const ir_form *form);
// The same, but passes may leave words out and use any width, so this settles for the nearest line.
const ir_syntax *ir_syntax_of(const ir_form *form);

// Whether a form has this operand, or may have it.
bool ir_pattern_applies(const ir_pattern *pattern, const ir_form *form);
// How many leaves it has, not counting a paired predicate, or IR_COUNT_ANY.
int ir_pattern_leaves(const ir_pattern *pattern, const ir_form *form);
