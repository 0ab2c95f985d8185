// The L2's view of a launch: which lines were touched, by whom and when, over all its blocks.
//
// Only a sample of the lines is kept, chosen by address, and it is halved whenever it grows too
// large. Adding an access commutes with adding any other, so the result does not depend on the
// order in which the host runs blocks. Time is that of the GPU: the block's wave, and how many
// lines the warp has asked for.
#pragma once

#include "profile/record.h"

enum { PROFILE_EPOCHS = 64 }; // into which a launch's time is cut

typedef struct profile_touch {
  uint32_t site;
  uint32_t warp;    // 32 for each block of the grid
  uint32_t written; // bytes of the line
  uint64_t time;
  uint8_t epoch, part; // of the L2 that the processor is on
  bool reads, writes;
} profile_touch;

// A zeroed one is empty.
typedef struct profile_footprint {
  model_index index;
  struct profile_line *lines;
  uint32_t capacity;
  uint32_t halvings;
} profile_footprint;

static inline bool profile_is_sampled(const profile_footprint *f, uint64_t line) {
  return model_place_of(line) < 1U << (MODEL_PLACE_BITS - f->halvings);
}

// Sets the touch's `time` and `epoch`.
void profile_date_touch(profile_touch *touch, uint64_t wave, uint64_t waves, uint64_t progress);
// The line is in the sample.
void profile_footprint_add(profile_footprint *f, uint64_t line, unsigned sectors,
                           const profile_touch *touch);
// Empties `from`.
void profile_footprint_merge(profile_footprint *to, profile_footprint *from);
void profile_footprint_free(profile_footprint *f);

// Of the sectors that a site is the first to touch.
typedef struct profile_firsts {
  double touched, shared_by_warps, shared_by_blocks;
  double fetches; // times that one had to be read from device memory
  double waves;   // in which they were touched
} profile_firsts;

// Sets the misses, distances and memory traffic of `totals`. `firsts` is zeroed, and by site.
void profile_footprint_judge(const profile_footprint *f, const model_gpu *gpu, uint64_t waves,
                             profile_firsts *firsts, profile_totals *totals);
