#include "device/cpu/compiler/address.h"

void emit_prefetch(emitter *e, const emit_access *access) {
  (void)e, (void)access;
}
