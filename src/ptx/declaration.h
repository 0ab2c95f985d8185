// Declarations of registers, variables and parameters, wherever they stand.
#pragma once

#include "base/map.h"
#include "ir/form.h"
#include "ir/module.h"
#include "ptx/lexer.h"

enum { PTX_MAX_DIMENSIONS = 8 };

typedef struct ptx_declaration {
  ptx_token name;
  ir_type type;
  uint8_t lanes;    // 4 for .v4, and 1 for a scalar
  bool is_register; // then `variable` has only a size
  bool is_opaque;   // .texref, .samplerref or .surfref
  bool is_range;    // `%r<count>`
  uint32_t range_count;
  uint8_t dimension_count;
  uint64_t dimensions[PTX_MAX_DIMENSIONS]; // the first is 0 for `[]`
  ir_variable variable;
} ptx_declaration;

typedef VEC(ptx_declaration) ptx_declarations;

typedef struct ptx_signature {
  ptx_declarations results, params;
} ptx_signature;

// Whether the current token names a state space.
bool ptx_at_declaration(const ptx_lexer *lexer);
// The state space, attributes and type, which one or more declarators follow.
ptx_declaration ptx_parse_specifiers(ptx_lexer *lexer);
// A name with its dimensions or range.
ptx_declaration ptx_parse_declarator(ptx_lexer *lexer, const ptx_declaration *specifiers);
// A list in brackets, if there is one.
ptx_declarations ptx_parse_parameters(ptx_lexer *lexer);
// What follows `=`. `names` gives 1 + the index of each symbol that it may refer to.
void ptx_parse_initialiser(ptx_lexer *lexer, ptx_declaration *declaration, const map *names);
// Skips the brackets after `.attribute`, and returns whether they hold `.managed`.
bool ptx_parse_attributes(ptx_lexer *lexer);
// What follows `.pragma`.
void ptx_skip_pragma(ptx_lexer *lexer);
