// A set of the numbers below a fixed size, in an arena.
#pragma once

#include <string.h>

#include "base/arena.h"
#include "base/bits.h"

typedef struct bitset {
  uint64_t *words;
  uint32_t word_count;
} bitset;

enum { BITSET_END = -1 };

static inline bitset bitset_new(arena *a, uint32_t size) {
  uint32_t count = (uint32_t)divide_up(size, 64);
  return (bitset){ARENA_ARRAY(a, uint64_t, count), count};
}

static inline bool bitset_has(bitset set, uint32_t n) {
  return set.words[n / 64] >> n % 64 & 1;
}

static inline void bitset_add(bitset set, uint32_t n) {
  set.words[n / 64] |= 1ULL << n % 64;
}

static inline void bitset_remove(bitset set, uint32_t n) {
  set.words[n / 64] &= ~(1ULL << n % 64);
}

static inline void bitset_copy(bitset to, bitset from) {
  memcpy(to.words, from.words, sizeof(uint64_t) * to.word_count);
}

// Returns whether `to` grew.
static inline bool bitset_merge(bitset to, bitset from) {
  uint64_t added = 0;
  for (uint32_t i = 0; i < to.word_count; i++) {
    added |= from.words[i] & ~to.words[i];
    to.words[i] |= from.words[i];
  }
  return added != 0;
}

// The least member that is at least `from`, or BITSET_END.
static inline int bitset_next(bitset set, uint32_t from) {
  for (uint32_t i = from / 64; i < set.word_count; i++) {
    uint64_t word = set.words[i] & (i == from / 64 ? ~low_mask(from % 64) : ~0ULL);
    if (word) return (int)(i * 64) + __builtin_ctzll(word);
  }
  return BITSET_END;
}

static inline bool bitset_is_empty(bitset set) {
  return bitset_next(set, 0) == BITSET_END;
}

#define BITSET_EACH(n, set)                                                                        \
  for (int n = bitset_next(set, 0); (n) != BITSET_END; (n) = bitset_next(set, (uint32_t)(n) + 1))
