// Seeded random orders that need no table.
#pragma once

#include "base/bits.h"

// The finaliser of SplitMix64.
static inline uint64_t mix_bits(uint64_t x) {
  x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9ULL;
  x = (x ^ x >> 27) * 0x94d049bb133111ebULL;
  return x ^ x >> 31;
}

// What comes at place `index` in the order of 0 to count - 1 that `seed` stands for. A Feistel
// network permutes a range up to four times as large, and is applied until the result is in ours.
static inline uint64_t shuffle_index(uint64_t index, uint64_t count, uint64_t seed) {
  enum { ROUNDS = 4 };
  unsigned half = (65 - (unsigned)__builtin_clzll(count | 1)) / 2;
  do {
    for (uint64_t round = 0; round < ROUNDS; round++) {
      uint64_t low = zero_extend(index, half);
      index =
          low << half | zero_extend(index >> half ^ mix_bits(mix_bits(seed + round) + low), half);
    }
  } while (index >= count);
  return index;
}
