// One C file as clang parsed it, and the questions that the rest of loops/ asks of its syntax.
#pragma once

#include <clang-c/Index.h>

#include "base/map.h"
#include "plan/text.h"
#include "plan/tree.h"

typedef VEC(CXCursor) loops_cursors;
typedef VEC(const char *) loops_words;

typedef struct loops_token {
  uint32_t start, end;
  const char *text;
} loops_token;

typedef struct loops_pragma {
  uint32_t start, end; // from the # to the end of its last line
  const char *text;    // the words after `pragma`, with one space between them
} loops_pragma;

// The record, function or table that a declaration has become, for all the regions of a file.
typedef struct loops_made {
  CXCursor declaration;
  void *thing;
} loops_made;

typedef struct loops_source {
  arena *arena;
  const char *path, *text;
  uint32_t size;
  CXIndex index;
  CXTranslationUnit unit;
  CXFile file;
  VEC(loops_token) tokens; // without comments and directives
  VEC(loops_pragma) pragmas;
  loops_cursors functions; // that the file defines
  map words, taken;        // the tokens' texts, and names that we have made up
  VEC(loops_made) made;
  map facts; // usage.c's
  uint32_t callers_seen;
  bool has_loose_types; // a store of any type may change an object of any other
} loops_source;

// False if clang rejects the file; `errors` then has what it said. Close the source either way.
bool loops_open(loops_source *s, arena *a, const char *path, loops_words flags,
                const char **errors);
void loops_close(loops_source *s);

loops_cursors loops_children(arena *a, CXCursor cursor);
// Every cursor of a kind, from `root` down.
loops_cursors loops_find(arena *a, CXCursor root, enum CXCursorKind kind);
const char *loops_spelling(arena *a, CXCursor cursor);
const char *loops_type_spelling(arena *a, CXType type);
CXType loops_type(CXCursor cursor);
// Without brackets and implicit conversions.
CXCursor loops_bare(arena *a, CXCursor cursor);
// The variable that an expression is, or a null cursor.
CXCursor loops_variable(arena *a, CXCursor cursor);
bool loops_is_loop(CXCursor cursor);
bool loops_is_array(CXType type);

// Places in the file. What a macro makes stands where the macro is used.
uint32_t loops_line(CXCursor cursor);
uint32_t loops_start(CXCursor cursor);
bool loops_is_own(const loops_source *s, CXCursor cursor);
// Just after the statement's last ; or }. 0 if a macro hides that.
uint32_t loops_end(const loops_source *s, CXCursor statement);
// The index of the first token that starts at the offset or later.
uint32_t loops_token_at(const loops_source *s, uint32_t offset);
bool loops_has_word(const loops_source *s, const char *word);
// The wish, or something like it that nothing in the file is called.
const char *loops_new_name(loops_source *s, const char *wish);

// The three clauses of a `for`, which may be null cursors, and its body. False if a macro hides
// which are there.
bool loops_for_parts(const loops_source *s, CXCursor loop, CXCursor parts[4]);
