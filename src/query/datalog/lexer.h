// Datalog's tokens.
#pragma once

#include "query/datalog/datalog.h"

typedef enum datalog_token {
  DATALOG_END,
  DATALOG_WORD,
  DATALOG_LITERAL,
  DATALOG_SIGN
} datalog_token;

typedef struct datalog_lexer {
  datalog_program *p;
  const char *at, *end; // of the present token
  datalog_token token;
  const query_expr *literal;
} datalog_lexer;

void datalog_advance(datalog_lexer *l);
bool datalog_is(const datalog_lexer *l, const char *text);
// Passes the token if it is that.
bool datalog_take(datalog_lexer *l, const char *text);
void datalog_expect(datalog_lexer *l, const char *text);
_Noreturn void datalog_unexpected(const datalog_lexer *l, const char *wanted);
// Passes the token, and returns its text.
const char *datalog_text(datalog_lexer *l);
const char *datalog_word(datalog_lexer *l, const char *wanted);

// declare.c: what follows the dot of one of Soufflé's directives; and LogiQL's `head -> types`.
void datalog_directive(datalog_lexer *l, map *types);
void datalog_declaration(datalog_lexer *l, const datalog_tree *head);
