// Compiled kernels on disk. Files are written by rename and carry a checksum, so processes may
// share a folder, and a missing, damaged or unwritable cache only costs time.
#pragma once

#include "device/cpu/abi.h"

typedef struct cpu_cache_key {
  uint64_t hash[2];
} cpu_cache_key;

// Covers the module's text, the variant, the processor's features and this build of Margay.
cpu_cache_key cpu_cache_key_of(const ir_module *module, uint32_t symbol, const cpu_variant *variant,
                               const char *plugin_path);
bool cpu_cache_read(const char *folder, cpu_cache_key key, cpu_object *object);
// Now and then also removes the oldest files, to keep the folder under a size.
void cpu_cache_write(const char *folder, cpu_cache_key key, const cpu_object *object);
