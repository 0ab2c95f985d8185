#include "stream/syntax.h"

#include <string.h>

bool syntax_any(const syntax *s, syntax_test *test, const void *context) {
  if (!s) return false;
  if (test(s, context)) return true;
  VEC_EACH (item, &s->list)
    if (syntax_any(*item, test, context)) return true;
  return syntax_any(s->a, test, context) || syntax_any(s->b, test, context) ||
         syntax_any(s->c, test, context) || syntax_any(s->d, test, context);
}

bool syntax_is(const syntax *s, syntax_kind kind, const char *text) {
  return s && s->kind == kind && s->text && strcmp(s->text, text) == 0;
}

// Without this, a search for each name would take the square of the program's size.
typedef struct syntax_index {
  arena *arena;
  map assigned, used;              // in the whole tree
  map functions, structs, streams; // in the list
} syntax_index;

static void enter(arena *a, map *names, const syntax *s) {
  uintptr_t *slot = map_insert(a, names, s->text, strlen(s->text));
  if (!*slot) *slot = (uintptr_t)s;
}

static const syntax *look_up(const map *names, const char *name) {
  return (const syntax *)map_get(names, name, strlen(name));
}

static bool note(const syntax *s, const void *context) {
  syntax_index *index = (syntax_index *)context;
  if (s->kind == SYNTAX_USE) enter(index->arena, &index->used, s);
  if (s->kind != SYNTAX_ASSIGN) return false;
  for (s = s->a; s->kind == SYNTAX_INDEX || s->kind == SYNTAX_MEMBER;) s = s->a;
  if (s->kind == SYNTAX_NAME) enter(index->arena, &index->assigned, s);
  return false;
}

static map *members_of_kind(syntax_index *index, syntax_kind kind) {
  if (kind >= SYNTAX_USE && kind <= SYNTAX_FEEDBACK) return &index->streams;
  return kind == SYNTAX_FUNCTION ? &index->functions
         : kind == SYNTAX_STRUCT ? &index->structs
                                 : NULL;
}

static syntax_index *index_of(arena *a, const syntax *s) {
  if (s->index) return s->index;
  syntax_index *index = ((syntax *)s)->index = ARENA_NEW(a, syntax_index);
  index->arena = a;
  syntax_any(s, note, index);
  VEC_EACH (item, &s->list) {
    map *members = members_of_kind(index, (*item)->kind);
    if (members) enter(a, members, *item);
  }
  return index;
}

bool syntax_assigns(arena *a, const syntax *s, const char *name) {
  return look_up(&index_of(a, s)->assigned, name);
}

bool syntax_uses(arena *a, const syntax *s, const char *name) {
  return look_up(&index_of(a, s)->used, name);
}

const syntax *syntax_member(arena *a, const syntax *s, syntax_kind kind, const char *name) {
  return s ? look_up(members_of_kind(index_of(a, s), kind), name) : NULL;
}

static bool is_of_kind(const syntax *s, const void *kind) {
  return s->kind == *(const syntax_kind *)kind;
}

bool syntax_has(const syntax *s, syntax_kind kind) {
  return syntax_any(s, is_of_kind, &kind);
}
