#include "device/host/sanitizer.h"

#ifdef __SANITIZE_ADDRESS__

#include <sanitizer/asan_interface.h>

// The thread's own stack, while it is on a fibre.
static _Thread_local struct {
  const void *bottom;
  size_t bytes;
} own;

void host_sanitizer_enter_fibre(const void *bottom, size_t bytes) {
  void *fake_stack = NULL;
  __sanitizer_start_switch_fiber(&fake_stack, bottom, bytes);
  __sanitizer_finish_switch_fiber(fake_stack, &own.bottom, &own.bytes);
}

void host_sanitizer_leave_fibre(void) {
  if (!own.bottom) return;
  host_sanitizer_enter_fibre(own.bottom, own.bytes);
  own.bottom = NULL;
}

void host_sanitizer_forget(const void *start, size_t bytes) {
  __asan_unpoison_memory_region(start, bytes);
}

#endif
