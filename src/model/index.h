// Numbers 64-bit keys from 0, in the order in which they are first seen. A zeroed one is empty.
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef struct model_index_slot {
  uint64_t key;
  uint32_t number; // plus 1; 0 in a free slot
} model_index_slot;

typedef struct model_index {
  model_index_slot *slots;
  uint32_t count, bits;
} model_index;

void model_index_grow(model_index *index);
void model_index_free(model_index *index);

static inline model_index_slot *model_index_slot_of(const model_index *index, uint64_t key) {
  uint64_t at = key * 0x9e3779b97f4a7c15ULL >> (64 - index->bits);
  while (index->slots[at].number && index->slots[at].key != key)
    at = (at + 1) & ((1ULL << index->bits) - 1);
  return &index->slots[at];
}

// A new key gets the number `count` had.
static inline uint32_t model_index_of(model_index *index, uint64_t key) {
  if (2ULL * index->count + 2 > 1ULL << index->bits) model_index_grow(index);
  model_index_slot *slot = model_index_slot_of(index, key);
  if (!slot->number) *slot = (model_index_slot){key, ++index->count};
  return slot->number - 1;
}
