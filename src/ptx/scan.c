// The top level of a unit. Bodies and debug sections are passed over at the speed of a byte search,
// because a program pays for this on every module and launches few of the kernels.
#include <stdlib.h>

#include "base/bits.h"
#include "ptx/constant.h"
#include "ptx/fatbin.h"
#include "ptx/linked.h"

enum { HIGHEST_MAJOR_VERSION = 9, MAX_KERNEL_PARAM_BYTES = 32764 };

typedef struct scanner {
  ptx_lexer lexer;
  ptx_module *module;
  ptx_unit *unit;
} scanner;

static ir_symbol *symbol_at(const scanner *s, uint32_t index) {
  return &s->module->symbols.symbols.items[index];
}

// version = ".version" major "." minor
static void scan_version(scanner *s) {
  ptx_lexer *lexer = &s->lexer;
  if (!ptx_accept(lexer, ".version"))
    ptx_fail_expecting(lexer, "PTX, which starts with '.version'");
  char *end = NULL;
  unsigned long major = strtoul(lexer->token.text, &end, 10);
  if (lexer->token.kind != PTX_NUMBER || *end != '.')
    ptx_fail_expecting(lexer, "a version such as 9.0");
  if (major > HIGHEST_MAJOR_VERSION)
    PTX_FAIL(lexer, "PTX ISA %.*s is too new: Margay reads versions up to %d",
             PTX_SPELLING(lexer->token), HIGHEST_MAJOR_VERSION);
  unsigned long minor = strtoul(end + 1, NULL, 10);
  s->module->version = MAX_OF(s->module->version, (unsigned)(major * 10 + MIN_OF(minor, 9)));
  ptx_take(lexer);
}

static void set_architecture(scanner *s, ptx_token name) {
  char *suffix = NULL;
  unsigned long target = strtoul(strchr(name.text, '_') + 1, &suffix, 10);
  if (target > PTX_HIGHEST_TARGET && !s->unit->source.may_be_later)
    ptx_fail_at(&s->lexer, name.line, "the target %.*s is too new: build with -arch=sm_%d or lower",
                PTX_SPELLING(name), PTX_HIGHEST_TARGET);
  s->module->symbols.target = MAX_OF(s->module->symbols.target, (unsigned)target);
  s->module->has_target_suffix |= *suffix == 'a';
}

// target = ("sm_" number | "compute_" number | "debug" | "texmode_unified" | ...),+
static void scan_target(scanner *s) {
  do {
    ptx_token name = ptx_expect_name(&s->lexer);
    if (strncmp(name.text, "sm_", 3) == 0 || strncmp(name.text, "compute_", 8) == 0)
      set_architecture(s, name);
    else if (ptx_token_is(name, "debug"))
      s->unit->is_debug = true;
    else if (ptx_token_is(name, "map_f64_to_f32"))
      s->unit->narrows_doubles = true;
    else if (!ptx_token_is(name, "texmode_unified") && !ptx_token_is(name, "texmode_independent"))
      ptx_fail_at(&s->lexer, name.line, "unsupported target '%.*s'", PTX_SPELLING(name));
  } while (ptx_accept(&s->lexer, ","));
}

static void scan_address_size(scanner *s) {
  if (!ptx_accept(&s->lexer, "64"))
    PTX_FAIL(&s->lexer, "only 64-bit addresses are supported: build with -m64");
}

// file = number directory? path ("," timestamp "," size)?
static void scan_file(scanner *s) {
  ptx_lexer *lexer = &s->lexer;
  uint32_t number = (uint32_t)ptx_parse_count(lexer, UINT32_MAX, "a file number");
  const char *path = ptx_expect_string(lexer);
  if (lexer->token.kind == PTX_STRING) {
    const char *folder = path;
    path = ptx_expect_string(lexer);
    if (*folder && *path != '/') {
      char *joined = arena_alloc(lexer->arena, strlen(folder) + strlen(path) + 2);
      stpcpy(stpcpy(stpcpy(joined, folder), "/"), path);
      path = joined;
    }
  }
  while (ptx_accept(lexer, ",")) ptx_parse_integer(lexer);
  const void *key = arena_copy(lexer->arena, &number, sizeof number);
  *map_insert(lexer->arena, &s->unit->files, key, sizeof number) = (uintptr_t)path;
}

// section = name "{" data "}"
static void scan_section(scanner *s) {
  while (s->lexer.token.kind == PTX_DIRECTIVE || s->lexer.token.kind == PTX_NAME)
    ptx_take(&s->lexer);
  ptx_skip_braces(&s->lexer);
}

static void scan_pragma(scanner *s) {
  ptx_skip_pragma(&s->lexer);
}

static uint32_t expect_function(scanner *s) {
  ptx_token name = ptx_expect_name(&s->lexer);
  int symbol = ptx_link_find(s->module, s->unit, name);
  if (symbol < 0 || symbol_at(s, (uint32_t)symbol)->kind != IR_IS_FUNCTION)
    ptx_fail_at(&s->lexer, name.line, "'%.*s' is not a declared function", PTX_SPELLING(name));
  return (uint32_t)symbol;
}

// alias = name "," name ";"
static void scan_alias(scanner *s) {
  uint32_t alias = expect_function(s);
  ptx_expect(&s->lexer, ",");
  uint32_t original = expect_function(s);
  if (!symbol_at(s, alias)->is_defined) s->module->definitions.items[alias].alias_of = original + 1;
  ptx_expect(&s->lexer, ";");
}

static void set_variable(scanner *s, uint32_t symbol, const ptx_declaration *d) {
  symbol_at(s, symbol)->variable = d->variable;
  s->module->definitions.items[symbol].is_opaque = d->is_opaque;
}

// Declarations that do not define a variable still raise its alignment, and common ones its size.
static void link_variable(scanner *s, uint32_t symbol, const ptx_declaration *d,
                          ptx_linkage linkage) {
  ir_variable *variable = &symbol_at(s, symbol)->variable;
  uint32_t alignment = MAX_OF(variable->alignment, d->variable.alignment);
  bool defines =
      linkage != PTX_EXTERN && ptx_link_define(s->module, &s->lexer, symbol, linkage, d->name.line);
  if (defines || !variable->name) set_variable(s, symbol, d);
  if (linkage == PTX_COMMON) variable->size = MAX_OF(variable->size, d->variable.size);
  variable->alignment = alignment;
}

// The parser of the body finds such a variable by where it is declared.
static uint32_t add_body_variable(scanner *s, ptx_token name) {
  uint32_t symbol = ptx_link_add(s->module, name, IR_IS_VARIABLE);
  const void *key = arena_copy(s->lexer.arena, (const void *)&name.text, sizeof name.text);
  *map_insert(s->lexer.arena, &s->module->body_variables, key, sizeof name.text) = symbol + 1;
  return symbol;
}

// variables = specifiers (declarator ("=" initialiser)?),+ ";"
static void scan_variables(scanner *s, ptx_linkage linkage, bool in_body) {
  ptx_lexer *lexer = &s->lexer;
  ptx_declaration specifiers = ptx_parse_specifiers(lexer);
  if (specifiers.variable.space > IR_SPACE_SHARED)
    PTX_FAIL(lexer, ".reg, .local and .param variables must be declared inside a function");
  do {
    ptx_declaration d = ptx_parse_declarator(lexer, &specifiers);
    if (d.is_range) PTX_FAIL(lexer, "a range of .global, .const or .shared names is not supported");
    uint32_t symbol = in_body ? add_body_variable(s, d.name)
                              : ptx_link_declare(s->module, lexer, d.name, IR_IS_VARIABLE, linkage);
    if (ptx_accept(lexer, "=")) ptx_parse_initialiser(lexer, &d, &s->unit->names);
    link_variable(s, symbol, &d, linkage);
  } while (ptx_accept(lexer, ","));
  ptx_expect(lexer, ";");
}

// In an instruction or a parameter, a state space comes straight after a name or a directive.
static void scan_body_variables(scanner *s, ptx_token open) {
  ptx_lexer *lexer = &s->lexer;
  const char *end = lexer->token.text;
  ptx_token_kind before = PTX_PUNCTUATION;
  for (ptx_seek(lexer, open.text, open.line); lexer->token.text < end;) {
    if (before != PTX_NAME && before != PTX_DIRECTIVE &&
        (ptx_at(lexer, ".global") || ptx_at(lexer, ".const")))
      scan_variables(s, PTX_PRIVATE, true);
    else
      before = ptx_take(lexer).kind;
  }
}

static void scan_extents(ptx_lexer *lexer, uint32_t extents[3]) {
  extents[1] = extents[2] = 1;
  unsigned count = 0;
  do extents[count++] = (uint32_t)ptx_parse_count(lexer, 1 << 20, "a size");
  while (count < 3 && ptx_accept(lexer, ","));
}

static uint32_t scan_limit(ptx_lexer *lexer) {
  return (uint32_t)ptx_parse_count(lexer, UINT32_MAX, "a limit");
}

// One of the directives between a function's parameters and its body.
static void scan_tuning(ptx_lexer *lexer, ir_kernel *kernel) {
  if (ptx_accept(lexer, ".maxntid")) {
    uint32_t size[3];
    scan_extents(lexer, size);
    kernel->max_threads = (uint32_t)MIN_OF((uint64_t)size[0] * size[1] * size[2], UINT32_MAX);
  } else if (ptx_accept(lexer, ".reqntid")) {
    scan_extents(lexer, kernel->required_block);
  } else if (ptx_accept(lexer, ".reqnctapercluster")) {
    scan_extents(lexer, kernel->required_cluster);
  } else if (ptx_accept(lexer, ".minnctapersm") || ptx_accept(lexer, ".maxnctapersm")) {
    kernel->min_blocks_per_sm = scan_limit(lexer);
  } else if (ptx_accept(lexer, ".maxnreg")) {
    kernel->max_registers = scan_limit(lexer);
  } else if (ptx_accept(lexer, ".maxclusterrank")) {
    kernel->max_cluster_rank = scan_limit(lexer);
  } else if (ptx_accept(lexer, ".explicitcluster")) {
    kernel->explicit_cluster = true;
  } else if (ptx_accept(lexer, ".blocksareclusters")) {
    kernel->blocks_are_clusters = true;
  } else if (ptx_accept(lexer, ".abi_preserve") || ptx_accept(lexer, ".abi_preserve_control")) {
    scan_limit(lexer);
  } else if (ptx_accept(lexer, ".pragma")) {
    ptx_skip_pragma(lexer);
  } else if (!ptx_accept(lexer, ".noreturn")) {
    ptx_fail_expecting(lexer, "'{' or ';'");
  }
}

static void lay_out_parameters(ptx_lexer *lexer, const ptx_declarations *params,
                               ir_kernel *kernel) {
  VEC_EACH (param, params) {
    if (param->is_register)
      ptx_fail_at(lexer, param->name.line, "a kernel's parameters must be in the .param space");
    uint64_t offset = align_up(kernel->param_bytes, param->variable.alignment);
    if (offset + param->variable.size > MAX_KERNEL_PARAM_BYTES)
      ptx_fail_at(lexer, param->name.line, "a kernel's parameters can have at most %d bytes",
                  MAX_KERNEL_PARAM_BYTES);
    VEC_PUSH(lexer->arena, &kernel->params,
             (ir_parameter){(uint32_t)offset, (uint32_t)param->variable.size});
    kernel->param_bytes = (uint32_t)(offset + param->variable.size);
  }
}

// function = (".attribute" attributes)? parameters name parameters tuning* (body | ";")
static void scan_function(scanner *s, ir_symbol_kind kind, ptx_linkage linkage) {
  ptx_lexer *lexer = &s->lexer;
  ptx_signature signature = {0};
  if (ptx_accept(lexer, ".attribute")) ptx_parse_attributes(lexer);
  if (kind == IR_IS_FUNCTION) signature.results = ptx_parse_parameters(lexer);
  ptx_token name = ptx_expect_name(lexer);
  signature.params = ptx_parse_parameters(lexer);
  ir_kernel kernel = {0};
  if (kind == IR_IS_KERNEL) lay_out_parameters(lexer, &signature.params, &kernel);
  while (lexer->token.kind == PTX_DIRECTIVE) scan_tuning(lexer, &kernel);

  uint32_t symbol = ptx_link_declare(s->module, lexer, name, kind, linkage);
  bool has_body = !ptx_accept(lexer, ";");
  bool counts = has_body ? ptx_link_define(s->module, lexer, symbol, linkage, name.line)
                         : !symbol_at(s, symbol)->is_defined;
  ptx_token open = lexer->token;
  if (counts) {
    ptx_definition *definition = &s->module->definitions.items[symbol];
    definition->signature = signature;
    definition->body = has_body ? open.text : NULL;
    definition->body_line = open.line;
    symbol_at(s, symbol)->kernel = kernel;
  }
  if (has_body && ptx_skip_braces(lexer) && counts) scan_body_variables(s, open);
}

static ptx_linkage scan_linkage(ptx_lexer *lexer) {
  if (ptx_accept(lexer, ".visible")) return PTX_VISIBLE;
  if (ptx_accept(lexer, ".extern")) return PTX_EXTERN;
  if (ptx_accept(lexer, ".weak")) return PTX_WEAK;
  return ptx_accept(lexer, ".common") ? PTX_COMMON : PTX_PRIVATE;
}

// item = directive | linkage? (".entry" function | ".func" function | variables)
static void scan_item(scanner *s) {
  static const struct {
    const char *name;
    void (*scan)(scanner *s);
  } directives[] = {
      {".target", scan_target}, {".address_size", scan_address_size},
      {".file", scan_file},     {".section", scan_section},
      {".pragma", scan_pragma}, {".alias", scan_alias},
  };
  ptx_lexer *lexer = &s->lexer;
  for (size_t i = 0; i < COUNT_OF(directives); i++) {
    if (!ptx_accept(lexer, directives[i].name)) continue;
    directives[i].scan(s);
    return;
  }
  ptx_linkage linkage = scan_linkage(lexer);
  if (ptx_accept(lexer, ".entry"))
    scan_function(s, IR_IS_KERNEL, linkage);
  else if (ptx_accept(lexer, ".func"))
    scan_function(s, IR_IS_FUNCTION, linkage);
  else if (ptx_at_declaration(lexer))
    scan_variables(s, linkage, false);
  else if (!ptx_accept(lexer, ";"))
    ptx_fail_expecting(lexer, "a kernel, function or variable");
}

// unit = version ".target" target item*
bool ptx_scan_unit(ptx_module *module, diag *error) {
  ptx_unit *unit = &module->units.items[module->units.count - 1];
  scanner s = {ptx_unit_lexer(unit, &module->arena, error), module, unit};
  if (setjmp(s.lexer.escape)) return false;
  ptx_seek(&s.lexer, unit->source.text, 1);
  scan_version(&s);
  ptx_expect(&s.lexer, ".target");
  scan_target(&s);
  while (s.lexer.token.kind != PTX_END) scan_item(&s);
  return true;
}
