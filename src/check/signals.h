// What has been released to each flag, lock or barrier, for whoever acquires it later. A table
// belongs to one thread at a time, and a zeroed one is empty.
#pragma once

#include "base/clock.h"
#include "base/map.h"
#include "base/vec.h"

typedef struct check_signal {
  uint64_t key;
  vector_clock *clock;
} check_signal;

typedef struct check_signals {
  arena arena;
  map by_key;
  VEC(check_signal *) all;
} check_signals;

void check_signal_release(check_signals *s, uint64_t key, vector_clock *clock);
// NULL if nothing has been released. It is good until the next change.
vector_clock *check_signal_get(const check_signals *s, uint64_t key);
void check_signals_clear(check_signals *s);
