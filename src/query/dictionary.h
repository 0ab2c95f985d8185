// Texts stay on the host. A column holds each one's number in a dictionary, which is sorted and has
// no text twice, so that kernels compare, join, group and sort numbers.
#pragma once

#include "base/vec.h"
#include "query/value.h"

typedef struct query_dictionary {
  uint32_t count;
  const uint64_t *starts; // one more than there are texts
  const char *bytes;
} query_dictionary;

static inline query_text query_entry(const query_dictionary *d, uint64_t code) {
  return (query_text){d->bytes + d->starts[code],
                      (uint32_t)(d->starts[code + 1] - d->starts[code])};
}

// The number of texts that are less than this one.
uint32_t query_rank(const query_dictionary *d, query_text text, bool *is_there);
// `one` itself if it has all that `other` has.
const query_dictionary *query_merge_dictionaries(arena *a, const query_dictionary *one,
                                                 const query_dictionary *other);

// The different texts that one thread has met. A zeroed one is empty. Their bytes must last.
typedef struct query_texts {
  arena arena;
  VEC(query_text) texts;
  uint32_t *slots, capacity, last;
  uint32_t *codes; // what each has become in the dictionary
} query_texts;

// Returns the text's number among these. It is copied if it is new and `copies`.
uint32_t query_meet(query_texts *t, query_text text, bool copies);
const query_dictionary *query_make_dictionary(arena *a, query_texts *const *parts, size_t count,
                                              unsigned threads);
