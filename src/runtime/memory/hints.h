// What a program has said about the pages of its managed memory. The host and the devices share one
// copy of those, so hints change nothing; they are kept because the program can ask for them.
#pragma once

#include "runtime/memory.h"
#include "runtime/memory/place.h"

typedef struct rt_hints {
  bool read_mostly;
  uint32_t accessed_by;                // a bit for each place
  CUmemLocation preferred, prefetched; // plain, or zeroed for none
} rt_hints;

// The managed allocation that holds all of a range, which is not empty; or NULL.
rt_allocation *rt_hints_allocation(uint64_t address, uint64_t size);

// These are for the pages that a range of such an allocation touches. `location` has been checked.
void rt_hints_advise(rt_allocation *managed, uint64_t address, uint64_t size, CUmem_advise advice,
                     CUmemLocation location);
void rt_hints_prefetch(rt_allocation *managed, uint64_t address, uint64_t size,
                       CUmemLocation location);
// What holds for every one of them.
rt_hints rt_hints_common(const rt_allocation *managed, uint64_t address, uint64_t size);
