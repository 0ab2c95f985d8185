// The ranges of addresses that CUDA knows about. Any other address is pageable host memory.
#pragma once

#include "runtime/context.h"

typedef enum rt_memory_kind {
  RT_MEMORY_DEVICE,
  RT_MEMORY_MANAGED,
  RT_MEMORY_PINNED,
  RT_MEMORY_REGISTERED, // the program's own memory, which kernels may use
} rt_memory_kind;

typedef enum rt_protection { RT_OPEN, RT_READ_ONLY, RT_CLOSED } rt_protection;

typedef struct rt_allocation rt_allocation;
typedef struct rt_hint_runs rt_hint_runs;

// Where an allocation's memory came from.
typedef struct rt_memory_source {
  // Carries out the program's call to free it, once the context's work is done. NULL if the program
  // may not free it so.
  CUresult (*free)(rt_allocation *allocation);
  // Gives the memory back as the allocation is removed. NULL if there is nothing to do.
  void (*release)(rt_allocation *allocation);
  bool is_fresh;         // straight from the device's `allocate`, with nothing in it
  bool must_be_freed;    // by the program
  bool joins_neighbours; // a copy may run on into the next allocation from this source
} rt_memory_source;

struct rt_allocation {
  rt_object object; // the owning context may be NULL
  rt_device *device;
  uint64_t address, size;
  rt_memory_kind kind;
  unsigned flags; // as given to the call that made it
  rt_protection protection;
  bool synchronous_operations;
  bool is_shared;                         // with other processes, by rt_share_export
  CUmemAllocationHandleType handle_types; // by which its pool or physical memory can be shared
  CUmemoryPool pool;                      // or NULL
  rt_hint_runs *hints;                    // or NULL; one block, freed with the allocation
  const rt_memory_source *source;
  void *source_data;
  const char *name; // of a variable
  void *record;     // the observer's
};

// Memory that belongs to something else: a module's variable, and the program's own.
extern const rt_memory_source rt_borrowed_memory, rt_registered_memory;

// Lets the kernels of every backend but `owner`, which may be NULL, use a range of host memory.
bool rt_memory_show(const device *owner, uint64_t address, uint64_t size);

device_memory_kind rt_backend_kind(rt_memory_kind kind);
// Whether it is device memory from rt_memory_allocate.
bool rt_memory_is_plain(const rt_allocation *allocation);

// Takes memory from the context's device. `size` is not 0.
CUresult rt_memory_allocate(rt_context *context, uint64_t size, rt_memory_kind kind,
                            rt_allocation **made);
// The same for what the device has handed out already, or for 0 if it could not.
CUresult rt_memory_adopt(rt_context *context, uint64_t address, uint64_t size, rt_memory_kind kind,
                         rt_allocation **made);
// Waits for the owner's work, then frees the allocation that starts at `address`.
CUresult rt_memory_free(uint64_t address);

// Lists a copy of `description`, whose `object` is ignored. NULL if it overlaps another allocation.
rt_allocation *rt_memory_add(rt_context *owner, const rt_allocation *description);
void rt_memory_remove(rt_allocation *allocation);
// Tells the observer that the memory has users that it does not see.
void rt_memory_expose(const rt_allocation *allocation);
// CUDA_ERROR_INVALID_VALUE, for an attempt to free this address.
CUresult rt_memory_refuse_free(uint64_t address);
// The allocation that holds an address, or NULL.
rt_allocation *rt_memory_find(uint64_t address);
// One of those that a range touches, or NULL. `size` is not 0.
rt_allocation *rt_memory_find_any(uint64_t address, uint64_t size);
