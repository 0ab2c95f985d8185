// The module: its symbols, and which of several declarations of a name counts.
#include <stdlib.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "base/fatal.h"
#include "ptx/linked.h"

enum { MAX_UNIT_BYTES = 1 << 30 };

ptx_lexer ptx_unit_lexer(const ptx_unit *unit, arena *a, diag *error) {
  return (ptx_lexer){.file = unit->source.name,
                     .end = unit->source.text + unit->source.length,
                     .arena = a,
                     .error = error};
}

uint32_t ptx_link_add(ptx_module *module, ptx_token name, ir_symbol_kind kind) {
  ir_symbol symbol = {.name = arena_string(&module->arena, name.text, name.length),
                      .kind = kind,
                      .unit = module->units.count - 1,
                      .file = module->units.items[module->units.count - 1].source.name,
                      .line = name.line};
  VEC_PUSH(&module->arena, &module->symbols.symbols, symbol);
  VEC_PUSH(&module->arena, &module->definitions, (ptx_definition){0});
  uintptr_t *first = map_insert(&module->arena, &module->by_name, name.text, name.length);
  if (!*first) *first = module->definitions.count;
  return module->definitions.count - 1;
}

uint32_t ptx_link_declare(ptx_module *module, ptx_lexer *lexer, ptx_token name, ir_symbol_kind kind,
                          ptx_linkage linkage) {
  ptx_unit *unit = &module->units.items[module->units.count - 1];
  uintptr_t *own = map_insert(&module->arena, &unit->names, name.text, name.length);
  uintptr_t *shared = linkage == PTX_PRIVATE
                          ? own
                          : map_insert(&module->arena, &module->externals, name.text, name.length);
  if (!*own) *own = *shared ? *shared : 1 + ptx_link_add(module, name, kind);
  if (!*shared) *shared = *own;

  uint32_t index = (uint32_t)*own - 1;
  const ir_symbol *symbol = &module->symbols.symbols.items[index];
  if (symbol->kind != kind)
    ptx_fail_at(lexer, name.line, "'%.*s' is declared as something else at %s:%u",
                PTX_SPELLING(name), symbol->file, symbol->line);
  return index;
}

static bool gives_way(ptx_linkage linkage) {
  return linkage == PTX_WEAK || linkage == PTX_COMMON;
}

bool ptx_link_define(ptx_module *module, ptx_lexer *lexer, uint32_t symbol, ptx_linkage linkage,
                     uint32_t line) {
  ir_symbol *target = &module->symbols.symbols.items[symbol];
  ptx_definition *definition = &module->definitions.items[symbol];
  if (target->is_defined && gives_way(linkage)) return false;
  if (target->is_defined && !gives_way(definition->linkage))
    ptx_fail_at(lexer, line, "'%.400s' is already defined at %s:%u", target->name, target->file,
                target->line);
  target->is_defined = true;
  target->unit = module->units.count - 1;
  target->file = lexer->file;
  target->line = line;
  *definition = (ptx_definition){.linkage = linkage};
  return true;
}

static uint32_t follow_alias(const ptx_module *module, uint32_t symbol) {
  uint32_t alias_of = module->definitions.items[symbol].alias_of;
  return alias_of ? alias_of - 1 : symbol;
}

int ptx_link_find(const ptx_module *module, const ptx_unit *unit, ptx_token name) {
  uintptr_t found = map_get(&unit->names, name.text, name.length);
  return found ? (int)follow_alias(module, (uint32_t)found - 1) : -1;
}

// Initial values are read before the `.alias` directives that follow them.
static bool resolve_relocations(ptx_module *module, diag *error) {
  VEC_EACH (symbol, &module->symbols.symbols) {
    VEC_EACH (relocation, &symbol->variable.relocations) {
      relocation->symbol = follow_alias(module, relocation->symbol);
      const ir_symbol *target = &module->symbols.symbols.items[relocation->symbol];
      if (target->kind == IR_IS_VARIABLE && target->variable.space > IR_SPACE_CONST)
        return diag_fail(error, "%s:%u: an initial value cannot hold the address of '%s'",
                         symbol->file, symbol->line, target->name);
    }
  }
  return true;
}

static bool add_unit(ptx_module *module, ptx_text source, diag *error) {
  if (source.length > MAX_UNIT_BYTES)
    return diag_fail(error, "%s: more than %d MiB of PTX", source.name, MAX_UNIT_BYTES >> 20);
  if (source.length >= 3 && memcmp(source.text, "\xEF\xBB\xBF", 3) == 0) {
    source.text += 3;
    source.length -= 3;
  }
  while (source.length && !source.text[source.length - 1]) source.length--;
  source.name = arena_string(&module->arena, source.name, strlen(source.name));
  source.text = arena_string(&module->arena, source.text, source.length);
  VEC_PUSH(&module->arena, &module->units, (ptx_unit){.source = source});

  uint64_t *hash = module->symbols.hash;
  XXH128_hash_t next = XXH3_128bits_withSeed(source.text, source.length, hash[0]);
  hash[0] = next.low64;
  hash[1] = hash[1] * 3 + next.high64;
  return ptx_scan_unit(module, error);
}

ptx_module *ptx_module_open(const ptx_text *units, size_t count, diag *error) {
  ptx_module *module = calloc(1, sizeof *module);
  if (!module) fatal_no_memory();
  bool ok = true;
  for (size_t i = 0; ok && i < count; i++) ok = add_unit(module, units[i], error);
  if (ok && resolve_relocations(module, error)) return module;
  ptx_module_close(module);
  return NULL;
}

void ptx_module_close(ptx_module *module) {
  if (!module) return;
  arena_free(&module->arena);
  free(module);
}

void ptx_module_set_fatbin(ptx_module *module, const void *fatbin) {
  module->fatbin = fatbin;
}

const void *ptx_module_fatbin(const ptx_module *module) {
  return module->fatbin;
}

const ptx_text *ptx_module_unit(const ptx_module *module, size_t index) {
  return index < module->units.count ? &module->units.items[index].source : NULL;
}

const ir_module *ptx_module_symbols(const ptx_module *module) {
  return &module->symbols;
}

int ptx_module_find(const ptx_module *module, const char *name) {
  uintptr_t found = map_get(&module->externals, name, strlen(name));
  if (!found) found = map_get(&module->by_name, name, strlen(name));
  return (int)found - 1;
}
