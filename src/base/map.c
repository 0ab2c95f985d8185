#include "base/map.h"

#include <string.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

struct map_entry {
  const void *key;
  size_t length;
  uint64_t hash;
  uintptr_t value;
};

// The entry with this key, or the empty one where it belongs.
static map_entry *probe(const map *m, const void *key, size_t length, uint64_t hash) {
  for (uint64_t i = hash;; i++) {
    map_entry *entry = &m->entries[i & (m->capacity - 1)];
    if (!entry->key) return entry;
    if (entry->hash == hash && entry->length == length && memcmp(entry->key, key, length) == 0)
      return entry;
  }
}

static void grow(arena *a, map *m) {
  map old = *m;
  m->capacity = old.capacity ? old.capacity * 2 : 16;
  m->entries = ARENA_ARRAY(a, map_entry, m->capacity);
  for (uint32_t i = 0; i < old.capacity; i++) {
    const map_entry *entry = &old.entries[i];
    if (entry->key) *probe(m, entry->key, entry->length, entry->hash) = *entry;
  }
}

uintptr_t map_get(const map *m, const void *key, size_t length) {
  return m->count ? probe(m, key, length, XXH3_64bits(key, length))->value : 0;
}

uintptr_t *map_insert(arena *a, map *m, const void *key, size_t length) {
  if (m->count * 2 >= m->capacity) grow(a, m);
  uint64_t hash = XXH3_64bits(key, length);
  map_entry *entry = probe(m, key, length, hash);
  if (!entry->key) {
    *entry = (map_entry){key, length, hash, 0};
    m->count++;
  }
  return &entry->value;
}
