// Runs numbered tasks on several threads, for work that is done once.
#pragma once

#include <stddef.h>

// Returns when all have been done. The caller is one of the threads.
void parallel_for(unsigned threads, size_t tasks, void (*task)(void *context, size_t index),
                  void *context);
