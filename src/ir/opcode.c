// Mnemonics to forms and back, and the facts that a form's line of the table gives directly.
#include "ir/opcode.h"

#include <stdio.h>
#include <string.h>

#include "base/bits.h"
#include "ir/syntax.h"

enum { LONGEST_QUOTE = 200 }; // of the user's text in a message

typedef struct refusal {
  const char *name, *what;
} refusal;

static const refusal refusals[] = {
#define IR_REFUSED(name, what) {name, what},
#include "ir/refused.def"
};

static const struct {
  const char *written, *meant;
} synonyms[] = {
    {"ldu", "ld"},
    {"barrier", "bar"},
    {"shared::cta", "shared"},
    {"param::entry", "param"},
    {"param::func", "param"},
};

typedef struct span {
  const char *text;
  size_t length;
} span;

static bool span_is(span s, const char *text) {
  return strlen(text) == s.length && memcmp(s.text, text, s.length) == 0;
}

static span usual_spelling(span s) {
  for (size_t i = 0; i < COUNT_OF(synonyms); i++)
    if (span_is(s, synonyms[i].written))
      return (span){synonyms[i].meant, strlen(synonyms[i].meant)};
  return s;
}

static int quoted(size_t length) {
  return (int)MIN_OF(length, LONGEST_QUOTE);
}

// Where the part that contains `from` ends.
static size_t part_end(span mnemonic, size_t from) {
  while (from < mnemonic.length && mnemonic.text[from] != '.') from++;
  return from;
}

static const refusal *find_refusal(span mnemonic) {
  for (size_t start = 0; start < mnemonic.length;) {
    size_t end = part_end(mnemonic, start + 1);
    span part = {mnemonic.text + start, end - start};
    span prefix = {mnemonic.text, end};
    for (size_t i = 0; i < COUNT_OF(refusals); i++)
      if (span_is(part, refusals[i].name) || span_is(prefix, refusals[i].name)) return &refusals[i];
    start = end;
  }
  return NULL;
}

bool ir_mnemonic_is_refused(const char *mnemonic, size_t length) {
  return find_refusal((span){mnemonic, length}) != NULL;
}

// Finds the longest name of a row that the mnemonic starts with. Returns its length, or 0.
static size_t parse_op(span mnemonic, ir_form *form) {
  size_t longest = 0;
  for (size_t end = 0; end < MIN_OF(mnemonic.length, LONGEST_QUOTE);) {
    end = part_end(mnemonic, end + 1);
    span name = usual_spelling((span){mnemonic.text, end});
    ir_op op = ir_find_op(name.text, name.length);
    if (op == IR_OP_COUNT) continue;
    form->op = (uint16_t)op;
    longest = end;
  }
  return longest;
}

static bool row_knows(ir_op op, unsigned name) {
  const ir_row *row = ir_row_of(op);
  for (unsigned i = 0; i < row->count; i++)
    if (ir_names_have(&row->lines[i].names, name)) return true;
  return false;
}

static unsigned word_count(const ir_form *form) {
  unsigned count = 0;
  while (count < IR_MAX_WORDS && form->words[count]) count++;
  return count;
}

static bool append_name(ir_form *form, unsigned name) {
  unsigned words = word_count(form);
  if (name < IR_WORD_COUNT) {
    if (words == IR_MAX_WORDS) return false;
    form->words[words] = (uint16_t)name;
    if (!form->types[0]) form->types_at = (uint8_t)(words + 1);
    return true;
  }
  uint8_t *free_type = memchr(form->types, IR_NO_TYPE, IR_MAX_TYPES);
  if (free_type) *free_type = (uint8_t)(name - IR_WORD_COUNT);
  return free_type != NULL;
}

static bool parse_modifiers(span mnemonic, size_t dot, ir_form *form, diag *error) {
  while (dot < mnemonic.length) {
    size_t end = part_end(mnemonic, dot + 1);
    span part = {mnemonic.text + dot + 1, end - dot - 1};
    span usual = usual_spelling(part);
    unsigned name = ir_find_name(usual.text, usual.length);
    if (!name || !row_knows(form->op, name))
      return diag_fail(error, "%s has no modifier '.%.*s'", ir_op_name(form->op),
                       quoted(part.length), part.text);
    if (!append_name(form, name)) return diag_fail(error, "too many modifiers");
    dot = end;
  }
  return true;
}

static bool parse_form(span mnemonic, ir_form *form, diag *error) {
  size_t dot = parse_op(mnemonic, form);
  if (!dot || form->op == IR_OP_PHI || form->op == IR_OP_PROBE)
    return diag_fail(error, "PTX has no such instruction");
  if (!parse_modifiers(mnemonic, dot, form, error)) return false;
  if (span_is((span){mnemonic.text, dot}, "bar")) append_name(form, IR_W_ALIGNED);
  if (ir_exact_syntax(form)) return true;
  return diag_fail(error, "no form of %s has these modifiers and types", ir_op_name(form->op));
}

bool ir_form_parse(const char *mnemonic, size_t length, ir_form *form, diag *error) {
  *form = (ir_form){0};
  if (parse_form((span){mnemonic, length}, form, error)) return true;
  const refusal *refused = find_refusal((span){mnemonic, length});
  if (!refused) return diag_prefix(error, "unknown instruction '%.*s'", quoted(length), mnemonic);
  return diag_fail(error, "unsupported instruction '%.*s': Margay does not have %s (%s)",
                   quoted(length), mnemonic, refused->name, refused->what);
}

static void append_text(char *buffer, size_t size, const char *part) {
  size_t used = strlen(buffer);
  snprintf(buffer + used, size - used, ".%s", part);
}

static void append_words(char *buffer, size_t size, const ir_form *form, unsigned from,
                         unsigned to) {
  bool is_bulk_copy = form->op == IR_OP_CP_BULK || form->op == IR_OP_CP_REDUCE_BULK;
  for (unsigned i = from; i < to; i++) {
    ir_word word = form->words[i];
    if (word == IR_W_ALIGNED && form->op == IR_OP_BAR) continue;
    bool in_full = word == IR_W_SHARED && (is_bulk_copy || ir_has(form, IR_W_PROXY));
    append_text(buffer, size, in_full ? "shared::cta" : ir_word_names[word]);
  }
}

char *ir_form_print(const ir_form *form, char *buffer, size_t size) {
  bool is_unaligned = form->op == IR_OP_BAR && !ir_has(form, IR_W_ALIGNED);
  snprintf(buffer, size, "%s", is_unaligned ? "barrier" : ir_op_name(form->op));
  unsigned words = word_count(form);
  unsigned before = MIN_OF(form->types_at, words);
  append_words(buffer, size, form, 0, before);
  for (unsigned i = 0; i < IR_MAX_TYPES && form->types[i]; i++)
    append_text(buffer, size, ir_types[form->types[i]].name);
  append_words(buffer, size, form, before, words);
  return buffer;
}

const char *ir_op_name(ir_op op) {
  return ir_row_of(op)->name;
}

unsigned ir_effects(const ir_form *form) {
  return ir_syntax_of(form)->effects;
}

// Devices ask while they run warp instructions, whose rows have one meaning and need no matching.
ir_meaning *ir_meaning_of(const ir_form *form) {
  const ir_row *row = ir_row_of(form->op);
  for (unsigned i = 1; i < row->count; i++)
    if (row->lines[i].meaning != row->lines[0].meaning) return ir_syntax_of(form)->meaning;
  return row->lines[0].meaning;
}

bool ir_form_has_result(const ir_form *form) {
  return ir_syntax_of(form)->has_result;
}

bool ir_form_writes_carry(const ir_form *form) {
  return ir_has(form, IR_W_CC);
}

bool ir_form_reads_carry(const ir_form *form) {
  return form->op == IR_OP_ADDC || form->op == IR_OP_SUBC || form->op == IR_OP_MADC;
}
