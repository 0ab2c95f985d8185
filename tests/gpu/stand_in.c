// Linked with a second copy of Margay, which then stands in for NVIDIA's driver. That copy must not
// take the settings that are meant for the first.
#include <string.h>

#include "cuda/entry/entry.h"

// Under its own name, the call could reach the first copy.
__attribute__((visibility("default"))) uint64_t
own_call(cuda_entry *entry, const cuda_frame *frame) __asm__("__wrap_margay_call");

uint64_t own_call(cuda_entry *entry, const cuda_frame *frame) {
  return margay_call(entry, frame);
}

char *real_getenv(const char *name) __asm__("__real_getenv");
char *own_getenv(const char *name) __asm__("__wrap_getenv");

char *own_getenv(const char *name) {
  if (strcmp(name, "MARGAY_CACHE") == 0 || strcmp(name, "MARGAY_JIT") == 0)
    return real_getenv(name);
  return strncmp(name, "MARGAY_", strlen("MARGAY_")) == 0 ? NULL : real_getenv(name);
}
