#include "base/vec.h"

#include <string.h>

void *vec_grow(arena *a, void *items, uint32_t count, uint32_t *capacity, size_t item_size) {
  if (count < *capacity) return items;
  *capacity = count < 2 ? 4 : count * 2;
  void *larger = arena_alloc(a, *capacity * item_size);
  if (count) memcpy(larger, items, count * item_size);
  return larger;
}
