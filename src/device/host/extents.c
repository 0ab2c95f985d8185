#include "device/host/extents.h"

#include <stdlib.h>

#include "base/bits.h"
#include "base/fatal.h"

void host_extents_give(host_extents *e, uint64_t start, uint64_t bytes) {
  if (!bytes) return;
  if (e->count == e->capacity) {
    e->capacity = e->capacity * 2 + 16;
    host_extent *larger = realloc(e->items, e->capacity * sizeof *larger);
    if (!larger) fatal_no_memory();
    e->items = larger;
  }
  e->items[e->count++] = (host_extent){start, bytes};
  e->gifts++;
}

static int highest_first(const void *a, const void *b) {
  uint64_t x = ((const host_extent *)a)->start, y = ((const host_extent *)b)->start;
  return (x < y) - (x > y);
}

static void join_neighbours(host_extents *e) {
  qsort(e->items, e->count, sizeof *e->items, highest_first);
  size_t kept = 0;
  for (size_t i = 0; i < e->count; i++) {
    host_extent lower = e->items[i];
    if (kept && lower.start + lower.bytes == e->items[kept - 1].start)
      lower.bytes += e->items[--kept].bytes;
    e->items[kept++] = lower;
  }
  e->count = kept;
  e->gifts = 0;
}

// Looks at the last `depth` extents. What remains of the chosen one goes last, so that a run of
// equal requests finds it at once.
static uint64_t take_from_last(host_extents *e, size_t depth, uint64_t bytes, uint64_t alignment) {
  for (size_t i = e->count; i-- > 0 && depth-- > 0;) {
    host_extent found = e->items[i];
    uint64_t start = align_up(found.start, alignment), end = found.start + found.bytes;
    if (start > end || end - start < bytes) continue;
    e->items[i] = e->items[--e->count];
    size_t gifts = e->gifts;
    host_extents_give(e, found.start, start - found.start);
    host_extents_give(e, start + bytes, end - start - bytes);
    e->gifts = gifts;
    return start;
  }
  return 0;
}

uint64_t host_extents_take(host_extents *e, uint64_t bytes, uint64_t alignment) {
  enum { RECENT = 8 };
  uint64_t start = take_from_last(e, RECENT, bytes, alignment);
  // Sorting must wait until enough gifts have paid for it, or until nothing else helps.
  if (!start && e->gifts * 8 <= e->count) start = take_from_last(e, SIZE_MAX, bytes, alignment);
  if (start || !e->gifts) return start;
  join_neighbours(e);
  return take_from_last(e, SIZE_MAX, bytes, alignment);
}

void host_extents_free(host_extents *e) {
  free(e->items);
  *e = (host_extents){0};
}
