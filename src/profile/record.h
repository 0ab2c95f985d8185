// What is known of one kernel in one process. It is a mapped file, brought up to date after each
// launch, so it takes no more room with more launches and outlives a crash.
#pragma once

#include "model/cache.h"
#include "model/estimate.h"
#include "model/survey.h"

#define PROFILE_RECORD_PREFIX "kernel-"

// X(id, name in JSON)
#define PROFILE_EACH_SCHEME(X)                                                                     \
  X(STACK, post_dominator_stack)                                                                   \
  X(FRONTIERS, thread_frontiers)                                                                   \
  X(BRANCHES, branch_interweaving)                                                                 \
  X(WARPS, warp_interweaving)                                                                      \
  X(BOTH, branch_and_warp_interweaving)

typedef enum profile_scheme {
#define PROFILE_SCHEME(id, name) PROFILE_##id,
  PROFILE_EACH_SCHEME(PROFILE_SCHEME) PROFILE_SCHEMES
#undef PROFILE_SCHEME
} profile_scheme;

// This and the next have only doubles, and add up.
typedef struct profile_counts {
#define COUNT(name) double name;
#include "profile/counts.def"
  double mix[MODEL_KINDS];
  double seconds;
} profile_counts;

typedef struct profile_totals {
  profile_counts counts;
  double launches, faults;
  double blocks, warps;
  double longest_block, longest_warp; // in instructions
  double flops, double_flops, matrix_flops;
  double hottest_atomic; // rounds at one sector
  // Each times the launch's seconds.
  double room_for_warps, resident_warps, l1_bytes;
  double l1_outcomes[MODEL_OUTCOMES], l1_distances[MODEL_BUCKETS];
  double l2_reads, l2_misses, l2_first_misses, l2_distances[MODEL_BUCKETS];
  double memory_reads, memory_writes;       // sectors
  double compared, issued[PROFILE_SCHEMES]; // instructions of the launches that were replayed
  model_demand demand;
} profile_totals;

// After the rows come strings, each ending in a NUL: the kernel's name and its PTX file's; then for
// each row its line of PTX, a line and a file for each frame from the innermost, and an empty one.
typedef struct profile_record {
  uint64_t bytes; // of the file; set last
  uint32_t row_count;
  uint64_t started;      // launches
  uint64_t born;         // in nanoseconds since the machine started
  model_metrics metrics; // of the first launch
  profile_totals first, total;
  profile_counts rows[];
} profile_record;

static inline void profile_add(void *to, const void *from, size_t bytes, double factor) {
  for (size_t i = 0; i < bytes / sizeof(double); i++)
    ((double *)to)[i] += factor * ((const double *)from)[i];
}

typedef VEC(ir_place) profile_places;

// Zeroed, with a row for each place. It stays mapped. NULL if the file cannot be made.
profile_record *profile_record_new(const char *folder, const ir_program *program,
                                   const profile_places *places, diag *error);
