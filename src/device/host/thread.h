// What the scheduler needs from the operating system's threads.
#pragma once

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

// Starts a thread that takes no signals but its own faults.
bool host_thread_start(pthread_t *thread, void *(*body)(void *context), void *context);
// Whether the calling thread, which may be the program's, can run kernels: it needs room on its
// stack, and faults must be caught.
bool host_thread_can_work(void);

// For a lock that is held for nanoseconds: a thread that finds it taken spins before it sleeps.
void host_short_lock_init(pthread_mutex_t *lock);

// A counter that threads can sleep on. Read it, test the condition, then sleep if it is unchanged.
typedef _Atomic uint32_t host_bell;

// `nanoseconds` is below a second, or 0 for no limit. May return early.
void host_bell_sleep(host_bell *bell, uint32_t seen, long nanoseconds);
void host_bell_ring(host_bell *bell, int sleepers);

static inline void host_spin_pause(void) {
#ifdef __x86_64__
  __builtin_ia32_pause();
#endif
}
