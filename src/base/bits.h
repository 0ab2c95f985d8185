// Small integer helpers.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define MIN_OF(a, b) ((a) < (b) ? (a) : (b))
#define MAX_OF(a, b) ((a) > (b) ? (a) : (b))

static inline bool is_power_of_two(uint64_t x) {
  return x && !(x & (x - 1));
}

// `alignment` is a power of two.
static inline uint64_t align_up(uint64_t x, uint64_t alignment) {
  return (x + alignment - 1) & ~(alignment - 1);
}

static inline uint64_t divide_up(uint64_t x, uint64_t divisor) {
  return (x + divisor - 1) / divisor;
}

// A word whose low `bits` bits are set, for 0 to 64.
static inline uint64_t low_mask(unsigned bits) {
  return bits >= 64 ? ~0ULL : (1ULL << bits) - 1;
}

static inline uint64_t zero_extend(uint64_t x, unsigned bits) {
  return x & low_mask(bits);
}

// `bits` is 1 to 64.
static inline int64_t sign_extend(uint64_t x, unsigned bits) {
  unsigned spare = (64 - bits) & 63;
  return (int64_t)(x << spare) >> spare;
}
