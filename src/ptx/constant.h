// Literals and constant expressions.
#pragma once

#include "ir/form.h"
#include "ptx/lexer.h"

typedef enum ptx_constant_kind {
  PTX_SIGNED,
  PTX_UNSIGNED,
  PTX_SINGLE, // 0f3F800000, which keeps its exact bits
  PTX_DOUBLE,
} ptx_constant_kind;

typedef struct ptx_constant {
  ptx_constant_kind kind;
  uint64_t bits;
} ptx_constant;

ptx_constant ptx_parse_constant(ptx_lexer *lexer);
// An expression that must be an integer.
int64_t ptx_parse_integer(ptx_lexer *lexer);
// One integer literal from 0 to `limit`. `what` names it in a message.
uint64_t ptx_parse_count(ptx_lexer *lexer, uint64_t limit, const char *what);
// What is added to an address: nothing, `+ 4`, `+ -4` or `- 4`.
int64_t ptx_parse_offset(ptx_lexer *lexer);

// The bits of a constant as a value of `type`, zero-extended.
uint64_t ptx_constant_bits(ptx_constant constant, ir_type type);
