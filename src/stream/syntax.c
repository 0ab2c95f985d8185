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

static bool is_assignment_to(const syntax *s, const void *name) {
  if (s->kind != SYNTAX_ASSIGN) return false;
  for (s = s->a; s->kind == SYNTAX_INDEX || s->kind == SYNTAX_MEMBER;) s = s->a;
  return syntax_is(s, SYNTAX_NAME, name);
}

bool syntax_assigns(const syntax *s, const char *name) {
  return syntax_any(s, is_assignment_to, name);
}

static bool is_of_kind(const syntax *s, const void *kind) {
  return s->kind == *(const syntax_kind *)kind;
}

bool syntax_has(const syntax *s, syntax_kind kind) {
  return syntax_any(s, is_of_kind, &kind);
}
