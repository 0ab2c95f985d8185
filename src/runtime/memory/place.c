#include "runtime/memory/place.h"

#include <sched.h>
#include <unistd.h>

static bool is_node(int id) {
  char path[64];
  snprintf(path, sizeof path, "/sys/devices/system/node/node%d", id);
  return id == 0 || access(path, F_OK) == 0;
}

CUresult rt_place_of(CUmemLocation location, int *place) {
  rt_device *d;
  *place = location.type == CU_MEM_LOCATION_TYPE_DEVICE ? location.id : RT_HOST;
  switch (location.type) {
  case CU_MEM_LOCATION_TYPE_DEVICE: return rt_device_get(location.id, &d);
  case CU_MEM_LOCATION_TYPE_HOST:
  case CU_MEM_LOCATION_TYPE_HOST_NUMA_CURRENT: return CUDA_SUCCESS;
  case CU_MEM_LOCATION_TYPE_HOST_NUMA:
    return is_node(location.id) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
  default: return CUDA_ERROR_INVALID_VALUE;
  }
}

rt_device *rt_place_device(int place) {
  rt_device *d = NULL;
  rt_device_get(place == RT_HOST ? 0 : place, &d);
  return d;
}

CUmemLocation rt_location_plain(CUmemLocation location) {
  if (location.type == CU_MEM_LOCATION_TYPE_HOST_NUMA_CURRENT) {
    unsigned node = 0;
    getcpu(NULL, &node);
    return (CUmemLocation){CU_MEM_LOCATION_TYPE_HOST_NUMA, (int)node};
  }
  bool has_id = location.type == CU_MEM_LOCATION_TYPE_DEVICE ||
                location.type == CU_MEM_LOCATION_TYPE_HOST_NUMA;
  return (CUmemLocation){location.type, has_id ? location.id : 0};
}

CUresult rt_check_home(CUmemLocation location, CUmemAllocationHandleType handle_types, int *place) {
  RT_TRY(rt_place_of(location, place));
  if (location.type == CU_MEM_LOCATION_TYPE_HOST_NUMA_CURRENT ||
      (location.type == CU_MEM_LOCATION_TYPE_HOST && handle_types) ||
      (handle_types & ~(CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR | CU_MEM_HANDLE_TYPE_FABRIC)))
    return CUDA_ERROR_INVALID_VALUE;
  // Libraries try fabric handles first and fall back on descriptors, so this needs no message.
  return handle_types & CU_MEM_HANDLE_TYPE_FABRIC ? CUDA_ERROR_NOT_SUPPORTED : CUDA_SUCCESS;
}
