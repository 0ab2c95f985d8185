// One thread of a sample, run by the instructions' meanings at any stage after lowering, so that a
// test can see what a pass has kept. It knows no calls, atomics or barriers.
#pragma once

#include "sample.h"

enum { THREAD_WORDS = 64 };

typedef struct thread {
  uint64_t specials[IR_SPECIAL_COUNT];
  uint64_t memory[THREAD_WORDS]; // of every space, from address 0
} thread;

// Returns each register's last value, in the sample's scratch memory.
const uint64_t *thread_run(sample *s, thread *t);
// The first word of memory, after a run that starts with `input` there.
uint64_t result_for(sample *s, uint64_t input);
