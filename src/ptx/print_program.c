// A program as a module of its own: the kernel, with only the functions and variables that it uses.
#include <inttypes.h>

#include "base/bits.h"
#include "ptx/linked.h"
#include "ptx/printer.h"

typedef struct needs {
  arena arena;
  bool *is_needed; // for each symbol
  VEC(uint32_t) pending;
} needs;

static void need(needs *n, uint32_t symbol) {
  if (!n->is_needed[symbol]) VEC_PUSH(&n->arena, &n->pending, symbol);
  n->is_needed[symbol] = true;
}

static void need_operands(needs *n, const ir_function *function) {
  VEC_EACH (block, &function->blocks) {
    IR_EACH_INSTR (instr, *block) {
      for (unsigned i = 0; i < instr->form.src_count; i++)
        if (instr->src[i].kind == IR_SYMBOL) need(n, instr->src[i].id);
    }
  }
}

static needs find_needs(const ir_program *program, bool has_all_variables) {
  const ir_symbol *symbols = program->module->symbols.items;
  needs n = {0};
  n.is_needed = ARENA_ARRAY(&n.arena, bool, program->module->symbols.count);
  VEC_EACH (function, &program->functions) {
    if (symbols[(*function)->symbol].kind != IR_IS_KERNEL) need(&n, (*function)->symbol);
    need_operands(&n, *function);
  }
  for (uint32_t id = 0; has_all_variables && id < program->module->symbols.count; id++)
    if (symbols[id].kind == IR_IS_VARIABLE && symbols[id].is_defined) need(&n, id);
  while (n.pending.count) {
    const ir_symbol *symbol = &program->module->symbols.items[n.pending.items[--n.pending.count]];
    VEC_EACH (relocation, &symbol->variable.relocations) need(&n, relocation->symbol);
  }
  return n;
}

static void print_declared_list(const ptx_printer *p, const ptx_declarations *list, char letter) {
  fputc('(', p->out);
  for (uint32_t i = 0; i < list->count; i++) {
    const ptx_declaration *d = &list->items[i];
    if (i) fputs(", ", p->out);
    if (d->is_register)
      fprintf(p->out, ".reg .%s ", ir_types[d->type].name);
    else
      ptx_print_specifiers(p, &d->variable);
    fprintf(p->out, "%%%c%u", letter, i);
    if (!d->is_register) ptx_print_dimension(p, &d->variable);
  }
  fputc(')', p->out);
}

// The kernel only takes the address of a function that is defined and not loaded, so any body does.
static void print_absent_function(const ptx_printer *p, uint32_t id) {
  const ir_symbol *symbol = &p->program->module->symbols.items[id];
  const ptx_signature *signature = &ptx_module_of(p->program)->definitions.items[id].signature;
  bool is_extern = !symbol->is_defined || symbol->kind == IR_IS_KERNEL;
  fputs(is_extern ? ".extern " : "", p->out);
  fputs(symbol->kind == IR_IS_KERNEL ? ".entry " : ".func ", p->out);
  if (signature->results.count) {
    print_declared_list(p, &signature->results, 'r');
    fputc(' ', p->out);
  }
  ptx_print_symbol_name(p, id);
  print_declared_list(p, &signature->params, 'a');
  fputs(is_extern ? ";\n" : " { trap; }\n", p->out);
}

static void print_prototype(ptx_printer *p, uint32_t id) {
  p->function = ir_find_function(p->program, id);
  if (!p->function) {
    print_absent_function(p, id);
    return;
  }
  ptx_print_header(p);
  fputs(";\n", p->out);
}

static void print_address(const ptx_printer *p, const ir_relocation *relocation) {
  bool is_masked = relocation->byte_count == 1;
  if (is_masked) fprintf(p->out, "0x%llX(", 0xFFULL << 8 * relocation->first_byte);
  if (relocation->is_generic) fputs("generic(", p->out);
  ptx_print_symbol_name(p, relocation->symbol);
  if (relocation->is_generic) fputc(')', p->out);
  if (relocation->addend) fprintf(p->out, "+%" PRId64, relocation->addend);
  if (is_masked) fputc(')', p->out);
}

static void print_initial_value(const ptx_printer *p, const ir_variable *variable) {
  uint32_t next = 0;
  fputs(variable->is_array ? " = {" : " = ", p->out);
  for (uint64_t offset = 0; offset < variable->initial_size; offset += variable->element_bytes) {
    if (offset) fputs(", ", p->out);
    uint64_t bits = 0;
    memcpy(&bits, variable->initial + offset, MIN_OF(variable->element_bytes, sizeof bits));
    if (next < variable->relocations.count && variable->relocations.items[next].offset == offset)
      print_address(p, &variable->relocations.items[next++]);
    else
      fprintf(p->out, "%" PRIu64, bits);
  }
  if (variable->is_array) fputc('}', p->out);
}

static void print_variable(const ptx_printer *p, uint32_t id, bool is_extern) {
  const ir_variable *variable = &p->program->module->symbols.items[id].variable;
  if (is_extern) fputs(".extern ", p->out);
  ptx_print_specifiers(p, variable);
  ptx_print_symbol_name(p, id);
  ptx_print_dimension(p, variable);
  if (!is_extern && variable->initial_size) print_initial_value(p, variable);
  fputs(";\n", p->out);
}

// An initial value may name only what is already declared, and linking can have upset that order.
static void print_variable_after_targets(const ptx_printer *p, needs *n, uint32_t id,
                                         unsigned depth) {
  const ir_symbol *symbol = &p->program->module->symbols.items[id];
  if (!n->is_needed[id] || symbol->kind != IR_IS_VARIABLE || depth > PTX_MAX_NESTING) return;
  n->is_needed[id] = false;
  VEC_EACH (relocation, &symbol->variable.relocations)
    print_variable_after_targets(p, n, relocation->symbol, depth + 1);
  print_variable(p, id, !symbol->is_defined);
}

static void print_symbols(ptx_printer *p, bool has_all_variables) {
  const ir_module *module = p->program->module;
  needs n = find_needs(p->program, has_all_variables);
  for (uint32_t id = 0; id < module->symbols.count; id++)
    if (n.is_needed[id] && module->symbols.items[id].kind != IR_IS_VARIABLE) print_prototype(p, id);
  for (uint32_t id = 0; id < module->symbols.count; id++)
    print_variable_after_targets(p, &n, id, 0);
  arena_free(&n.arena);
}

static void print_quoted(FILE *out, const char *text) {
  fputc('"', out);
  for (const uint8_t *c = (const uint8_t *)text; *c; c++) {
    if (*c < ' ' || *c == '"' || *c == '\\')
      fprintf(out, "\\%03o", *c);
    else
      fputc(*c, out);
  }
  fputc('"', out);
}

// Files are numbered from 1 in order of appearance. Returns the number of each source's.
static const uint32_t *print_files(arena *a, FILE *out, const ir_program *program) {
  uint32_t *numbers = ARENA_ARRAY(a, uint32_t, program->sources.count);
  map files = {0};
  bool has_inlining = false;
  for (uint32_t i = 0; i < program->sources.count; i++) {
    const ir_source *source = &program->sources.items[i];
    uintptr_t *number = map_insert(a, &files, source->file, strlen(source->file));
    if (!*number) {
      *number = files.count;
      fprintf(out, ".file %u ", files.count);
      print_quoted(out, source->file);
      fputc('\n', out);
    }
    numbers[i] = (uint32_t)*number;
    has_inlining |= source->inlined_at != 0;
  }
  if (has_inlining) fputs(".section .debug_str {\n$inlined:\n  .b8 0\n}\n", out);
  return numbers;
}

static void print_all(FILE *out, const ir_program *program, bool has_all_variables) {
  const ptx_module *module = ptx_module_of(program);
  const ir_function *kernel = program->functions.items[0];
  fprintf(out, ".version %u.%u\n.target sm_%u%s\n.address_size 64\n\n", module->version / 10,
          module->version % 10, module->symbols.target, module->has_target_suffix ? "a" : "");
  arena scratch = {0};
  ptx_printer p = {out, program, .line_end = "\n"};
  if (kernel->is_lowered)
    fprintf(out, "// %u bytes of static shared memory, %u of stack%s\n", program->shared_bytes,
            program->stack_bytes, program->is_recursive ? " and more by recursion" : "");
  else
    p.file_numbers = print_files(&scratch, out, program);
  print_symbols(&p, has_all_variables);
  VEC_EACH (function, &program->functions) {
    p.function = *function;
    p.source = 0;
    fputc('\n', out);
    ptx_print_definition(&p);
  }
  arena_free(&scratch);
}

void ptx_print_program(FILE *out, const ir_program *program) {
  print_all(out, program, false);
}

void ptx_print_module(FILE *out, const ir_program *program) {
  print_all(out, program, true);
}
