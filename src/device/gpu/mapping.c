// Registered and virtual memory.
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "base/fatal.h"
#include "device/gpu/gpu.h"

// The descriptor is only a number that nothing else has.
struct gpu_physical {
  gpu_physical *next;
  int file;
  CUmemGenericAllocationHandle handle;
};

static bool expose(device *d, uint64_t address, uint64_t bytes) {
  unsigned flags = CU_MEMHOSTREGISTER_PORTABLE | CU_MEMHOSTREGISTER_DEVICEMAP;
  return gpu_enter(gpu_of(d))->cuMemHostRegister((void *)address, bytes, flags) == CUDA_SUCCESS;
}

static void withdraw(device *d, uint64_t address) {
  gpu_enter(gpu_of(d))->cuMemHostUnregister((void *)address);
}

static uint64_t reserve(device *d, uint64_t bytes, uint64_t alignment, uint64_t wanted) {
  CUdeviceptr address = 0;
  CUresult status =
      gpu_enter(gpu_of(d))->cuMemAddressReserve(&address, bytes, alignment, wanted, 0);
  return status == CUDA_SUCCESS ? address : 0;
}

static void unreserve(device *d, uint64_t address, uint64_t bytes) {
  gpu_enter(gpu_of(d))->cuMemAddressFree(address, bytes);
}

static CUmemLocation location_of(const gpu_device *gpu) {
  return (CUmemLocation){CU_MEM_LOCATION_TYPE_DEVICE, gpu->handle};
}

static int create(device *d, uint64_t bytes) {
  gpu_device *gpu = gpu_of(d);
  CUmemAllocationProp wanted = {.type = CU_MEM_ALLOCATION_TYPE_PINNED,
                                .location = location_of(gpu)};
  gpu_physical *memory = malloc(sizeof *memory);
  if (!memory) fatal_no_memory();
  int file = memory->file = eventfd(0, EFD_CLOEXEC);
  if (file < 0 || gpu_enter(gpu)->cuMemCreate(&memory->handle, bytes, &wanted, 0) != CUDA_SUCCESS) {
    if (file >= 0) close(file);
    free(memory);
    return -1;
  }
  pthread_mutex_lock(&gpu->lock);
  memory->next = gpu->physicals;
  gpu->physicals = memory;
  pthread_mutex_unlock(&gpu->lock);
  return file;
}

static CUmemGenericAllocationHandle look_up(gpu_device *gpu, int file, bool forgets) {
  pthread_mutex_lock(&gpu->lock);
  gpu_physical **link = &gpu->physicals;
  while ((*link)->file != file) link = &(*link)->next;
  gpu_physical *memory = *link;
  CUmemGenericAllocationHandle handle = memory->handle;
  if (forgets) {
    *link = memory->next;
    free(memory);
  }
  pthread_mutex_unlock(&gpu->lock);
  return handle;
}

static void destroy(device *d, int memory, uint64_t bytes) {
  (void)bytes;
  gpu_enter(gpu_of(d))->cuMemRelease(look_up(gpu_of(d), memory, true));
  close(memory);
}

static bool map_memory(device *d, uint64_t address, uint64_t bytes, int memory, uint64_t offset) {
  CUmemGenericAllocationHandle handle = look_up(gpu_of(d), memory, false);
  return gpu_enter(gpu_of(d))->cuMemMap(address, bytes, offset, handle, 0) == CUDA_SUCCESS;
}

static bool protect(device *d, uint64_t address, uint64_t bytes, device_access access) {
  static const CUmemAccess_flags flags[] = {[DEVICE_ACCESS_NONE] = CU_MEM_ACCESS_FLAGS_PROT_NONE,
                                            [DEVICE_ACCESS_READ] = CU_MEM_ACCESS_FLAGS_PROT_READ,
                                            [DEVICE_ACCESS_READ_WRITE] =
                                                CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
  CUmemAccessDesc grant = {location_of(gpu_of(d)), flags[access]};
  return gpu_enter(gpu_of(d))->cuMemSetAccess(address, bytes, &grant, 1) == CUDA_SUCCESS;
}

static bool unmap(device *d, uint64_t address, uint64_t bytes) {
  return gpu_enter(gpu_of(d))->cuMemUnmap(address, bytes) == CUDA_SUCCESS;
}

const device_mapping_ops gpu_mapping_ops = {.expose = expose,
                                            .withdraw = withdraw,
                                            .reserve = reserve,
                                            .unreserve = unreserve,
                                            .create = create,
                                            .destroy = destroy,
                                            .map = map_memory,
                                            .protect = protect,
                                            .unmap = unmap};
