// Vector clocks: maps from agents to the times up to which their deeds are known. A clock never
// changes once made and shares its parts with others, so a copy costs nothing and a merge costs
// about as much as the two differ. NULL is the empty clock.
//
// A variable that holds a clock owns a reference. Threads may share clocks, but not variables.
#pragma once

#include <stdint.h>

typedef struct vector_clock vector_clock;

// 0 for an agent that the clock does not know.
uint64_t clock_get(const vector_clock *c, uint64_t agent);
// Moves an agent's time up to `time`, unless it is later already.
void clock_advance(vector_clock **c, uint64_t agent, uint64_t time);
void clock_merge_slowly(vector_clock **into, vector_clock *other);
void clock_release(vector_clock *c);

static inline void clock_merge(vector_clock **into, vector_clock *other) {
  if (other && other != *into) clock_merge_slowly(into, other);
}

static inline void clock_clear(vector_clock **c) {
  if (*c) clock_release(*c);
  *c = 0;
}
