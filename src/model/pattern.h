// Most accesses repeat the shape of an earlier one at another address. These functions give what
// those of request.h would, and remember shapes so as to give it sooner.
#pragma once

#include "model/request.h"

typedef struct model_pattern {
  int64_t offsets[IR_WARP_SIZE]; // from the first active lane's
  uint32_t active, bytes, skew;  // the last is the first address modulo the width of a bank
  uint32_t credit;               // misses that it survives
  // The rest is found when the shape comes again.
  bool is_known;
  uint32_t addresses, most_repeats;
  model_passes shared_passes, global_passes;
  // Ranges of bytes that leave out no sector, if the lanes reach them in ascending order.
  uint32_t run_count;
  struct {
    int64_t first, last;
  } runs[IR_WARP_SIZE];
} model_pattern;

enum { MODEL_PATTERN_BITS = 5 };

// A zeroed one is empty.
typedef struct model_patterns {
  model_pattern slots[1 << MODEL_PATTERN_BITS];
} model_patterns;

// NULL for a shape that is new, or forgotten.
const model_pattern *model_recall(model_patterns *patterns, const model_access *access);
// model_coalesce, for an access whose pattern has runs.
void model_coalesce_runs(const model_pattern *pattern, const model_access *access,
                         model_request *request);
