#include "runtime/module.h"

#include <stdlib.h>
#include <string.h>

#include "base/bits.h"
#include "runtime/attributes.h"
#include "runtime/counts.h"
#include "runtime/launch.h"
#include "runtime/memory.h"

// For a kernel that came without a cubin: few enough to allow a full processor.
enum { ASSUMED_REGISTERS = 32 };

static void destroy(void *module) {
  rt_module_destroy(module);
}

const rt_class rt_module_class = {destroy}, rt_function_class = {0};

static const ir_module *symbols_of(const rt_module *module) {
  return ptx_module_symbols(module->library->source);
}

static bool is_in_memory(const ir_symbol *symbol) {
  return symbol->kind == IR_IS_VARIABLE && symbol->is_defined &&
         (symbol->variable.space == IR_SPACE_GLOBAL || symbol->variable.space == IR_SPACE_CONST);
}

static rt_variable variable_at(const rt_module *module, uint32_t symbol) {
  const ir_variable *variable = &symbols_of(module)->symbols.items[symbol].variable;
  const device *backend = rt_backend(module->object.context);
  return (rt_variable){backend->ops->variable_address(module->loaded, symbol), variable->size,
                       variable->is_managed};
}

// Copies check their addresses against the allocations, so variables must be among them.
static void list_variables(rt_module *module) {
  const ir_module *symbols = symbols_of(module);
  for (uint32_t i = 0; i < symbols->symbols.count; i++) {
    if (!is_in_memory(&symbols->symbols.items[i])) continue;
    rt_variable variable = variable_at(module, i);
    rt_allocation description = {.device = module->object.context->device,
                                 .address = variable.address,
                                 .size = variable.size,
                                 .kind = variable.is_managed ? RT_MEMORY_MANAGED : RT_MEMORY_DEVICE,
                                 .source = &rt_borrowed_memory,
                                 .source_data = module,
                                 .name = symbols->symbols.items[i].name};
    if (variable.size && variable.address) rt_memory_add(module->object.context, &description);
  }
}

static void unlist_variables(rt_module *module) {
  const ir_module *symbols = symbols_of(module);
  for (uint32_t i = 0; i < symbols->symbols.count; i++) {
    if (!is_in_memory(&symbols->symbols.items[i])) continue;
    rt_allocation *allocation = rt_memory_find(variable_at(module, i).address);
    if (allocation && allocation->source_data == module) rt_memory_remove(allocation);
  }
}

static bool has_managed_variables(const rt_library *library) {
  VEC_EACH (symbol, &ptx_module_symbols(library->source)->symbols) {
    if (is_in_memory(symbol) && symbol->variable.is_managed) return true;
  }
  return false;
}

CUresult rt_module_get(rt_library *library, rt_context *context, rt_module **found) {
  LIST_FOREACH(*found, &library->modules, library_link) {
    if ((*found)->object.context == context) return CUDA_SUCCESS;
  }
  RT_TRY(rt_library_open(library));
  device *backend = rt_backend(context);
  diag error;
  // Managed variables exist once, whichever contexts use them.
  const rt_module *twin = has_managed_variables(library) ? LIST_FIRST(&library->modules) : NULL;
  if (twin && (!backend->ops->share_managed || rt_backend(twin->object.context) != backend))
    return rt_fail(CUDA_ERROR_NOT_SUPPORTED,
                   "%s: with these devices, __managed__ variables can be used in one context only",
                   library->name);
  device_module *loaded = backend->ops->load(backend, library->source, &error);
  if (!loaded) return rt_fail(CUDA_ERROR_INVALID_PTX, "%s", error.text);

  if (twin) backend->ops->share_managed(loaded, twin->loaded);

  rt_module *module = RT_NEW(rt_module);
  rt_object_add(&module->object, &rt_module_class, context);
  module->library = library;
  module->loaded = loaded;
  module->functions =
      (rt_function **)rt_alloc(symbols_of(module)->symbols.count * sizeof(rt_function *));
  LIST_INSERT_HEAD(&library->modules, module, library_link);
  list_variables(module);
  if (library->counters) rt_counts_watch(module);
  if (library->on_load) library->on_load(library->on_load_argument, module);
  *found = module;
  return CUDA_SUCCESS;
}

void rt_module_destroy(rt_module *module) {
  rt_library *library = module->library;
  VEC_EACH (kernel, &library->kernel_list) (*kernel)->recent = NULL;
  for (uint32_t i = 0; i < symbols_of(module)->symbols.count; i++) {
    if (!module->functions[i]) continue;
    rt_object_remove(&module->functions[i]->object);
    free(module->functions[i]->next_launch);
    free(module->functions[i]);
  }
  unlist_variables(module);
  device *backend = rt_backend(module->object.context);
  backend->ops->unload(backend, module->loaded);
  LIST_REMOVE(module, library_link);
  // The managed variables may have been listed under this module.
  if (!LIST_EMPTY(&library->modules)) list_variables(LIST_FIRST(&library->modules));
  rt_object_remove(&module->object);
  if (module->owns_library) rt_library_destroy(library);
  free((void *)module->functions);
  free(module);
}

CUresult rt_module_variable(const rt_module *module, const char *name, rt_variable *found) {
  int index = ptx_module_find(module->library->source, name);
  if (index < 0) return CUDA_ERROR_NOT_FOUND;
  if (!is_in_memory(&symbols_of(module)->symbols.items[index])) return CUDA_ERROR_INVALID_VALUE;
  *found = variable_at(module, (uint32_t)index);
  return found->address ? CUDA_SUCCESS : CUDA_ERROR_NOT_FOUND;
}

static rt_function *new_function(rt_module *module, uint32_t index) {
  const ir_symbol *symbol = &symbols_of(module)->symbols.items[index];
  rt_function *function = RT_NEW(rt_function);
  rt_object_add(&function->object, &rt_function_class, NULL);
  function->module = module;
  function->name = symbol->name;
  function->symbol = index;
  function->declared = &symbol->kernel;
  function->shared_carveout = CU_SHAREDMEM_CARVEOUT_DEFAULT;
  memcpy(function->required_cluster, symbol->kernel.required_cluster,
         sizeof function->required_cluster);
  function->registers = map_get(&module->library->registers, symbol->name, strlen(symbol->name));
  if (!function->registers) function->registers = ASSUMED_REGISTERS;
  function->max_threads = rt_most_threads(function);
  return function;
}

CUresult rt_module_function(rt_module *module, const char *name, rt_function **found) {
  int index = ptx_module_find(module->library->source, name);
  if (index < 0) return CUDA_ERROR_NOT_FOUND;
  const ir_symbol *symbol = &symbols_of(module)->symbols.items[index];
  if (symbol->kind != IR_IS_KERNEL || !symbol->is_defined) return CUDA_ERROR_NOT_FOUND;
  if (!module->functions[index]) module->functions[index] = new_function(module, (uint32_t)index);
  *found = module->functions[index];
  return CUDA_SUCCESS;
}

CUresult rt_function_prepare(rt_function *function) {
  if (function->code || function->failure != CUDA_SUCCESS) return function->failure;
  const rt_module *module = function->module;
  diag error;
  function->code = rt_backend(module->object.context)
                       ->ops->kernel(module->loaded, function->symbol, &function->info, &error);
  if (!function->code) function->failure = rt_fail(CUDA_ERROR_INVALID_PTX, "%s", error.text);
  if (function->info.registers) function->registers = function->info.registers;
  if (function->info.max_threads) function->max_threads = function->info.max_threads;
  unsigned shared = RT_LIMIT(MAX_SHARED_MEMORY_PER_BLOCK);
  function->max_dynamic_shared = shared - MIN_OF(shared, function->info.shared_bytes);
  return function->failure;
}
