// From a kernel to the program of everything that it can call.
#include <stdlib.h>

#include "base/bits.h"
#include "base/fatal.h"
#include "ptx/body.h"

typedef struct loader {
  const ptx_module *module;
  ir_program *program;
  ptx_source_index sources;
  arena scratch;
  bool *is_tried;                   // for each symbol
  bool *is_address_taken;           // likewise; NULL until a call through a pointer needs it
  VEC(const ir_instr *) indirect;   // calls whose candidates have not been loaded
  VEC(const ir_function *) callers; // the function of each
  uint32_t visited;                 // how many of the program's functions have had their calls seen
} loader;

// Outside a call, the name of a function can only be taking its address.
static void find_addresses_in_body(loader *l, uint32_t symbol) {
  const ptx_module *module = l->module;
  const ptx_definition *definition = &module->definitions.items[symbol];
  const ptx_unit *unit = &module->units.items[module->symbols.symbols.items[symbol].unit];
  diag ignored; // a body that cannot be read cannot run either
  ptx_lexer lexer = ptx_unit_lexer(unit, &l->scratch, &ignored);
  if (setjmp(lexer.escape)) return;
  ptx_seek(&lexer, definition->body, definition->body_line);
  int depth = 0;
  bool in_call = false;
  do {
    ptx_token token = ptx_take(&lexer);
    depth += ptx_token_is(token, "{") - ptx_token_is(token, "}");
    in_call = ptx_token_is(token, "call") || (in_call && !ptx_token_is(token, ";"));
    int named = token.kind == PTX_NAME && !in_call ? ptx_link_find(module, unit, token) : -1;
    if (named >= 0) l->is_address_taken[named] = true;
  } while (depth > 0 && lexer.token.kind != PTX_END);
}

// Any kernel of the module may have made the pointer, so all of the text counts.
static void find_taken_addresses(loader *l) {
  const ir_module *symbols = &l->module->symbols;
  l->is_address_taken = ARENA_ARRAY(&l->scratch, bool, symbols->symbols.count);
  for (uint32_t i = 0; i < symbols->symbols.count; i++) {
    VEC_EACH (relocation, &symbols->symbols.items[i].variable.relocations)
      l->is_address_taken[relocation->symbol] = true;
    if (l->module->definitions.items[i].body) find_addresses_in_body(l, i);
  }
}

static uint64_t operand_words(const ir_function *function, ir_operand operand) {
  return operand.kind == IR_VARIABLE ? divide_up(function->variables.items[operand.id].size, 4)
                                     : divide_up(function->registers.items[operand.id].bits, 32);
}

static bool operands_fit(const ir_function *caller, const ir_operand *operands, unsigned count,
                         const ptx_declarations *declared) {
  unsigned next = 0;
  VEC_EACH (d, declared) {
    unsigned leaves = ptx_leaf_count(d);
    for (unsigned i = 0; i < leaves; i++)
      if (next == count ||
          operand_words(caller, operands[next++]) != divide_up(d->variable.size / leaves, 4))
        return false;
  }
  return next == count;
}

static bool call_fits(const ir_function *caller, const ir_instr *call,
                      const ptx_signature *signature) {
  return operands_fit(caller, call->dst, call->form.dst_count, &signature->results) &&
         operands_fit(caller, call->src + 1, call->form.src_count - 1U, &signature->params);
}

static bool load_function(loader *l, uint32_t symbol, diag *error) {
  if (l->is_tried[symbol] || !l->module->definitions.items[symbol].body) return true;
  l->is_tried[symbol] = true;
  ir_function *function = ptx_parse_function(l->program, symbol, &l->sources, false, error);
  if (function) ir_add_function(l->program, function);
  return function != NULL;
}

static void replace_with_trap(ir_program *program, ir_function *function, ir_instr *call) {
  ir_builder b = ir_builder_before(program, function, call);
  ir_instr *trap = ir_emit(&b, &IR_FORM(TRAP, IR_NO_TYPE));
  trap->guard = call->guard;
  trap->guard_negated = call->guard_negated;
  ir_remove(call);
}

// What only a pointer leads to may never run, so there a callee that cannot be read is a trap.
static bool visit_call(loader *l, ir_function *caller, ir_instr *call, diag *error) {
  if (call->src[0].kind != IR_SYMBOL) {
    VEC_PUSH(&l->scratch, &l->indirect, call);
    VEC_PUSH(&l->scratch, &l->callers, caller);
    return true;
  }
  uint32_t callee = call->src[0].id;
  bool is_loaded = load_function(l, callee, error);
  if (!l->is_address_taken) return is_loaded;
  if (l->module->definitions.items[callee].body && !ir_find_function(l->program, callee))
    replace_with_trap(l->program, caller, call);
  return true;
}

static bool load_direct_callees(loader *l, diag *error) {
  for (; l->visited < l->program->functions.count; l->visited++) {
    ir_function *function = l->program->functions.items[l->visited];
    VEC_EACH (block, &function->blocks) {
      IR_EACH_INSTR (instr, *block) {
        if (instr->form.op == IR_OP_CALL && !visit_call(l, function, instr, error)) return false;
      }
    }
  }
  return true;
}

static void load_candidates(loader *l) {
  const ir_module *symbols = &l->module->symbols;
  diag ignored;
  find_taken_addresses(l);
  while (l->indirect.count) {
    const ir_instr *call = l->indirect.items[--l->indirect.count];
    const ir_function *caller = l->callers.items[--l->callers.count];
    for (uint32_t i = 0; i < symbols->symbols.count; i++)
      if (l->is_address_taken[i] && symbols->symbols.items[i].kind == IR_IS_FUNCTION &&
          !l->is_tried[i] && call_fits(caller, call, &l->module->definitions.items[i].signature))
        load_function(l, i, &ignored);
    load_direct_callees(l, &ignored);
  }
  for (uint32_t i = 1; i < l->program->functions.count; i++) {
    ir_function *function = l->program->functions.items[i];
    function->is_address_taken = l->is_address_taken[function->symbol];
  }
}

static ir_program *new_program(const ptx_module *module) {
  ir_program *program = calloc(1, sizeof *program);
  if (!program) fatal_no_memory();
  program->module = &module->symbols;
  return program;
}

static ir_program *finish_loading(loader *l, bool has_roots, diag *error) {
  bool ok = has_roots && load_direct_callees(l, error);
  if (ok && l->indirect.count) load_candidates(l);
  arena_free(&l->scratch);
  if (ok) return l->program;
  ir_program_free(l->program);
  return NULL;
}

ir_program *ptx_load_kernel(const ptx_module *module, uint32_t symbol, diag *error) {
  const ir_symbol *kernel = &module->symbols.symbols.items[symbol];
  if (kernel->kind != IR_IS_KERNEL || !kernel->is_defined) {
    diag_fail(error, "the module does not define a kernel '%s'", kernel->name);
    return NULL;
  }
  loader l = {.module = module, .program = new_program(module)};
  l.is_tried = ARENA_ARRAY(&l.scratch, bool, module->symbols.symbols.count);
  return finish_loading(&l, load_function(&l, symbol, error), error);
}

ir_program *ptx_load_functions(const ptx_module *module, const bool *is_root, diag *error) {
  loader l = {.module = module, .program = new_program(module)};
  l.is_tried = ARENA_ARRAY(&l.scratch, bool, module->symbols.symbols.count);
  bool ok = true;
  for (uint32_t i = 0; ok && i < module->symbols.symbols.count; i++)
    ok = !is_root[i] || load_function(&l, i, error);
  return finish_loading(&l, ok, error);
}

bool ptx_module_check(const ptx_module *module, diag *error) {
  bool ok = true;
  for (uint32_t i = 0; ok && i < module->definitions.count; i++) {
    if (!module->definitions.items[i].body) continue;
    ir_program *program = new_program(module);
    ok = ptx_parse_function(program, i, &(ptx_source_index){0}, true, error) != NULL;
    ir_program_free(program);
  }
  return ok;
}
