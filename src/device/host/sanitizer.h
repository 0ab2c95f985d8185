// Telling ASan which stack a kernel is on, so that it can follow a fault out of a fibre. In other
// builds these do nothing.
#pragma once

#include <stddef.h>

#ifdef __SANITIZE_ADDRESS__

// Called on the thread's own stack: before switching to a fibre, and after coming back by any way.
void host_sanitizer_enter_fibre(const void *bottom, size_t bytes);
void host_sanitizer_leave_fibre(void);
// Drops the red zones of frames that were left without returning.
void host_sanitizer_forget(const void *start, size_t bytes);

#else

static inline void host_sanitizer_enter_fibre(const void *bottom, size_t bytes) {
  (void)bottom;
  (void)bytes;
}

static inline void host_sanitizer_leave_fibre(void) {}

static inline void host_sanitizer_forget(const void *start, size_t bytes) {
  (void)start;
  (void)bytes;
}

#endif
