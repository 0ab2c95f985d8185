// A sectored cache seen through reuse distance, after Nugteren et al., "A Detailed GPU Cache Model
// Based on Reuse Distance Theory" (HPCA 2014).
//
// A line's reuse distance is the number of other lines touched since it last was. An LRU cache of n
// lines still has it if that is below n. A sector is lost whenever its line is, so its distance is
// the largest that its line has had since the sector itself was touched. One pass thus gives the
// hits of every size of cache. The same rule within each set gives those of the real one.
#pragma once

#include "base/vec.h"
#include "model/gpu.h"
#include "model/index.h"

// What became of a sector that was read.
typedef enum model_outcome {
  MODEL_HIT,
  MODEL_PENDING,  // asked for already, and still on its way
  MODEL_COLD,     // never touched before
  MODEL_CAPACITY, // too far back for any cache of this size
  MODEL_CONFLICT, // pushed out of its set, though a fully associative cache would have it
  MODEL_BYPASS,   // the instruction does not use this cache
  MODEL_OUTCOMES
} model_outcome;

// Bucket 0 is distance 0, and bucket k is from 2^(k-1) to below 2^k. The last is for first touches.
enum { MODEL_BUCKETS = 28, MODEL_FIRST_TOUCH = MODEL_BUCKETS - 1 };

static inline unsigned model_bucket(uint64_t distance) {
  unsigned bucket = distance ? 64 - (unsigned)__builtin_clzll(distance) : 0;
  return bucket < MODEL_FIRST_TOUCH ? bucket : MODEL_FIRST_TOUCH - 1;
}

// The number of a line within its 2 MiB page, mixed. Pages land elsewhere on each run, so whatever
// depends on an address must depend on this alone.
enum { MODEL_PLACE_BITS = 14 };

static inline uint32_t model_place_of(uint64_t line) {
  enum { MASK = (1 << MODEL_PLACE_BITS) - 1 };
  uint32_t x = (uint32_t)line * 10125 & MASK;
  x = (x ^ x >> 7) * 6765 & MASK;
  return (x ^ x >> 8) * 11719 & MASK;
}

typedef struct model_line {
  uint32_t set;
  uint32_t touched_at;           // the cache's time
  uint32_t older, newer;         // in its set: 1 + a line's number, or 0
  uint32_t worst[MODEL_SECTORS]; // distance
  uint8_t present, seen;         // sectors
  double arrives[MODEL_SECTORS];
} model_line;

typedef struct model_set {
  uint32_t oldest, newest, count;
} model_set;

// Its memory grows with the number of different lines, and not with that of accesses.
typedef struct model_cache {
  arena arena;
  uint32_t capacity, set_count; // the first in lines
  model_set *sets;
  model_index index, pages;
  VEC(model_line) lines;
  // A bit for each time at which a line was last touched, and a Fenwick tree of the words' counts.
  uint64_t *latest;
  uint32_t *sums;
  uint32_t time, words;
  double histogram[MODEL_BUCKETS]; // of the sectors read
} model_cache;

typedef struct model_reading {
  uint8_t sectors[MODEL_OUTCOMES]; // masks
  uint8_t seen;                    // the line's sectors that had been touched before
  double arrives;                  // when the last of the pending ones does
  model_line *line;                // until the next access
} model_reading;

model_cache model_cache_new(uint32_t lines, uint32_t ways);
void model_cache_free(model_cache *cache);

// `sectors` is a mask. Those that miss are then there at once, unless they are delayed.
model_reading model_cache_read(model_cache *cache, uint64_t line, unsigned sectors, double now);
void model_cache_delay(model_line *line, unsigned sectors, double arrives);
// The cache keeps what is written through it. Returns when the last read of those sectors arrives.
double model_cache_write(model_cache *cache, uint64_t line, unsigned sectors);
// The sectors are changed behind its back.
void model_cache_drop(model_cache *cache, uint64_t line, unsigned sectors);
