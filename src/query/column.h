// Columns of values. Each is an array of the narrowest signed integers that hold its range; NULL is
// one more than the highest value.
#pragma once

#include "query/dictionary.h"

typedef struct query_format {
  query_huge low, high;
  bool is_nullable;
  const query_dictionary *dictionary; // of a text
} query_format;

typedef struct query_vector {
  const char *name;
  query_format format;
  double distinct;        // roughly, of a table's
  void *host;             // a table's values, in pinned memory; or NULL
  struct plan_area *area; // on the device; or NULL
  uint64_t first;         // the element of the area that is row 0
  uint64_t count;         // of elements, from that one
} query_vector;

typedef struct query_relation {
  uint64_t rows;
  VEC(query_vector *) vectors;
  struct plan_area *order; // ints that say which element is each row, from `skipped`; or NULL
  uint64_t skipped;
} query_relation;

static inline uint32_t query_width(query_format f) {
  uint32_t bytes = 1;
  while (bytes < 16 && (f.low < -((query_huge)1 << (8 * bytes - 1)) ||
                        (f.high + f.is_nullable) >> (8 * bytes - 1) > 0))
    bytes *= 2;
  return bytes;
}

static inline query_huge query_get(const void *array, uint32_t width, uint64_t index) {
  switch (width) {
  case 1: return ((const int8_t *)array)[index];
  case 2: return ((const int16_t *)array)[index];
  case 4: return ((const int32_t *)array)[index];
  case 8: return ((const int64_t *)array)[index];
  default: return ((const query_huge *)array)[index];
  }
}

static inline void query_set(void *array, uint32_t width, uint64_t index, query_huge value) {
  switch (width) {
  case 1: ((int8_t *)array)[index] = (int8_t)value; break;
  case 2: ((int16_t *)array)[index] = (int16_t)value; break;
  case 4: ((int32_t *)array)[index] = (int32_t)value; break;
  case 8: ((int64_t *)array)[index] = (int64_t)value; break;
  default: ((query_huge *)array)[index] = value;
  }
}

static inline query_value query_decode(const query_format *f, query_huge stored) {
  query_value value = {stored, .is_null = stored > f->high};
  if (f->dictionary && !value.is_null) value.text = query_entry(f->dictionary, (uint64_t)stored);
  return value;
}
