// Growing arrays in an arena. A zeroed one is empty. Growth moves the items.
#pragma once

#include <stdint.h>

#include "base/arena.h"

#define VEC(type)                                                                                  \
  struct {                                                                                         \
    type *items;                                                                                   \
    uint32_t count, capacity;                                                                      \
  }

// Returns `items` with room for one more.
void *vec_grow(arena *a, void *items, uint32_t count, uint32_t *capacity, size_t item_size);

// `v` is evaluated several times. The value must not itself grow `v`.
#define VEC_PUSH(a, v, ...)                                                                        \
  do {                                                                                             \
    (v)->items = (__typeof__((v)->items))vec_grow(                                                 \
        a, (void *)(v)->items, (v)->count, &(v)->capacity, sizeof(__typeof__(*(v)->items)));       \
    (v)->items[(v)->count] = (__VA_ARGS__);                                                        \
    (v)->count++;                                                                                  \
  } while (0)

// Visits a pointer to each item. The body must not grow `v`.
#define VEC_EACH(item, v)                                                                          \
  for (__auto_type item = (v)->items; item && item < (v)->items + (v)->count; item++)
