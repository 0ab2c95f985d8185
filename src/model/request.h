// What one access by a warp asks of the memory system: coalescing, and the banks of shared memory.
#pragma once

#include "ir/execute.h"
#include "model/gpu.h"

// Lane l, if it is active, touches `bytes` at `base + offsets[l]`. `bytes` is a power of two up to
// 32.
typedef struct model_access {
  uint64_t base;
  const int64_t *offsets;
  uint32_t active, bytes;
} model_access;

typedef struct model_request {
  uint32_t line_count, sector_count;
  uint32_t least_sectors; // that could hold the different bytes asked for
  uint32_t most_repeats;  // lanes with one address
  uint32_t addresses;     // different ones
  uint64_t lines[IR_WARP_SIZE];
  uint8_t sectors[IR_WARP_SIZE]; // a mask for each line
} model_request;

// `most_repeats` is found only if `counts_repeats`.
void model_coalesce(const model_access *access, bool counts_repeats, model_request *request);

// The passes over the 32 banks that an access takes, and that it would take with no conflict.
typedef struct model_passes {
  uint32_t taken, least;
} model_passes;

typedef enum model_banking {
  MODEL_SHARED_ACCESS,
  MODEL_SHARED_UPDATE, // lanes with one word take a pass each
  MODEL_GLOBAL_ACCESS, // the L1 has the same banks
} model_banking;

model_passes model_bank_passes(const model_access *access, model_banking banking);
