// PTX text as a stream of tokens, and the errors that point at them.
//
// A failure leaves through `escape`, so everything that a parser allocates is in an arena.
#pragma once

#include <setjmp.h>
#include <stdint.h>
#include <string.h>

#include "base/arena.h"
#include "base/diag.h"

enum { PTX_MAX_NESTING = 200 }; // of scopes, expressions and initialisers together

typedef enum ptx_token_kind {
  PTX_END,
  PTX_NAME,      // ld, %r1, $L__BB0_1, _
  PTX_DIRECTIVE, // .reg, .shared::cta, .2d: a mnemonic is a name and directives
  PTX_NUMBER,
  PTX_STRING, // with its quotes
  PTX_PUNCTUATION,
} ptx_token_kind;

typedef struct ptx_token {
  ptx_token_kind kind;
  uint32_t line, length;
  const char *text;
} ptx_token;

typedef struct ptx_lexer {
  const char *file;
  const char *next, *end; // the text is followed by a NUL, at `end`
  uint32_t line;          // of `next`
  ptx_token token;        // the first that has not been taken
  unsigned depth;
  arena *arena;
  diag *error;
  jmp_buf escape;
} ptx_lexer;

// Makes the token at `position` the current one.
void ptx_seek(ptx_lexer *lexer, const char *position, uint32_t line);
// Returns the current token and moves on.
ptx_token ptx_take(ptx_lexer *lexer);
// Passes from `{` to just after its `}` without making tokens. Returns whether something between
// them looks like the declaration of a global or constant variable.
bool ptx_skip_braces(ptx_lexer *lexer);

void ptx_fail_at(ptx_lexer *lexer, uint32_t line, const char *format, ...)
    __attribute__((noreturn, format(printf, 3, 4)));
#define PTX_FAIL(lexer, ...) ptx_fail_at(lexer, (lexer)->token.line, __VA_ARGS__)
// "expected WHAT, found ..."
void ptx_fail_expecting(ptx_lexer *lexer, const char *what) __attribute__((noreturn));
// The arguments of "%.*s" for a token.
#define PTX_SPELLING(token) (int)((token).length < 400 ? (token).length : 400), (token).text

static inline bool ptx_token_is(ptx_token token, const char *text) {
  return token.length == strlen(text) && memcmp(token.text, text, token.length) == 0;
}

static inline bool ptx_at(const ptx_lexer *lexer, const char *text) {
  return ptx_token_is(lexer->token, text);
}

static inline bool ptx_accept(ptx_lexer *lexer, const char *text) {
  if (!ptx_at(lexer, text)) return false;
  ptx_take(lexer);
  return true;
}

void ptx_expect(ptx_lexer *lexer, const char *text);
ptx_token ptx_expect_name(ptx_lexer *lexer);
// The contents of a string, with its escapes undone.
const char *ptx_expect_string(ptx_lexer *lexer);

// Brackets a recursive rule, to bound the stack.
void ptx_enter(ptx_lexer *lexer);
void ptx_leave(ptx_lexer *lexer);
