// The inside of a ptx_module: what the scan of each unit learns, for the parser of bodies.
#pragma once

#include "ptx/declaration.h"
#include "ptx/ptx.h"

typedef struct ptx_unit {
  ptx_text source;
  map names; // to 1 + the index of a symbol
  map files; // from the uint32_t of a `.file` to its path
  bool is_debug, narrows_doubles;
} ptx_unit;

typedef enum ptx_linkage {
  PTX_PRIVATE,
  PTX_EXTERN,
  PTX_VISIBLE,
  PTX_WEAK,
  PTX_COMMON,
} ptx_linkage;

// What there is to know of a symbol besides its ir_symbol.
typedef struct ptx_definition {
  ptx_linkage linkage;
  uint32_t alias_of; // 1 + a symbol, or 0
  bool is_opaque;
  ptx_signature signature;
  const char *body; // its `{`
  uint32_t body_line;
} ptx_definition;

struct ptx_module {
  ir_module symbols; // first, so that a program's `module` leads back here
  arena arena;
  VEC(ptx_unit) units;
  VEC(ptx_definition) definitions; // one for each symbol
  map externals;                   // names that units share, to 1 + the index of a symbol
  map by_name;                     // every name, likewise
  map body_variables;              // from where in a body the name is declared, likewise
  unsigned version;                // 87 for ISA 8.7: the highest of the units
  bool has_target_suffix;          // sm_90a
  const void *fatbin;
};

static inline const ptx_module *ptx_module_of(const ir_program *program) {
  return (const ptx_module *)program->module;
}

// A lexer for a unit, to be given its `escape` and then a position.
ptx_lexer ptx_unit_lexer(const ptx_unit *unit, arena *a, diag *error);

// Reads the declarations of the module's last unit and links them.
bool ptx_scan_unit(ptx_module *module, diag *error);

// Declares a name in the module's last unit, and returns its symbol, which may not be new.
uint32_t ptx_link_declare(ptx_module *module, ptx_lexer *lexer, ptx_token name, ir_symbol_kind kind,
                          ptx_linkage linkage);
// A symbol that no name of a unit leads to.
uint32_t ptx_link_add(ptx_module *module, ptx_token name, ir_symbol_kind kind);
// Whether a definition in the last unit is the one to keep. Fails where two are both strong.
bool ptx_link_define(ptx_module *module, ptx_lexer *lexer, uint32_t symbol, ptx_linkage linkage,
                     uint32_t line);
// The symbol that a name means in a unit, or -1.
int ptx_link_find(const ptx_module *module, const ptx_unit *unit, ptx_token name);
