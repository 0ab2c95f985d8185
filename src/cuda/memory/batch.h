// What the calls that take a batch of operations have in common.
#pragma once

#include "cuda/api.h"

// A batch cannot go into the legacy stream.
CUresult cuda_batch_stream(CUstream handle, rt_stream **found);

// A batch of `count` operations is cut into groups that share their settings; `firsts` has the
// index of each group's first operation.
CUresult cuda_batch_check_groups(size_t count, const size_t *firsts, size_t group_count);

// The group of operation `index`, given that of the one before it.
static inline size_t cuda_batch_group(size_t index, size_t group, const size_t *firsts,
                                      size_t group_count) {
  return group + (group + 1 < group_count && firsts[group + 1] == index);
}
