#include "model/index.h"

#include <stdlib.h>

#include "base/fatal.h"

enum { FIRST_BITS = 6 };

void model_index_grow(model_index *index) {
  model_index old = *index;
  index->bits = old.slots ? old.bits + 1 : FIRST_BITS;
  if (!(index->slots = calloc(1ULL << index->bits, sizeof *index->slots))) fatal_no_memory();
  for (uint64_t i = 0; old.slots && i < 1ULL << old.bits; i++)
    if (old.slots[i].number) *model_index_slot_of(index, old.slots[i].key) = old.slots[i];
  free(old.slots);
}

void model_index_free(model_index *index) {
  free(index->slots);
  *index = (model_index){0};
}
