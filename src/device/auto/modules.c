#include "device/auto/modules.h"

#include <stdlib.h>

#include "device/auto/buffers.h"
#include "device/auto/cost.h"

static uint32_t symbol_count(const device_module *module) {
  return ptx_module_symbols(module->source)->symbols.count;
}

static void add_variable(device_module *module, uint32_t index) {
  const ir_symbol *symbol = &ptx_module_symbols(module->source)->symbols.items[index];
  const ir_variable *variable = &symbol->variable;
  if (symbol->kind != IR_IS_VARIABLE || !symbol->is_defined || variable->space > IR_SPACE_CONST)
    return;
  uint64_t address = auto_variable_address(module, index);
  if (!address || !variable->size) return;
  auto_buffer *buffer = module->variables[index] = auto_buffer_add(
      module->device, address, variable->size, variable->is_managed ? AUTO_OPAQUE : AUTO_PRIVATE);
  buffer->module = module;
  buffer->symbol = index;
}

device_module *auto_load(device *d, const ptx_module *source, diag *error) {
  auto_device *a = auto_of(d);
  device *home = a->places[AUTO_HOME];
  device_module *loaded = home->ops->load(home, source, error);
  if (!loaded) return NULL;
  uint32_t count = ptx_module_symbols(source)->symbols.count;
  device_module *module = auto_alloc(sizeof *module + count * sizeof(device_kernel));
  *module = (device_module){
      a, source, {loaded}, (auto_buffer **)auto_alloc((count + 1) * sizeof(auto_buffer *))};
  pthread_mutex_lock(&a->lock);
  for (uint32_t i = 0; i < count; i++) add_variable(module, i);
  pthread_mutex_unlock(&a->lock);
  return module;
}

void auto_unload(device *d, device_module *module) {
  auto_device *a = auto_of(d);
  pthread_mutex_lock(&a->lock);
  for (uint32_t i = 0; i < symbol_count(module); i++) {
    if (module->variables[i]) auto_buffer_remove(a, module->variables[i]);
    auto_forget_estimates(&module->kernels[i]);
    ir_program_free(module->kernels[i].lowered);
    ir_program_free(module->kernels[i].analysed);
  }
  pthread_mutex_unlock(&a->lock);
  for (auto_place place = 0; place < AUTO_PLACES; place++)
    if (module->placed[place])
      a->places[place]->ops->unload(a->places[place], module->placed[place]);
  free((void *)module->variables);
  free(module);
}

uint64_t auto_variable_address(device_module *module, uint32_t symbol) {
  const device *home = module->device->places[AUTO_HOME];
  return home->ops->variable_address(module->placed[AUTO_HOME], symbol);
}

static void read_kernel(device_kernel *kernel) {
  diag ignored;
  kernel->analysed = ptx_load_kernel(kernel->module->source, kernel->symbol, &ignored);
  if (kernel->analysed) kernel->footprints = ir_footprints_of(kernel->analysed);
  if (!kernel->footprints) return;
  kernel->lowered = ptx_load_kernel(kernel->module->source, kernel->symbol, &ignored);
  ir_lower(kernel->lowered, &ignored);
}

device_kernel *auto_kernel(device_module *module, uint32_t symbol, device_kernel_info *info,
                           diag *error) {
  const device *home = module->device->places[AUTO_HOME];
  device_kernel *kernel = &module->kernels[symbol];
  if (!kernel->placed[AUTO_HOME]) {
    kernel->placed[AUTO_HOME] =
        home->ops->kernel(module->placed[AUTO_HOME], symbol, &kernel->info, error);
    if (!kernel->placed[AUTO_HOME]) return NULL;
    kernel->module = module;
    kernel->symbol = symbol;
    read_kernel(kernel);
  }
  *info = kernel->info;
  return kernel;
}

static bool load_away(device_module *module) {
  device *away = module->device->places[AUTO_AWAY];
  diag ignored;
  if (!module->placed[AUTO_AWAY])
    module->placed[AUTO_AWAY] = away->ops->load(away, module->source, &ignored);
  return module->placed[AUTO_AWAY];
}

device_kernel *auto_away_kernel(device_kernel *kernel) {
  device_module *module = kernel->module;
  const device *away = module->device->places[AUTO_AWAY];
  diag ignored;
  if (!kernel->placed[AUTO_AWAY] && !kernel->stays_home && load_away(module))
    kernel->placed[AUTO_AWAY] = away->ops->kernel(module->placed[AUTO_AWAY], kernel->symbol,
                                                  &(device_kernel_info){0}, &ignored);
  kernel->stays_home = !kernel->placed[AUTO_AWAY];
  return kernel->placed[AUTO_AWAY];
}

uint64_t auto_away_variable(device_module *module, uint32_t symbol) {
  const device *away = module->device->places[AUTO_AWAY];
  return load_away(module) ? away->ops->variable_address(module->placed[AUTO_AWAY], symbol) : 0;
}
