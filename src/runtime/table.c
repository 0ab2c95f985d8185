// Open addressing with linear probing, at most half full.
#include "runtime/table.h"

#include <stdlib.h>

#include "runtime/runtime.h"

typedef struct rt_table_slot {
  const void *key;
  void *value;
} slot;

static size_t home_of(const rt_table *table, const void *key) {
  return ((uintptr_t)key * 0x9e3779b97f4a7c15ULL >> 32) & (table->capacity - 1);
}

// The slot that holds `key`, or the empty one where it would go.
static slot *find(const rt_table *table, const void *key) {
  size_t i = home_of(table, key);
  while (table->slots[i].key && table->slots[i].key != key) i = (i + 1) & (table->capacity - 1);
  return &table->slots[i];
}

void *rt_table_get(const rt_table *table, const void *key) {
  return table->count ? find(table, key)->value : NULL;
}

static void grow(rt_table *table) {
  rt_table old = *table;
  table->capacity = old.capacity ? 2 * old.capacity : 64;
  table->slots = rt_alloc(table->capacity * sizeof(slot));
  for (size_t i = 0; i < old.capacity; i++)
    if (old.slots[i].key) *find(table, old.slots[i].key) = old.slots[i];
  free(old.slots);
}

void rt_table_put(rt_table *table, const void *key, void *value) {
  if (2 * table->count >= table->capacity) grow(table);
  slot *place = find(table, key);
  table->count += !place->key;
  *place = (slot){key, value};
}

void rt_table_remove(rt_table *table, const void *key) {
  if (!rt_table_get(table, key)) return;
  size_t mask = table->capacity - 1, hole = (size_t)(find(table, key) - table->slots);
  // Later entries of the run move back, unless that would put them before their home.
  for (size_t i = (hole + 1) & mask; table->slots[i].key; i = (i + 1) & mask) {
    if (((i - home_of(table, table->slots[i].key)) & mask) < ((i - hole) & mask)) continue;
    table->slots[hole] = table->slots[i];
    hole = i;
  }
  table->slots[hole] = (slot){0};
  table->count--;
}

void rt_table_free(rt_table *table) {
  free(table->slots);
  *table = (rt_table){0};
}
