// The functions of texts, which the host computes. Lengths and places count UTF-8 characters.
#pragma once

#include "plan/text.h"
#include "query/value.h"

enum { QUERY_MOST_ARGUMENTS = 3 };

typedef struct query_text_call {
  const query_value *args; // none is NULL
  const query_type *types;
  uint32_t count;
  query_type type;
  arena *arena;
  plan_text room; // for the result, until the next call
} query_text_call;

typedef struct query_text_function {
  const char *name;
  const char
      *parameters;   // t for a text, i for an integer and a for anything; capitals may be left out
  query_kind result; // QUERY_UNKNOWN for one that the binder calls itself
  bool (*compute)(query_text_call *call, query_value *result); // false if a cast fails
} query_text_function;

// NULL if there is none of that name. "cast" converts to or from a text.
const query_text_function *query_text_function_named(const char *name);
// The first place where the text is, or NULL.
const char *query_search(const char *at, const char *end, query_text wanted);
// The most that a text must contain to be like the pattern, which has no escapes.
query_text query_longest_piece(query_text pattern);
