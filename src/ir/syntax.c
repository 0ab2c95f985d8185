#include "ir/syntax.h"

#include <assert.h>
#include <pthread.h>
#include <string.h>

#include "base/bits.h"
#include "base/map.h"
#include "ir/opcode.h"
#include "ir/semantics/meanings.h"

enum {
  PURE = 0,
  POLLS = IR_READS | IR_POLLS,
  UPDATES = IR_READS | IR_WRITES,
  ARRIVES = UPDATES | IR_PER_THREAD,
  ATOMIC = UPDATES | IR_POLLS | IR_PER_THREAD,
  TOGETHER = IR_CROSS_LANE | IR_WARP_SYNC,
  EXCHANGES = TOGETHER | IR_PER_THREAD,
  BARRIER = UPDATES | IR_BLOCK_SYNC,
};

#define ir_do_device NULL
#define LINE(function, what, words, shape, old)                                                    \
  {.modifiers = (words),                                                                           \
   .operands = (shape),                                                                            \
   .meaning = ir_do_##function,                                                                    \
   .effects = (what),                                                                              \
   .is_old = (old)},
#define FORM(...) LINE(__VA_ARGS__, false)
#define OLD(...) LINE(__VA_ARGS__, true)
#define IR_OP(id, text, ...) static ir_syntax lines_##id[] = {__VA_ARGS__};
#include "ir/ops.def"

static const ir_row rows[IR_OP_COUNT] = {
#define IR_OP(id, text, ...) [IR_OP_##id] = {text, lines_##id, COUNT_OF(lines_##id)},
#include "ir/ops.def"
};

static const struct {
  const char *name, *members;
} sets[] = {
#define IR_SET(name, members) {name, members},
#include "ir/sets.def"
};

// Written once, by read_table.
static arena storage;
static map ops_by_name, names_by_text;

static bool skip(const char **text, const char *expected) {
  size_t length = strlen(expected);
  if (strncmp(*text, expected, length) != 0) return false;
  *text += length;
  return true;
}

static void add_name(ir_names *names, unsigned name) {
  names->bits[name / 64] |= 1ULL << (name % 64);
}

static unsigned read_name(const char **text) {
  size_t length = strcspn(*text, " |?*@");
  unsigned name = (unsigned)map_get(&names_by_text, *text, length);
  assert(name && "ops.def uses a name that words.def and types.def lack");
  *text += length;
  return name;
}

static const char *read_set(const char **text) {
  size_t length = strcspn(*text, " |?");
  size_t i = 0;
  while (strlen(sets[i].name) != length || memcmp(sets[i].name, *text, length) != 0) {
    i++;
    assert(i < COUNT_OF(sets) && "ops.def uses a set that sets.def lacks");
  }
  *text += length;
  return sets[i].members;
}

// choices: ('$' set | name) ('|' choices)?
// Returns one of them.
static unsigned read_choices(const char **text, ir_names *names) {
  unsigned name = 0;
  do {
    if (skip(text, "$")) {
      const char *members = read_set(text);
      name = read_choices(&members, names);
    } else {
      name = read_name(text);
      add_name(names, name);
    }
  } while (skip(text, "|"));
  return name;
}

// modifiers: (choices '?'?)*
static void read_modifiers(ir_syntax *line) {
  for (const char *text = line->modifiers; *text;) {
    if (skip(&text, " ")) continue;
    ir_slot slot = {0};
    slot.is_type = read_choices(&text, &slot.choices) >= IR_WORD_COUNT;
    slot.is_optional = skip(&text, "?");
    for (size_t i = 0; i < COUNT_OF(slot.choices.bits); i++)
      line->names.bits[i] |= slot.choices.bits[i];
    VEC_PUSH(&storage, &line->slots, slot);
  }
}

static unsigned read_type_number(const char **text) {
  return **text >= '1' && **text <= '4' ? (unsigned)(*(*text)++ - '0') : 0;
}

static ir_pattern read_role(const char **text) {
  if (skip(text, "T")) return (ir_pattern){.role = IR_ROLE_TYPED, .which = read_type_number(text)};
  if (skip(text, "wide")) return (ir_pattern){.role = IR_ROLE_WIDE};
  if (skip(text, "parts")) return (ir_pattern){.role = IR_ROLE_PARTS};
  if (skip(text, "mask")) return (ir_pattern){.role = IR_ROLE_MASK};
  if (skip(text, "[]")) return (ir_pattern){.role = IR_ROLE_ADDRESS};
  if (skip(text, "[T")) {
    unsigned which = read_type_number(text);
    skip(text, "]");
    return (ir_pattern){.role = IR_ROLE_HANDLE, .which = which};
  }
  if (**text >= 'A' && **text <= 'D')
    return (ir_pattern){.role = IR_ROLE_FRAGMENT, .which = (unsigned)(*(*text)++ - 'A')};
  return (ir_pattern){.role = IR_ROLE_FIXED, .which = read_name(text) - IR_WORD_COUNT};
}

static int read_count(const char **text) {
  if (skip(text, "*v")) return IR_COUNT_BY_WORD;
  if (skip(text, "*n")) return IR_COUNT_ANY;
  return skip(text, "*") ? *(*text)++ - '0' : 1;
}

// operands: (operand '=')? operand*
// operand: ('!' | '-')? role count? '|pred'? '?'? ('@' choices)?
static void read_operands(ir_syntax *line) {
  line->has_result = strchr(line->operands, '=') != NULL;
  for (const char *text = line->operands; *text;) {
    if (skip(&text, " ") || skip(&text, "=")) continue;
    bool may_negate = skip(&text, "!") || skip(&text, "-");
    ir_pattern pattern = read_role(&text);
    pattern.may_negate = may_negate;
    pattern.count = read_count(&text);
    pattern.may_pair = skip(&text, "|pred");
    pattern.is_optional = skip(&text, "?");
    pattern.is_conditional = skip(&text, "@");
    if (pattern.is_conditional) read_choices(&text, &pattern.condition);
    VEC_PUSH(&storage, &line->patterns, pattern);
  }
}

static void read_table(void) {
  for (unsigned name = 1; name < IR_NAME_COUNT; name++) {
    const char *text = ir_name_text(name);
    if (*text) *map_insert(&storage, &names_by_text, text, strlen(text)) = name;
  }
  for (unsigned op = 0; op < IR_OP_COUNT; op++) {
    *map_insert(&storage, &ops_by_name, rows[op].name, strlen(rows[op].name)) = op + 1;
    for (unsigned i = 0; i < rows[op].count; i++) {
      read_modifiers(&rows[op].lines[i]);
      read_operands(&rows[op].lines[i]);
    }
  }
}

static void need_table(void) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, read_table);
}

const ir_row *ir_row_of(ir_op op) {
  need_table();
  return &rows[op];
}

ir_op ir_find_op(const char *text, size_t length) {
  need_table();
  uintptr_t found = map_get(&ops_by_name, text, length);
  return found ? (ir_op)(found - 1) : IR_OP_COUNT;
}

unsigned ir_find_name(const char *text, size_t length) {
  need_table();
  return (unsigned)map_get(&names_by_text, text, length);
}

const char *ir_name_text(unsigned name) {
  return name < IR_WORD_COUNT ? ir_word_names[name] : ir_types[name - IR_WORD_COUNT].name;
}

static bool knows_words(const ir_syntax *line, const ir_form *form) {
  for (unsigned i = 0; i < IR_MAX_WORDS && form->words[i]; i++)
    if (!ir_names_have(&line->names, form->words[i])) return false;
  return true;
}

// Each slot takes the first word that it can and that no earlier slot took.
static bool words_fit(const ir_syntax *line, const ir_form *form) {
  unsigned left = 0;
  for (unsigned i = 0; i < IR_MAX_WORDS && form->words[i]; i++) left |= 1U << i;
  VEC_EACH (slot, &line->slots) {
    if (slot->is_type) continue;
    unsigned rest = left;
    while (rest && !ir_names_have(&slot->choices, form->words[__builtin_ctz(rest)]))
      rest &= rest - 1;
    if (!rest && !slot->is_optional) return false;
    left &= ~(rest & -rest);
  }
  return !left;
}

static bool slot_has_type(const ir_slot *slot, ir_type type) {
  return ir_names_have(&slot->choices, IR_WORD_COUNT + type);
}

// Floats must match, but any other type stands for the rest.
static bool slot_has_similar_type(const ir_slot *slot, ir_type type) {
  if (ir_types[type].kind == IR_KIND_FLOAT) return slot_has_type(slot, type);
  for (ir_type other = IR_PRED; other <= IR_S64; other++)
    if (slot_has_type(slot, other)) return true;
  return false;
}

static bool types_fit(const ir_syntax *line, const ir_form *form,
                      bool (*fits)(const ir_slot *, ir_type)) {
  unsigned next = 0;
  VEC_EACH (slot, &line->slots) {
    if (!slot->is_type) continue;
    if (next < IR_MAX_TYPES && form->types[next] && fits(slot, form->types[next]))
      next++;
    else if (!slot->is_optional)
      return false;
  }
  return next == IR_MAX_TYPES || !form->types[next];
}

const ir_syntax *ir_exact_syntax(const ir_form *form) {
  const ir_row *row = ir_row_of(form->op);
  for (const ir_syntax *line = row->lines; line < row->lines + row->count; line++)
    if (knows_words(line, form) && types_fit(line, form, slot_has_type) && words_fit(line, form))
      return line;
  return NULL;
}

const ir_syntax *ir_syntax_of(const ir_form *form) {
  const ir_row *row = ir_row_of(form->op);
  const ir_syntax *exact = row->count == 1 ? row->lines : ir_exact_syntax(form);
  if (exact) return exact;
  for (const ir_syntax *line = row->lines; line < row->lines + row->count; line++)
    if (knows_words(line, form) && types_fit(line, form, slot_has_similar_type)) return line;
  return row->lines;
}
