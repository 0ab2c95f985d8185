// A loaded module: the memory of its variables, and its kernels as far as they have been used.
#pragma once

#include "device/host/host.h"

// Its address is also the kernel's address in device code.
struct device_kernel {
  device_module *module;
  pthread_mutex_t lock; // for parsing, and for the engine's `prepare`
  host_kernel view;     // `program` is NULL until the first use
  void *engine_state, *monitor_state;
  const char *undefined_callee; // a function that it calls and nothing defines, or NULL
  bool may_wait;                // it has a loop that polls
};

struct device_module {
  host_device *host;
  const ptx_module *source;
  host_extent memory;     // of all its variables
  device_module *home;    // the module whose memory has its managed variables, or NULL for itself
  _Atomic unsigned users; // of `memory`: itself until it is unloaded, and those whose home it is
  uint64_t addresses[];   // by symbol; 0 for one that has none
};

// As in device_ops.
device_module *host_module_load(device *d, const ptx_module *source, diag *error);
void host_module_unload(device *d, device_module *module);
void host_module_share_managed(device_module *module, device_module *home);
uint64_t host_module_address(device_module *module, uint32_t symbol);
device_kernel *host_module_kernel(device_module *module, uint32_t symbol, device_kernel_info *info,
                                  diag *error);

const ir_symbol *host_kernel_symbol(const device_kernel *kernel);
