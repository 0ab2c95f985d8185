// Where memory lives, and who may use it. A place is a device's ordinal, or the host.
#pragma once

#include "runtime/runtime.h"

enum { RT_HOST = RT_MAX_DEVICES, RT_PLACES };

// Fails with CUDA_ERROR_INVALID_DEVICE for a device that is not there, and otherwise with
// CUDA_ERROR_INVALID_VALUE.
CUresult rt_place_of(CUmemLocation location, int *place);
// The device that memory in a place is booked to: the first, for the host's.
rt_device *rt_place_device(int place);
// Names the calling thread's NUMA node by its number, and clears an id that means nothing.
CUmemLocation rt_location_plain(CUmemLocation location);

static inline bool rt_location_equals(CUmemLocation a, CUmemLocation b) {
  return a.type == b.type && a.id == b.id;
}

// Whether a pool or virtual memory can be made there, and shared by such handles.
CUresult rt_check_home(CUmemLocation location, CUmemAllocationHandleType handle_types, int *place);

static inline bool rt_is_access(CUmemAccess_flags flags) {
  return flags == CU_MEM_ACCESS_FLAGS_PROT_NONE || flags == CU_MEM_ACCESS_FLAGS_PROT_READ ||
         flags == CU_MEM_ACCESS_FLAGS_PROT_READWRITE;
}
