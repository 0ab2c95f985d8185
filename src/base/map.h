// A hash table in an arena, from byte strings to pointers or small integers. A zeroed one is empty.
#pragma once

#include <stdint.h>

#include "base/arena.h"

typedef struct map_entry map_entry;

typedef struct map {
  map_entry *entries;
  uint32_t count, capacity;
} map;

// The value under a key, or 0.
uintptr_t map_get(const map *m, const void *key, size_t length);
// Where the value under a key is kept; a new one is 0. The place is good until the next insertion.
// The key is not copied and must outlive the map.
uintptr_t *map_insert(arena *a, map *m, const void *key, size_t length);
