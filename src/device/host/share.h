// Dividing the units of a job (blocks, clusters, pieces of a copy) among workers.
//
// Each seat starts on a contiguous range of its own, so that it streams through memory and meets
// the same data in its caches from one launch to the next, and then helps with the others' ranges.
#pragma once

#include <stdatomic.h>

#include "device/host/machine.h"
#include "device/host/scheduler.h"

typedef struct host_range {
  _Alignas(HOST_CACHE_LINE) _Atomic uint64_t next;
  uint64_t end;
} host_range;

typedef struct host_share {
  host_range *ranges; // the caller's memory
  unsigned range_count;
  _Atomic uint64_t chunk_limit;
} host_share;

typedef struct host_chunk {
  uint64_t first, count;
  uint64_t started; // when it was claimed, if it is being timed
} host_chunk;

// With one range, units are claimed in increasing order.
void host_share_start(host_share *share, host_range *ranges, unsigned range_count, uint64_t units);
bool host_share_has_more(const host_share *share);

// Each returns false when every unit has been claimed.
bool host_share_claim_one(host_share *share, host_visit *visit, uint64_t *unit);
bool host_share_claim(host_share *share, host_visit *visit, host_chunk *chunk);
// Reports that a chunk has been run. Later ones are sized by how long it took.
void host_share_finished(host_share *share, const host_chunk *chunk);
