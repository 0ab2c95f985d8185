// What the files of the printer share.
#pragma once

#include "ptx/ptx.h"

typedef struct ptx_printer {
  FILE *out;
  const ir_program *program;
  const ir_function *function;
  const char *line_end;         // "\n", or what ends a line inside a label of dot
  const uint32_t *file_numbers; // for each of the program's sources; NULL to print no .loc
  uint32_t source;              // the latest that was printed
  unsigned label_count;         // of prototypes and lists of targets
} ptx_printer;

// Two units, or two scopes, may use one name for different things. These print one that is unique.
void ptx_print_symbol_name(const ptx_printer *p, uint32_t symbol);
void ptx_print_operand(const ptx_printer *p, ir_operand operand, ir_type type);

// `.shared .align 4 .b8 ` and `[64]`, for the two sides of a name.
void ptx_print_specifiers(const ptx_printer *p, const ir_variable *variable);
void ptx_print_dimension(const ptx_printer *p, const ir_variable *variable);

// A block's instructions and ending. A jump to `next` is left out.
void ptx_print_block(ptx_printer *p, const ir_block *block, const ir_block *next);
// `.entry name(...)` or `.func (...) name(...)`, for the printer's function.
void ptx_print_header(const ptx_printer *p);
void ptx_print_definition(ptx_printer *p);
// The declarations of a function's or a call's operands, in brackets.
void ptx_print_parameters(const ptx_printer *p, const ir_operand *operands, unsigned count,
                          bool with_names);

// A register is named for its width and its number: %p3, %r4, %rd5.
const char *ptx_register_prefix(unsigned bits);
const char *ptx_register_type(const ir_function *function, ir_operand reg);
