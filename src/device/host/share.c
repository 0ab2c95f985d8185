#include "device/host/share.h"

#include "base/bits.h"

enum {
  CHUNK_TIME = 100000, // nanoseconds: claims cost nothing, and other jobs do not wait long
  MAX_GROWTH = 8,      // from one chunk to the next, as the first units may be unusually quick
  TAIL_DIVISOR = 4,    // a chunk is at most this part of what is left, so workers end together
};

void host_share_start(host_share *share, host_range *ranges, unsigned range_count, uint64_t units) {
  *share = (host_share){ranges, range_count, 1};
  uint64_t each = units / range_count, longer = units % range_count, first = 0;
  for (unsigned i = 0; i < range_count; i++) {
    atomic_init(&ranges[i].next, first);
    ranges[i].end = first += each + (i < longer);
  }
}

bool host_share_has_more(const host_share *share) {
  for (unsigned i = 0; i < share->range_count; i++)
    if (share->ranges[i].next < share->ranges[i].end) return true;
  return false;
}

static bool claim(host_share *share, host_visit *visit, uint64_t limit, host_chunk *chunk) {
  for (; visit->ranges_emptied < share->range_count; visit->ranges_emptied++) {
    host_range *range = &share->ranges[(visit->seat + visit->ranges_emptied) % share->range_count];
    for (uint64_t first = range->next; first < range->end;) {
      uint64_t count = MIN_OF(divide_up(range->end - first, TAIL_DIVISOR), limit);
      if (!atomic_compare_exchange_weak(&range->next, &first, first + count)) continue;
      *chunk = (host_chunk){.first = first, .count = count};
      return true;
    }
  }
  return false;
}

bool host_share_claim_one(host_share *share, host_visit *visit, uint64_t *unit) {
  host_chunk chunk;
  if (!claim(share, visit, 1, &chunk)) return false;
  *unit = chunk.first;
  return true;
}

bool host_share_claim(host_share *share, host_visit *visit, host_chunk *chunk) {
  uint64_t limit = share->chunk_limit;
  if (!claim(share, visit, limit, chunk)) return false;
  if (chunk->count == limit) chunk->started = host_nanoseconds();
  return true;
}

void host_share_finished(host_share *share, const host_chunk *chunk) {
  if (!chunk->started) return;
  uint64_t elapsed = host_nanoseconds() - chunk->started;
  uint64_t limit = chunk->count * CHUNK_TIME / MAX_OF(elapsed, CHUNK_TIME / MAX_GROWTH);
  // Every worker reads this line, so it is written only for a change that matters.
  if (limit >= 2 * chunk->count || 2 * limit < chunk->count)
    atomic_store_explicit(&share->chunk_limit, MAX_OF(limit, 1), memory_order_relaxed);
}
