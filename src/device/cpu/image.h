// Compiled code in executable memory. Objects are linked here, not by LLVM, so that a run which
// finds all its kernels in the cache never loads the compiler.
#pragma once

#include "device/cpu/abi.h"

typedef struct cpu_image {
  uint8_t *memory;
  size_t size;
  cpu_entry *entry;
  const uint8_t *text; // all of the code
  size_t text_size;
} cpu_image;

// The object is one that the compiler made: its checksum has been tested, and it is trusted.
bool cpu_image_load(cpu_image *image, const cpu_object *object, diag *error);
void cpu_image_unload(cpu_image *image);
// Names the code in this process's perf map. A failure is ignored.
void cpu_image_tell_perf(const cpu_image *image, const char *name);
