// Virtual memory: reserved addresses, physical memory, and mappings of the one to the other. None
// of them belongs to a context. A mapping is listed as an allocation.
#pragma once

#include "runtime/memory.h"
#include "runtime/memory/place.h"

// Every address and size is a multiple of this.
enum { RT_GRANULE = 2 << 20 };

typedef struct rt_physical {
  rt_object object; // alive while it has handles or mappings
  CUmemAllocationProp properties;
  int place, file;
  uint64_t size;
  bool is_imported; // and so not counted as this process's memory
  unsigned handles, mappings;
} rt_physical;

extern const rt_class rt_physical_class;

CUresult rt_physical_create(uint64_t size, const CUmemAllocationProp *properties,
                            rt_physical **made);
CUresult rt_physical_release(rt_physical *memory);
// The descriptors are the program's to close.
CUresult rt_physical_export(const rt_physical *memory, int *file);
CUresult rt_physical_import(int file, rt_physical **made);

// `alignment` and `wanted` may be 0.
CUresult rt_virtual_reserve(uint64_t size, uint64_t alignment, uint64_t wanted, uint64_t *address);
CUresult rt_virtual_unreserve(uint64_t address, uint64_t size);
// The reservation that holds an address. False if there is none.
bool rt_virtual_reservation(uint64_t address, uint64_t *start, uint64_t *size);

// Maps the whole of `memory`, with no access.
CUresult rt_virtual_map(uint64_t address, rt_physical *memory);
// Removes the mappings in a range that cuts none of them. Waits for all work.
CUresult rt_virtual_unmap(uint64_t address, uint64_t size);
// For a range that is mapped throughout. Waits for all work if it takes any access away.
CUresult rt_virtual_allow(uint64_t address, uint64_t size, const CUmemAccessDesc *grants,
                          size_t count);

// What is mapped by an allocation, which may be NULL; or NULL if it is no mapping.
rt_physical *rt_virtual_memory_of(const rt_allocation *allocation);
CUmemAccess_flags rt_virtual_access(const rt_allocation *mapped, int place);
