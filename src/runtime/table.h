// A hash table from addresses to pointers, from which entries can be removed. A zeroed one is
// empty.
#pragma once

#include <stddef.h>

typedef struct rt_table {
  struct rt_table_slot *slots;
  size_t count, capacity;
} rt_table;

// The value under a key, or NULL.
void *rt_table_get(const rt_table *table, const void *key);
// Neither the key nor the value is NULL.
void rt_table_put(rt_table *table, const void *key, void *value);
void rt_table_remove(rt_table *table, const void *key);
void rt_table_free(rt_table *table);
