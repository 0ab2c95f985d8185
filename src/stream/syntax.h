// A StreamIt program as it was written. What Margay lacks is parsed too, and refused only where a
// program comes to use it, because files keep filters that they never add.
#pragma once

#include "stream/stream.h"

// The comments name the fields that each kind uses. A part that is left out is NULL.
typedef enum syntax_kind {
  SYNTAX_INT, // number, like the next three
  SYNTAX_REAL,
  SYNTAX_IMAGINARY,
  SYNTAX_BOOLEAN,
  SYNTAX_STRING,  // text
  SYNTAX_NAME,    // text
  SYNTAX_INDEX,   // a[b]
  SYNTAX_MEMBER,  // a.text
  SYNTAX_CALL,    // text(list), which includes pop, peek and push
  SYNTAX_UNARY,   // text a
  SYNTAX_BINARY,  // a text b
  SYNTAX_ASSIGN,  // a text= b, with an empty text for a plain one; `is_late` for a++ and a--
  SYNTAX_CHOICE,  // a ? b : c
  SYNTAX_CAST,    // (a) b
  SYNTAX_LIST,    // {list}
  SYNTAX_TYPE,    // text[list]...
  SYNTAX_REFUSED, // text says what it is

  SYNTAX_DECLARE,  // a text = b
  SYNTAX_SEQUENCE, // list
  SYNTAX_BLOCK,    // list, in a scope
  SYNTAX_IF,       // if (a) b else c
  SYNTAX_LOOP,     // for (a; b; c) d; `is_late` for do-while
  SYNTAX_BREAK,
  SYNTAX_CONTINUE,
  SYNTAX_RETURN,  // a
  SYNTAX_ADD,     // text a, where text is add, body or loop
  SYNTAX_ROUTE,   // text(list), where text is split or join; `is_late` for duplicate
  SYNTAX_ENQUEUE, // a

  SYNTAX_USE,      // text<a>(list)
  SYNTAX_FILTER,   // a->b filter text(list) d, where d lists fields and functions
  SYNTAX_PIPELINE, // a->b pipeline text(list) d, like the next two
  SYNTAX_SPLITJOIN,
  SYNTAX_FEEDBACK,
  SYNTAX_FUNCTION, // a text(list) d; init, prework and work have the rates peek a, pop b and push c
  SYNTAX_STRUCT,   // text {list}
  SYNTAX_STATIC,   // d, as in a filter
} syntax_kind;

typedef struct syntax syntax;
struct syntax {
  syntax_kind kind;
  uint32_t line, height;
  const char *text;
  double number;
  bool is_late;
  const syntax *a, *b, *c, *d;
  VEC(const syntax *) list;
  struct syntax_index *index; // made by the first search that needs it
};

// A sequence of the program's declarations.
const syntax *stream_parse(stream_compiler *c, const char *text, size_t size);

typedef bool syntax_test(const syntax *s, const void *context);
// Whether the test holds anywhere in the tree, which may be NULL.
bool syntax_any(const syntax *s, syntax_test *test, const void *context);
// Whether something of that name is assigned to, or a part of it.
bool syntax_assigns(arena *a, const syntax *s, const char *name);
// Whether a stream of that name is added anywhere in the tree.
bool syntax_uses(arena *a, const syntax *s, const char *name);
// The first of that name in the list of `s`, which may be NULL. The kind is SYNTAX_FUNCTION,
// SYNTAX_STRUCT, or SYNTAX_USE for any stream.
const syntax *syntax_member(arena *a, const syntax *s, syntax_kind kind, const char *name);
bool syntax_is(const syntax *s, syntax_kind kind, const char *text);
bool syntax_has(const syntax *s, syntax_kind kind);
