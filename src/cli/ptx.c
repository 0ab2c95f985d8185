// `margay ptx`: shows the device code of a binary or a .ptx file.
#include <errno.h>
#include <getopt.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "base/bits.h"
#include "base/file.h"
#include "cli/cli.h"
#include "ptx/fatbin.h"

static const size_t MAX_FILE_BYTES = (size_t)4 << 30;

static const char usage[] =
    "usage: margay ptx [ACTION] [--kernel NAME] FILE\n"
    "\n"
    "FILE is a program, shared library, object file, fat binary, cubin or .ptx file.\n"
    "\n"
    "  --list         its modules, kernels and variables (the default)\n"
    "  --extract      its PTX, as it was written\n"
    "  --verify       check that Margay can load every kernel\n"
    "  --print        each kernel with all that it uses, as a PTX module of its own\n"
    "  --ir           each kernel as Margay runs it\n"
    "  --cfg          each kernel's control-flow graph, for Graphviz's dot\n"
    "  --kernel NAME  only this kernel or, if there is none, those with NAME in their names\n";

typedef enum action { LIST = 1, EXTRACT, VERIFY, PRINT, IR, CFG } action;

// What the runtime would load as one module.
typedef struct found_module {
  const char *name;
  ptx_fatbins fatbins; // none for PTX text or a cubin
  ptx_bundle bundle;
  ptx_module *linked;
} found_module;

typedef struct session {
  action action;
  const char *path, *kernel;
  bool kernel_is_exact;
  arena arena;
  VEC(found_module) modules;
  unsigned kernel_count;
  bool failed;
} session;

static void report(session *s, const diag *error) {
  fprintf(stderr, "margay: %s\n", error->text);
  s->failed = true;
}

static const char *numbered_name(session *s, const char *name, unsigned number) {
  char text[PATH_MAX];
  snprintf(text, sizeof text, "%s[%u]", name, number);
  return arena_string(&s->arena, text, strlen(text));
}

static found_module *add_module(session *s) {
  VEC_PUSH(&s->arena, &s->modules, (found_module){.name = s->path});
  return &s->modules.items[s->modules.count - 1];
}

// With -rdc, the relocatable fat binaries together are one module. What nvlink made of them has
// machine code alone, and without -rdc it is there too, but empty.
static void group_fatbins(session *s, const ptx_fatbins *fatbins) {
  ptx_fatbins relocatable = {0};
  VEC_EACH (fatbin, fatbins) {
    if (fatbin->is_relocatable) VEC_PUSH(&s->arena, &relocatable, *fatbin);
  }
  if (relocatable.count) add_module(s)->fatbins = relocatable;
  VEC_EACH (fatbin, fatbins) {
    bool is_linked = !ptx_fatbin_choose(fatbin, PTX_ENTRY_PTX, UINT_MAX) &&
                     (relocatable.count || (fatbins->count > 1 && ptx_fatbin_is_empty(fatbin)));
    if (fatbin->is_relocatable || is_linked) continue;
    found_module *module = add_module(s);
    VEC_PUSH(&s->arena, &module->fatbins, *fatbin);
  }
  for (uint32_t i = 0; s->modules.count > 1 && i < s->modules.count; i++)
    s->modules.items[i].name = numbered_name(s, s->path, i + 1);
}

static bool find_fatbins(session *s, ptx_bytes file, ptx_fatbins *fatbins, diag *error) {
  if (ptx_is_fatbin(file)) {
    VEC_PUSH(&s->arena, fatbins, (ptx_fatbin){0});
    return ptx_fatbin_open(&s->arena, file, fatbins->items, error);
  }
  ptx_elf elf;
  if (!ptx_is_elf(file)) return true;
  if (!ptx_elf_open(file, &elf))
    return diag_fail(error, "the ELF file is truncated or damaged, or is not 64-bit");
  if (elf.is_cubin) return true;
  if (!ptx_find_fatbins(&s->arena, &elf, fatbins, error)) return false;
  return fatbins->count || diag_fail(error, "there is no CUDA device code in this file");
}

static bool fill_bundle(session *s, found_module *module, ptx_bytes file, diag *error) {
  if (!module->fatbins.count)
    return ptx_bundle_add(&module->bundle, module->name, file.data, file.size, error) ==
           PTX_IMAGE_OK;
  for (uint32_t i = 0; i < module->fatbins.count; i++) {
    const char *name =
        module->fatbins.count > 1 ? numbered_name(s, module->name, i + 1) : module->name;
    if (ptx_bundle_add_fatbin(&module->bundle, name, &module->fatbins.items[i], error) !=
        PTX_IMAGE_OK)
      return diag_prefix(error, "%s", name);
  }
  return true;
}

// Extracting needs no parse, so that text which does not parse can be looked at.
static void open_module(session *s, found_module *module, ptx_bytes file) {
  diag error;
  bool ok = fill_bundle(s, module, file, &error);
  if (ok && (s->action != EXTRACT || s->kernel)) {
    module->linked =
        ptx_module_open(module->bundle.units.items, module->bundle.units.count, &error);
    ok = module->linked != NULL;
  }
  if (!ok) report(s, &error);
  if (module->linked && s->kernel)
    s->kernel_is_exact |= ptx_module_find(module->linked, s->kernel) >= 0;
}

static bool is_chosen(const session *s, const ir_symbol *symbol) {
  if (symbol->kind != IR_IS_KERNEL || !symbol->is_defined) return false;
  if (!s->kernel) return true;
  return s->kernel_is_exact ? strcmp(symbol->name, s->kernel) == 0
                            : strstr(symbol->name, s->kernel) != NULL;
}

static void list_entries(const ptx_fatbin *fatbin) {
  static const char *const packings[] = {
      [PTX_PLAIN] = "", [PTX_ZSTD] = ", zstd", [PTX_LZ4] = ", LZ4"};
  VEC_EACH (entry, &fatbin->entries) {
    const char *kind = entry->kind == PTX_ENTRY_PTX     ? "ptx"
                       : entry->kind == PTX_ENTRY_CUBIN ? "cubin"
                       : entry->kind == PTX_ENTRY_LTO   ? "lto"
                                                        : "other";
    printf("  %-8s sm_%u, %lu bytes%s\n", kind, entry->target, entry->size,
           packings[entry->compression]);
  }
}

static void list_kernel(const found_module *module, const ir_symbol *symbol) {
  printf("  kernel   %s: %u bytes of parameters", symbol->name, symbol->kernel.param_bytes);
  VEC_EACH (count, &module->bundle.register_counts) {
    if (strcmp(count->kernel, symbol->name) == 0) printf(", %u registers", count->registers);
  }
  putchar('\n');
}

static void list_variable(const ir_symbol *symbol) {
  const ir_variable *variable = &symbol->variable;
  if (!symbol->is_defined || variable->space > IR_SPACE_CONST) return;
  const char *space = variable->space == IR_SPACE_CONST ? "constant" : "global";
  printf("  %-8s %s: %lu bytes\n", variable->is_managed ? "managed" : space, symbol->name,
         variable->size);
}

static bool lower_and_verify(ir_program *program, diag *error) {
  if (!ir_lower(program, error)) return false;
  VEC_EACH (function, &program->functions) {
    if (!ir_verify(program, *function, error)) return false;
  }
  return true;
}

static void show_kernel(session *s, const found_module *module, uint32_t symbol) {
  diag error;
  ir_program *program = ptx_load_kernel(module->linked, symbol, &error);
  bool needs_lowering = s->action == VERIFY || s->action == IR;
  if (!program || (needs_lowering && !lower_and_verify(program, &error)))
    report(s, &error);
  else if (s->action == CFG)
    ptx_print_graph(stdout, program);
  else if (s->action != VERIFY)
    ptx_print_program(stdout, program);
  ir_program_free(program);
}

// Returns how many kernels were chosen.
static unsigned show_symbols(session *s, const found_module *module) {
  const ir_module *symbols = ptx_module_symbols(module->linked);
  unsigned count = 0;
  for (uint32_t i = 0; i < symbols->symbols.count; i++) {
    const ir_symbol *symbol = &symbols->symbols.items[i];
    if (s->action == LIST && !s->kernel && symbol->kind == IR_IS_VARIABLE) list_variable(symbol);
    if (!is_chosen(s, symbol)) continue;
    count++;
    if (s->action == LIST)
      list_kernel(module, symbol);
    else if (s->action != EXTRACT)
      show_kernel(s, module, i);
  }
  return count;
}

static void show_module(session *s, const found_module *module) {
  if (s->action == LIST) {
    printf("%s\n", module->name);
    VEC_EACH (fatbin, &module->fatbins) list_entries(fatbin);
  }
  unsigned chosen = module->linked ? show_symbols(s, module) : 0;
  s->kernel_count += chosen;
  diag error;
  if (s->action == VERIFY && module->linked && !s->kernel && !s->failed &&
      !ptx_module_check(module->linked, &error))
    report(s, &error);
  if (s->action != EXTRACT || (s->kernel && !chosen)) return;
  VEC_EACH (unit, &module->bundle.units) fwrite(unit->text, 1, unit->length, stdout);
}

static void show_file(session *s, ptx_bytes file) {
  diag error;
  ptx_fatbins fatbins = {0};
  if (!find_fatbins(s, file, &fatbins, &error)) {
    diag_prefix(&error, "%s", s->path);
    report(s, &error);
    return;
  }
  group_fatbins(s, &fatbins);
  if (!fatbins.count) add_module(s);
  VEC_EACH (module, &s->modules) open_module(s, module, file);
  VEC_EACH (module, &s->modules) {
    show_module(s, module);
    ptx_module_close(module->linked);
    arena_free(&module->bundle.arena);
  }
  if (s->failed) return;
  if (s->kernel && !s->kernel_count) {
    diag_fail(&error, "%s: no kernel has '%s' in its name: see `margay ptx --list`", s->path,
              s->kernel);
    report(s, &error);
  } else if (s->action == VERIFY) {
    printf("%s: %u kernel%s verified\n", s->path, s->kernel_count, s->kernel_count == 1 ? "" : "s");
  }
}

#define SEE_HELP "; see margay ptx --help"

// Returns an exit status, or -1 to go on.
static int parse_options(session *s, int argc, char **argv) {
  static const struct option options[] = {
      {"list", no_argument, NULL, LIST},
      {"extract", no_argument, NULL, EXTRACT},
      {"verify", no_argument, NULL, VERIFY},
      {"print", no_argument, NULL, PRINT},
      {"ir", no_argument, NULL, IR},
      {"cfg", no_argument, NULL, CFG},
      {"kernel", required_argument, NULL, 'k'},
      {"help", no_argument, NULL, 'h'},
      {0},
  };
  optind = 0;
  for (int option = 0; (option = getopt_long(argc, argv, ":h", options, NULL)) != -1;) {
    if (option == 'h') return fputs(usage, stdout) < 0;
    if (option == '?') return cli_fail(CLI_USAGE, "unknown option '%s'" SEE_HELP, argv[optind - 1]);
    if (option == ':') return cli_fail(CLI_USAGE, "%s needs a name" SEE_HELP, argv[optind - 1]);
    if (option != 'k' && s->action)
      return cli_fail(CLI_USAGE, "ptx takes only one action" SEE_HELP);
    if (option == 'k')
      s->kernel = optarg;
    else
      s->action = (action)option;
  }
  if (optind + 1 != argc) return cli_fail(CLI_USAGE, "ptx needs one file" SEE_HELP);
  s->path = argv[optind];
  if (!s->action) s->action = LIST;
  return -1;
}

int cli_ptx(int argc, char **argv) {
  session s = {0};
  int status = parse_options(&s, argc, argv);
  if (status >= 0) return status;
  diag error;
  size_t size = 0;
  char *file = file_read(s.path, MAX_FILE_BYTES, &size, &error);
  if (file)
    show_file(&s, (ptx_bytes){(const uint8_t *)file, size});
  else
    report(&s, &error);
  if (fflush(stdout) != 0 || ferror(stdout)) {
    diag_fail(&error, "cannot write the output: %s", strerror(errno));
    report(&s, &error);
  }
  free(file);
  arena_free(&s.arena);
  return s.failed ? EXIT_FAILURE : EXIT_SUCCESS;
}
