// Links a module with probes, has them put in, and reads the printed result back.
#include <stdlib.h>
#include <string.h>

#include "base/bits.h"
#include "base/fatal.h"
#include "ir/execute.h"
#include "ptx/counters/inline.h"
#include "ptx/counters/insert.h"
#include "ptx/linked.h"

enum {
  FIRST_WITH_REDUX = 80,
  FIRST_WITH_SYNC_SHUFFLES = 70, // older code cannot be given a later target
  REGISTERS_IN_BLOCK = 65536,
  MOST_REGISTERS = 255,
  MOST_COUNTERS = 1 << 20, // whose offsets fit in 32 bits
};

const char *const ptx_point_names[PTX_POINT_COUNT] = {"block", "branch", "access", "exit"};

// From texts.S.
extern const char ptx_blocks_text[], ptx_branches_text[], ptx_memory_text[], ptx_processors_text[],
    ptx_add_text[], ptx_add_by_warp_text[], ptx_add_by_thread_text[];

static ptx_text text_of(const char *name, const char *text) {
  return (ptx_text){.name = name, .text = text, .length = strlen(text)};
}

ptx_text ptx_builtin_probe(const char *name, size_t length) {
  const ptx_text all[] = {
      text_of("blocks", ptx_blocks_text), text_of("branches", ptx_branches_text),
      text_of("memory", ptx_memory_text), text_of("processors", ptx_processors_text)};
  for (size_t i = 0; i < COUNT_OF(all); i++)
    if (strlen(all[i].name) == length && memcmp(all[i].name, name, length) == 0) return all[i];
  return (ptx_text){0};
}

// NULL where the symbol is no probe.
static const char *counter_name(const ir_symbol *symbol, ptx_point *point) {
  for (*point = 0; symbol->kind == IR_IS_FUNCTION && *point < PTX_POINT_COUNT; ++*point) {
    char prefix[32];
    int length = snprintf(prefix, sizeof prefix, "margay_at_%s_", ptx_point_names[*point]);
    if (symbol->is_defined && strncmp(symbol->name, prefix, (size_t)length) == 0)
      return symbol->name + length;
  }
  return NULL;
}

static bool has_sizes(const ptx_declarations *list, const uint8_t *sizes) {
  VEC_EACH (declaration, list) {
    if (declaration->variable.is_array || declaration->variable.size != *sizes++) return false;
  }
  return !*sizes;
}

bool ptx_probe_check(const ptx_text *probe, diag *error) {
  static const uint8_t result[] = {4, 0},
                       parameters[PTX_POINT_COUNT][4] = {{0}, {4}, {8, 4, 4}, {8}};
  ptx_module *module = ptx_module_open(probe, 1, error);
  if (!module) return false;
  bool ok = ptx_module_check(module, error), has_any = false;
  for (uint32_t i = 0; ok && i < module->definitions.count; i++) {
    const ir_symbol *symbol = &module->symbols.symbols.items[i];
    const ptx_signature *signature = &module->definitions.items[i].signature;
    ptx_point point = 0;
    if (!counter_name(symbol, &point)) continue;
    has_any = true;
    if (!has_sizes(&signature->results, result) ||
        !has_sizes(&signature->params, parameters[point]))
      ok = diag_fail(error, "%s:%u: %s does not have the parameters that margay/probe.h gives",
                     symbol->file, symbol->line, symbol->name);
  }
  ptx_module_close(module);
  if (!ok || has_any) return ok;
  return diag_fail(error, "%s has no probe; see margay/probe.h, and build with -ptx -rdc=true",
                   probe->name);
}

static bool is_of_probe(const ir_symbol *symbol, const ptx_probe_request *request) {
  enum { UNITS_THAT_ADD = 2 };
  return symbol->unit < UNITS_THAT_ADD + request->probe_count;
}

// The probes' units come first, so that where both have an inline function, theirs is kept.
static ptx_module *link_with_probes(const ptx_module *source, const ptx_probe_request *request,
                                    diag *error) {
  arena scratch = {0};
  VEC(ptx_text) units = {0};
  bool has_redux =
      request->capability >= FIRST_WITH_REDUX && source->symbols.target >= FIRST_WITH_SYNC_SHUFFLES;
  VEC_PUSH(&scratch, &units, text_of("counters", ptx_add_text));
  VEC_PUSH(&scratch, &units,
           text_of("counters", has_redux ? ptx_add_by_warp_text : ptx_add_by_thread_text));
  for (size_t i = 0; i < request->probe_count; i++) VEC_PUSH(&scratch, &units, request->probes[i]);
  VEC_EACH (unit, &source->units) VEC_PUSH(&scratch, &units, unit->source);
  ptx_module *linked = ptx_module_open(units.items, units.count, error);
  arena_free(&scratch);
  return linked;
}

// The kernel must still fit the largest block that it did.
static void limit_registers(ir_symbol *symbol, const map *registers) {
  enum { WARPS_AT_ONCE = 4, REGISTER_UNIT = 8, MOST_THREADS = 1024 };
  ir_kernel *kernel = &symbol->kernel;
  if (kernel->max_threads || kernel->max_registers || kernel->required_block[0]) return;
  uint64_t used = align_up(map_get(registers, symbol->name, strlen(symbol->name)), REGISTER_UNIT);
  unsigned unit = WARPS_AT_ONCE * IR_WARP_SIZE;
  uint64_t threads = MIN_OF(REGISTERS_IN_BLOCK / MAX_OF(used, 1) / unit * unit, MOST_THREADS);
  uint64_t most = REGISTERS_IN_BLOCK / MAX_OF(threads, 1) / REGISTER_UNIT * REGISTER_UNIT;
  kernel->max_registers = (uint32_t)MIN_OF(most, MOST_REGISTERS);
}

static bool callee_can_exit(const ir_program *program) {
  VEC_EACH (function, &program->functions) {
    if (program->module->symbols.items[(*function)->symbol].kind == IR_IS_KERNEL) continue;
    VEC_EACH (block, &(*function)->blocks) {
      if ((*block)->ending == IR_EXIT) return true;
    }
  }
  return false;
}

static bool is_constant(const ir_function *probe) {
  const ir_block *entry = probe->blocks.items[0];
  return entry->ending == IR_RETURN && entry->first && entry->first == entry->last &&
         entry->first->form.op == IR_OP_ST && entry->first->src[1].kind == IR_IMM;
}

static void insert_all(ptx_module *linked, ir_program *program, const ptx_probe_request *request,
                       ptx_counters *counters) {
  ir_symbol *symbols = linked->symbols.symbols.items;
  ptx_inserter inserter = {program, counters,
                           .add = (uint32_t)ptx_module_find(linked, "margay_add"),
                           .add_each = (uint32_t)ptx_module_find(linked, "margay_add_each"),
                           .may_keep_sums = !callee_can_exit(program)};
  bool *is_ours = ARENA_ARRAY(&program->arena, bool, linked->definitions.count);
  for (uint32_t i = 0; i < linked->definitions.count; i++) {
    ptx_probe probe = {.symbol = i};
    is_ours[i] = is_of_probe(&symbols[i], request);
    const char *name = counter_name(&symbols[i], &probe.point);
    if (!name || !is_ours[i]) continue;
    probe.is_constant = is_constant(ir_find_function(program, i));
    probe.name = arena_string(&counters->arena, name, strlen(name));
    VEC_PUSH(&program->arena, &inserter.probes, probe);
  }
  VEC_EACH (function, &program->functions) {
    ir_symbol *symbol = &symbols[(*function)->symbol];
    if (is_ours[(*function)->symbol]) continue;
    ptx_insert_probes(&inserter, *function);
    ptx_inline_calls(program, *function, is_ours);
    if (symbol->kind == IR_IS_KERNEL) limit_registers(symbol, request->registers);
  }
  symbols[ptx_module_find(linked, PTX_COUNTS)].variable.size = ptx_count_bytes(counters);
}

static ptx_module *reopen(const ir_program *program, const char *name, diag *error) {
  char *text = NULL, new_name[sizeof(diag)];
  size_t length = 0;
  FILE *out = fatal_memory_stream(&text, &length);
  ptx_print_module(out, program);
  fclose(out);
  snprintf(new_name, sizeof new_name, "%s with probes", name);
  ptx_module *module = ptx_module_open(&(ptx_text){new_name, text, length, true}, 1, error);
  free(text);
  return module;
}

ptx_module *ptx_add_probes(const ptx_module *source, const ptx_probe_request *request,
                           ptx_counters *counters, diag *error) {
  ptx_module *linked = link_with_probes(source, request, error), *result = NULL;
  if (!linked) return NULL;
  bool *is_root = ARENA_ARRAY(&linked->arena, bool, linked->definitions.count);
  for (uint32_t i = 0; i < linked->definitions.count; i++) {
    const ir_symbol *symbol = &linked->symbols.symbols.items[i];
    is_root[i] = !request->kernel || is_of_probe(symbol, request) ||
                 strcmp(symbol->name, request->kernel) == 0;
  }
  const char *name = source->units.items[0].source.name;
  ir_program *program = ptx_load_functions(linked, is_root, error);
  if (program) insert_all(linked, program, request, counters);
  if (counters->list.count > MOST_COUNTERS)
    diag_fail(error, "%s: the probes would need more than %d counters", name, MOST_COUNTERS);
  else if (program)
    result = reopen(program, name, error);
  ir_program_free(program);
  ptx_module_close(linked);
  return result;
}

ptx_load ptx_count_load(const uint64_t *counts, uint32_t counter, unsigned processors) {
  ptx_load load = {0};
  uint64_t most = 0, used = 0;
  for (uint32_t i = 0; i < PTX_COUNT_COPIES; i++) {
    uint64_t count = counts[ptx_count_index(counter, i)];
    load.total += count;
    most = MAX_OF(most, count);
    used += count != 0;
  }
  if (!most) return load;
  load.imbalance = (double)most * (double)used / (double)load.total;
  load.utilisation = (double)load.total / (double)most / (double)MAX_OF(processors, used);
  return load;
}
