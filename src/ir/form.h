// The form of an instruction: everything about it except which values it reads and writes.
// A form is plain data with no pointers, so compiled code can carry a copy.
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef enum ir_type {
  IR_NO_TYPE,
#define IR_TYPE(id, text, kind, bits, parts) IR_##id,
#include "ir/types.def"
  IR_TYPE_COUNT
} ir_type;

typedef enum ir_word {
  IR_NO_WORD,
#define IR_WORD(id, text) IR_W_##id,
#include "ir/words.def"
  IR_WORD_COUNT
} ir_word;

typedef enum ir_op {
#define IR_OP(id, ...) IR_OP_##id,
#include "ir/ops.def"
  IR_OP_COUNT
} ir_op;

enum { IR_MAX_TYPES = 5, IR_MAX_WORDS = 12, IR_MAX_GROUPS = 8 };

typedef struct ir_form {
  uint16_t op;                  // ir_op
  uint16_t words[IR_MAX_WORDS]; // ir_word: the modifiers in written order, then IR_NO_WORD
  uint8_t types[IR_MAX_TYPES];  // ir_type, in written order: cvt has the result's first
  uint8_t types_at;             // how many words are written before the types

  // Operands are flattened: `{a, b}`, `p|q` and `[t, {x, y}]` give one leaf for each name.
  uint16_t dst_count, src_count;
  // The written operands, for instructions that need more than the flat order. `groups` has the
  // number of leaves in each, the result included, then 0. Passes that make simple instructions
  // leave these zero.
  uint8_t groups[IR_MAX_GROUPS];
  uint8_t negated;      // bit g: written operand g has `!` or `-` in front
  uint8_t predicates;   // bit g: written operand g is a predicate register
  uint8_t paired;       // the result is written `d|p`: its last leaf is the part after the bar
  char selectors[4][6]; // of the video instructions: "b0", "h10", "b3210" after operand g
} ir_form;

static inline bool ir_has(const ir_form *form, ir_word word) {
  for (unsigned i = 0; i < IR_MAX_WORDS && form->words[i]; i++)
    if (form->words[i] == word) return true;
  return false;
}

// The first of the form's words that is in `choices`, or IR_NO_WORD.
static inline ir_word ir_which_of(const ir_form *form, const ir_word *choices, unsigned count) {
  for (unsigned i = 0; i < IR_MAX_WORDS && form->words[i]; i++)
    for (unsigned c = 0; c < count; c++)
      if (form->words[i] == choices[c]) return choices[c];
  return IR_NO_WORD;
}

#define IR_WHICH(form, ...)                                                                        \
  ir_which_of(form, (const ir_word[]){__VA_ARGS__},                                                \
              sizeof((const ir_word[]){__VA_ARGS__}) / sizeof(ir_word))

typedef enum ir_type_kind {
  IR_KIND_PREDICATE,
  IR_KIND_BITS,
  IR_KIND_UNSIGNED,
  IR_KIND_SIGNED,
  IR_KIND_FLOAT,
} ir_type_kind;

typedef struct ir_type_info {
  const char *name;
  ir_type_kind kind;
  uint8_t bits;  // of the whole: 32 for f16x2, 1 for pred
  uint8_t parts; // 2 for f16x2
} ir_type_info;

extern const ir_type_info ir_types[IR_TYPE_COUNT];
extern const char *const ir_word_names[IR_WORD_COUNT];
