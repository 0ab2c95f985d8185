// What the two halves of the parser share.
#pragma once

#include "stream/syntax.h"
#include "stream/token.h"

typedef struct parser {
  stream_compiler *c;
  const stream_token *next;
  uint32_t depth;
} parser;

// Whether the token is that word or sign.
bool parse_is(const stream_token *token, const char *text);
bool parse_accept(parser *p, const char *text);
void parse_expect(parser *p, const char *text);
_Noreturn void parse_unexpected(parser *p, const char *wanted);
const char *parse_name(parser *p);
// Goes one level deeper. The caller lowers `depth` again.
void parse_enter(parser *p);
// Copies the node, with the line of the last token unless it has one.
syntax *parse_node(parser *p, syntax s);
syntax *parse_refusal(parser *p, const char *what);
void parse_add(parser *p, syntax *parent, const syntax *item);

const syntax *parse_expression(parser *p);
// Adds those between brackets to the node's list.
void parse_arguments(parser *p, syntax *call);
const syntax *parse_initialiser(parser *p);
bool parse_is_type_word(const stream_token *token);
const syntax *parse_type(parser *p);
