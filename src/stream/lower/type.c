// StreamIt's types.
#include <string.h>

#include "base/bits.h"
#include "stream/lower/lower.h"

const stream_type type_boolean = {TYPE_BOOLEAN, "boolean", 1, 1, .has_ints = true};
const stream_type type_bit = {TYPE_BIT, "bit", 1, 1, .has_ints = true};
const stream_type type_int = {TYPE_INT, "int", 1, 1, .has_ints = true};
const stream_type type_float = {TYPE_FLOAT, "float", 1, .words = 1};
const stream_type type_void = {TYPE_VOID, .name = "void"};
static const stream_member parts[] = {{"real", &type_float}, {"imag", &type_float}};
const stream_type type_complex = {TYPE_COMPLEX, "complex", 2, 2,
                                  .members = {(stream_member *)parts, 2, 2}};

enum { MOST_LEAVES = 4096 };

bool lower_is_scalar(const stream_type *type) {
  return type->kind <= TYPE_FLOAT;
}

const plan_type *lower_word_type(const stream_type *type) {
  return type->has_ints ? &plan_int : &plan_float;
}

bool lower_same_type(const stream_type *one, const stream_type *other) {
  return one == other ||
         (one->kind == TYPE_ARRAY && other->kind == TYPE_ARRAY && one->length == other->length &&
          lower_same_type(one->element, other->element));
}

static uint32_t checked_words(lowering *l, uint32_t line, uint64_t words) {
  if (words > STREAM_MOST_WORDS)
    stream_fail(l->c, line, "this type holds more than %d values", STREAM_MOST_WORDS);
  return (uint32_t)words;
}

// A struct's lengths may mention static variables only.
static const stream_type *struct_type(lowering *l, const syntax *s) {
  size_t length = strlen(s->text);
  const stream_type *known = (const stream_type *)map_get(l->structs, s->text, length);
  if (known) return known;
  lowering inner = *l;
  inner.scope = l->statics;
  if (++inner.depth > STREAM_MOST_NESTING)
    stream_fail(l->c, s->line, "struct %s contains itself", s->text);
  stream_type type = {TYPE_STRUCT, .name = s->text};
  inner.block = (plan_block){0};
  VEC_EACH (item, &s->list) {
    if ((*item)->kind != SYNTAX_DECLARE || (*item)->b)
      stream_fail(l->c, (*item)->line, "a struct holds only variables, without values");
    const stream_type *part = lower_type(&inner, (*item)->a);
    VEC_PUSH(l->a, &type.members, (stream_member){(*item)->text, part});
    type.words = checked_words(l, s->line, (uint64_t)type.words + part->words);
    type.has_ints |= part->has_ints;
    if ((type.leaves += part->leaves) > MOST_LEAVES)
      stream_fail(l->c, s->line, "struct %s has more than %d members in all", s->text, MOST_LEAVES);
  }
  if (!type.leaves) stream_fail(l->c, s->line, "struct %s is empty", s->text);
  known = arena_copy(l->a, &type, sizeof type);
  *map_insert(l->a, l->structs, s->text, length) = (uintptr_t)known;
  return known;
}

static const stream_type *named_type(lowering *l, const syntax *s) {
  const stream_type *const basic[] = {&type_boolean, &type_bit,     &type_int,
                                      &type_float,   &type_complex, &type_void};
  for (size_t i = 0; i < COUNT_OF(basic); i++)
    if (strcmp(basic[i]->name, s->text) == 0) return basic[i];
  if (strcmp(s->text, "double") == 0) return &type_float;
  const syntax *declared = syntax_member(l->a, l->program, SYNTAX_STRUCT, s->text);
  if (declared) return struct_type(l, declared);
  if (strlen(s->text) == 6 && strncmp(s->text, "float", 5) == 0)
    stream_fail(l->c, s->line, "the vector type %s is not supported; use an array", s->text);
  stream_fail(l->c, s->line, "there is no type %s", s->text);
}

static const stream_type *with_lengths(lowering *l, const syntax *s, uint32_t from,
                                       const stream_type *model) {
  if (from == s->list.count) return named_type(l, s);
  if (from == PLAN_MOST_RANK)
    stream_fail(l->c, s->line, "an array has at most %d dimensions", PLAN_MOST_RANK);
  if (model && model->kind != TYPE_ARRAY) model = NULL;
  if (!model && !s->list.items[from]) stream_fail(l->c, s->line, "this array needs a length");
  uint32_t length =
      model ? model->length : (uint32_t)lower_count(l, s->list.items[from], "an array's length");
  const stream_type *element = with_lengths(l, s, from + 1, model ? model->element : NULL);
  if (element == &type_void) stream_fail(l->c, s->line, "there are no arrays of void");
  int stem = (int)strcspn(element->name, "[");
  stream_type type = *element;
  type.kind = TYPE_ARRAY, type.length = length, type.element = element;
  type.name = plan_format(l->a, "%.*s[%u]%s", stem, element->name, length, element->name + stem);
  type.words = checked_words(l, s->line, (uint64_t)length * element->words);
  return arena_copy(l->a, &type, sizeof type);
}

const stream_type *lower_type_like(lowering *l, const syntax *s, const stream_type *model) {
  if (s->kind == SYNTAX_REFUSED) lower_refuse(l, s);
  return with_lengths(l, s, 0, model);
}

const stream_type *lower_type(lowering *l, const syntax *s) {
  return lower_type_like(l, s, NULL);
}
