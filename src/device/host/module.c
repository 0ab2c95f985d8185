#include "device/host/module.h"

#include <stdlib.h>
#include <string.h>

#include "base/bits.h"
#include "base/fatal.h"
#include "device/host/polls.h"

enum { ALLOCATION_ALIGNMENT = 512, MONITORED_GAP = 1024 };

static const ir_symbol *symbol_of(const device_module *module, uint32_t symbol) {
  return &ptx_module_symbols(module->source)->symbols.items[symbol];
}

static uint32_t symbol_count(const ptx_module *source) {
  return ptx_module_symbols(source)->symbols.count;
}

const ir_symbol *host_kernel_symbol(const device_kernel *kernel) {
  return symbol_of(kernel->module, kernel->view.symbol);
}

static bool has_memory(const ir_symbol *symbol) {
  return symbol->kind == IR_IS_VARIABLE && symbol->is_defined &&
         (symbol->variable.space == IR_SPACE_GLOBAL || symbol->variable.space == IR_SPACE_CONST);
}

// Lays the variables out in one allocation at `start`, and returns its size.
static uint64_t place_variables(device_module *module, uint64_t start) {
  uint64_t next = start, most_aligned = ALLOCATION_ALIGNMENT;
  for (uint32_t i = 0; i < symbol_count(module->source); i++) {
    const ir_variable *variable = &symbol_of(module, i)->variable;
    if (!has_memory(symbol_of(module, i))) continue;
    // Programs read byte arrays through wider types than they declare the alignment for.
    uint64_t alignment = MAX_OF(variable->alignment, variable->size >= 256 ? 256U : 16U);
    most_aligned = MAX_OF(most_aligned, alignment);
    module->addresses[i] = align_up(next, alignment);
    next = module->addresses[i] + MAX_OF(variable->size, 1) +
           (module->host->options.monitor ? MONITORED_GAP : 0);
  }
  return next - start + most_aligned - ALLOCATION_ALIGNMENT;
}

static void initialise(const device_module *module, uint32_t symbol) {
  const ir_variable *variable = &symbol_of(module, symbol)->variable;
  uint8_t *memory = (uint8_t *)module->addresses[symbol];
  if (variable->initial_size) memcpy(memory, variable->initial, variable->initial_size);
  VEC_EACH (relocation, &variable->relocations) {
    uint64_t value = module->addresses[relocation->symbol] + (uint64_t)relocation->addend;
    for (unsigned i = 0; i < relocation->byte_count; i++)
      memory[relocation->offset + i] = (uint8_t)(value >> 8 * (relocation->first_byte + i));
  }
}

static device_kernel *new_kernel(device_module *module, uint32_t symbol) {
  device_kernel *kernel = calloc(1, sizeof *kernel);
  if (!kernel) fatal_no_memory();
  kernel->module = module;
  kernel->view =
      (host_kernel){.source = module->source, .symbol = symbol, .options = &module->host->options};
  pthread_mutex_init(&kernel->lock, NULL);
  return kernel;
}

device_module *host_module_load(device *d, const ptx_module *source, diag *error) {
  uint32_t count = symbol_count(source);
  device_module *module = calloc(1, sizeof *module + count * sizeof(uint64_t));
  if (!module) fatal_no_memory();
  module->host = host_of(d);
  module->source = source;
  module->users = 1;
  module->memory.bytes = place_variables(module, 0);
  if (module->memory.bytes) {
    module->memory.start = host_memory_allocate(module->host->memory, module->memory.bytes);
    if (!module->memory.start) {
      diag_fail(error, "out of memory for a module's variables, which need %llu bytes",
                (unsigned long long)module->memory.bytes);
      free(module);
      return NULL;
    }
    place_variables(module, module->memory.start);
  }
  for (uint32_t i = 0; i < count; i++) {
    ir_symbol_kind kind = symbol_of(module, i)->kind;
    if (kind == IR_IS_FUNCTION) module->addresses[i] = ir_function_address(i);
    if (kind == IR_IS_KERNEL) module->addresses[i] = (uint64_t)new_kernel(module, i);
  }
  for (uint32_t i = 0; i < count; i++)
    if (has_memory(symbol_of(module, i))) initialise(module, i);
  return module;
}

void host_module_share_managed(device_module *module, device_module *home) {
  module->home = home->home ? home->home : home;
  module->home->users++;
  uint32_t count = symbol_count(module->source);
  for (uint32_t i = 0; i < count; i++)
    if (symbol_of(module, i)->variable.is_managed) module->addresses[i] = home->addresses[i];
  // Other variables may point to them.
  for (uint32_t i = 0; i < count; i++) {
    const ir_symbol *symbol = symbol_of(module, i);
    if (has_memory(symbol) && !symbol->variable.is_managed) initialise(module, i);
  }
}

static void drop_user(device_module *module) {
  if (--module->users) return;
  if (module->memory.bytes)
    host_memory_release(module->host->memory, module->memory.start, module->memory.bytes);
  free(module);
}

void host_module_unload(device *d, device_module *module) {
  host_device *host = host_of(d);
  for (uint32_t i = 0; i < symbol_count(module->source); i++) {
    if (symbol_of(module, i)->kind != IR_IS_KERNEL) continue;
    device_kernel *kernel = (device_kernel *)module->addresses[i];
    if (kernel->engine_state) host->engine->forget(kernel->engine_state);
    ir_program_free((ir_program *)kernel->view.program);
    free(kernel);
  }
  if (module->home) drop_user(module->home);
  drop_user(module);
}

uint64_t host_module_address(device_module *module, uint32_t symbol) {
  return module->addresses[symbol];
}

static const char *undefined_callee(const ir_module *symbols, const ir_function *function) {
  VEC_EACH (block, &function->blocks) {
    IR_EACH_INSTR (instr, *block) {
      if (instr->form.op != IR_OP_CALL) continue;
      const ir_symbol *callee = &symbols->symbols.items[instr->src[0].id];
      if (!callee->is_defined && !host_builtin(callee->name)) return callee->name;
    }
  }
  return NULL;
}

static bool parse(device_kernel *kernel, diag *error) {
  ir_program *program = ptx_load_kernel(kernel->view.source, kernel->view.symbol, error);
  const device_monitor *monitor = kernel->view.options->monitor;
  if (!program || !ir_lower_with_probes(program, monitor ? monitor->probes : 0, error)) {
    ir_program_free(program);
    return false;
  }
  kernel->view.program = program;
  kernel->may_wait = host_program_may_wait(program);
  for (uint32_t i = 0; i < program->functions.count && !kernel->undefined_callee; i++)
    kernel->undefined_callee = undefined_callee(program->module, program->functions.items[i]);
  return true;
}

device_kernel *host_module_kernel(device_module *module, uint32_t symbol, device_kernel_info *info,
                                  diag *error) {
  if (symbol_of(module, symbol)->kind != IR_IS_KERNEL) {
    diag_fail(error, "%s is not a kernel", symbol_of(module, symbol)->name);
    return NULL;
  }
  device_kernel *kernel = (device_kernel *)module->addresses[symbol];
  pthread_mutex_lock(&kernel->lock);
  bool is_parsed = kernel->view.program || parse(kernel, error);
  pthread_mutex_unlock(&kernel->lock);
  if (!is_parsed) return NULL;
  const ir_program *program = kernel->view.program;
  if (info)
    *info = (device_kernel_info){.shared_bytes = program->shared_bytes,
                                 .local_bytes = program->stack_bytes};
  return kernel;
}
