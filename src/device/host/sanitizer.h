// Telling ASan which stack a kernel is on, so that it can follow a fault out of a fibre. In other
// builds these do nothing.
#pragma once

#include <stddef.h>

#ifdef __SANITIZE_ADDRESS__

// Called on the thread's own stack: before switching to a fibre, and after coming back by any way.
void host_sanitizer_enter_fibre(const void *bottom, size_t bytes);
void host_sanitizer_leave_fibre(void);

#else

static inline void host_sanitizer_enter_fibre(const void *bottom, size_t bytes) {
  (void)bottom;
  (void)bytes;
}

static inline void host_sanitizer_leave_fibre(void) {}

#endif
