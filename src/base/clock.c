// A big-endian Patricia tree. A merge gives back the very nodes that it was given wherever it can,
// which is what lets later merges skip them.
#include "base/clock.h"

#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>

#include "base/fatal.h"

struct vector_clock {
  _Atomic uint64_t references;
  uint64_t prefix; // a leaf's agent, or the bits above `bit` that all agents below share
  uint64_t bit;    // that tells the halves apart; 0 in a leaf
  union {
    uint64_t time;
    vector_clock *halves[2];
  };
};

static vector_clock *retain(vector_clock *c) {
  atomic_fetch_add_explicit(&c->references, 1, memory_order_relaxed);
  return c;
}

void clock_release(vector_clock *c) {
  if (atomic_fetch_sub_explicit(&c->references, 1, memory_order_acq_rel) != 1) return;
  for (unsigned i = 0; c->bit && i < 2; i++) clock_release(c->halves[i]);
  free(c);
}

static vector_clock *new_node(uint64_t prefix, uint64_t bit) {
  vector_clock *c = malloc(sizeof *c);
  if (!c) fatal_no_memory();
  *c = (vector_clock){1, prefix, bit, {0}};
  return c;
}

static uint64_t above(uint64_t key, uint64_t bit) {
  return key & -bit & ~bit;
}

// These take over the references to the halves.
static vector_clock *branch(uint64_t key, uint64_t bit, vector_clock *low, vector_clock *high) {
  vector_clock *c = new_node(above(key, bit), bit);
  c->halves[0] = low;
  c->halves[1] = high;
  return c;
}

static bool has_halves(const vector_clock *c, vector_clock *const halves[2]) {
  return c->halves[0] == halves[0] && c->halves[1] == halves[1];
}

static vector_clock *merged(vector_clock *a, vector_clock *b) {
  if (a == b) return retain(a);
  if (a->bit < b->bit) return merged(b, a);
  if (!a->bit && a->prefix == b->prefix) return retain(a->time >= b->time ? a : b);
  if (!a->bit || above(b->prefix, a->bit) != a->prefix) {
    uint64_t bit = 1ULL << (63 - __builtin_clzll(a->prefix ^ b->prefix));
    bool a_is_high = a->prefix & bit;
    return branch(a->prefix, bit, retain(a_is_high ? b : a), retain(a_is_high ? a : b));
  }
  vector_clock *halves[2];
  for (unsigned i = 0; i < 2; i++) {
    vector_clock *other = a->bit == b->bit              ? b->halves[i]
                          : !(b->prefix & a->bit) == !i ? b
                                                        : a->halves[i];
    halves[i] = merged(a->halves[i], other);
  }
  vector_clock *same = has_halves(a, halves)                       ? a
                       : a->bit == b->bit && has_halves(b, halves) ? b
                                                                   : NULL;
  if (!same) return branch(a->prefix, a->bit, halves[0], halves[1]);
  for (unsigned i = 0; i < 2; i++) clock_release(halves[i]);
  return retain(same);
}

// Of two equal parts the other's is kept, so that clocks that meet come to share them.
void clock_merge_slowly(vector_clock **into, vector_clock *other) {
  vector_clock *result = *into ? merged(other, *into) : retain(other);
  clock_clear(into);
  *into = result;
}

void clock_advance(vector_clock **c, uint64_t agent, uint64_t time) {
  if (clock_get(*c, agent) >= time) return;
  vector_clock *leaf = new_node(agent, 0);
  leaf->time = time;
  clock_merge(c, leaf);
  clock_release(leaf);
}

uint64_t clock_get(const vector_clock *c, uint64_t agent) {
  while (c && c->bit) c = c->halves[(agent & c->bit) != 0];
  return c && c->prefix == agent ? c->time : 0;
}
