// Modules and kernels, which are loaded at home at once, and away when a job first goes there.
#pragma once

#include "device/auto/auto.h"

struct device_kernel {
  device_module *module;
  uint32_t symbol;
  device_kernel *placed[AUTO_PLACES]; // each place's own, or NULL
  device_kernel_info info;
  bool stays_home; // it cannot be loaded away
  // All NULL if the kernel cannot be read.
  ir_program *lowered, *analysed;
  ir_footprints *footprints;
  const char *logged_reason;
  auto_estimate *estimates;
};

struct device_module {
  auto_device *device;
  const ptx_module *source;
  device_module *placed[AUTO_PLACES];
  auto_buffer **variables; // by symbol; NULL for one that has no buffer
  device_kernel kernels[]; // likewise
};

static inline const ir_symbol *auto_kernel_symbol(const device_kernel *kernel) {
  return &ptx_module_symbols(kernel->module->source)->symbols.items[kernel->symbol];
}

// NULL, or 0, if the module or the kernel cannot be loaded away.
device_kernel *auto_away_kernel(device_kernel *kernel);
uint64_t auto_away_variable(device_module *module, uint32_t symbol);

// As in device_ops. These take the lock themselves.
device_module *auto_load(device *d, const ptx_module *source, diag *error);
void auto_unload(device *d, device_module *module);
uint64_t auto_variable_address(device_module *module, uint32_t symbol);
device_kernel *auto_kernel(device_module *module, uint32_t symbol, device_kernel_info *info,
                           diag *error);
