// The runtime's lock in the raw, for the scheduler and its threads.
#pragma once

#include <pthread.h>

extern pthread_mutex_t rt_mutex;

// From now on a forked child cannot use the runtime.
void rt_forbid_children(void);
// Starts a detached thread that leaves the program's signals to the program's threads.
void rt_thread_start(const char *name, void *(*run)(void *));
