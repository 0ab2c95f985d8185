// PTX text to IR and back.
#pragma once

#include <stdio.h>

#include "ir/ir.h"

typedef struct ptx_text {
  const char *name; // for messages
  const char *text; // need not end with NUL
  size_t length;
  bool may_be_later; // its target may be a GPU after the H100
} ptx_text;

// Linked units of PTX. Immutable, so any thread may use it.
typedef struct ptx_module ptx_module;

// Copies the texts, reads their declarations and links them. Bodies are only skipped over.
ptx_module *ptx_module_open(const ptx_text *units, size_t count, diag *error);
void ptx_module_close(ptx_module *module);

// A fat binary of the same code, which a GPU need not compile. It is not copied. Call this before
// the module is shared.
void ptx_module_set_fatbin(ptx_module *module, const void *fatbin);
// That, or NULL.
const void *ptx_module_fatbin(const ptx_module *module);
// The text of a unit, which ends with NUL; or NULL past the last.
const ptx_text *ptx_module_unit(const ptx_module *module, size_t index);

const ir_module *ptx_module_symbols(const ptx_module *module);
// The index of a symbol, or -1. Where several units have a private symbol of that name, the first.
int ptx_module_find(const ptx_module *module, const char *name);

// Parses a kernel and every function that it can call, directly or through a pointer. Each call
// makes a new program, which the caller frees with ir_program_free before the module is closed.
ir_program *ptx_load_kernel(const ptx_module *module, uint32_t symbol, diag *error);

// The same for all the functions that have `is_root` set, by symbol, and what they call or point
// to. The program has no one kernel, so it can be changed and printed, but not lowered.
ir_program *ptx_load_functions(const ptx_module *module, const bool *is_root, diag *error);

// Checks the syntax of every body, as the driver does when it is handed PTX text. Instructions that
// PTX has and Margay lacks pass here, and fail in ptx_load_kernel.
bool ptx_module_check(const ptx_module *module, diag *error);

// A parsed program prints as a PTX module. Later stages print in the same syntax, with additions.
void ptx_print_program(FILE *out, const ir_program *program);
// The same with all of the module's variables, for the result of ptx_load_functions.
void ptx_print_module(FILE *out, const ir_program *program);
void ptx_print_function(FILE *out, const ir_program *program, const ir_function *function);
// The control-flow graph of each function, with its instructions, in Graphviz's dot language.
void ptx_print_graph(FILE *out, const ir_program *program);
