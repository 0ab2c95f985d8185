// The free parts of an address range. What was given back last is taken first, while it is still in
// the caches; neighbours are joined only now and then, so giving back costs nothing.
#pragma once

#include <stddef.h>
#include <stdint.h>

typedef struct host_extent {
  uint64_t start, bytes;
} host_extent;

// A zeroed one is empty. It belongs to one thread at a time.
typedef struct host_extents {
  host_extent *items;
  size_t count, capacity;
  size_t gifts; // since neighbours were last joined
} host_extents;

void host_extents_give(host_extents *e, uint64_t start, uint64_t bytes);
// `alignment` is a power of two. 0 if there is no room.
uint64_t host_extents_take(host_extents *e, uint64_t bytes, uint64_t alignment);
void host_extents_free(host_extents *e);
