// Allocations. The driver waits for all kernels before it frees anything, so while there is work
// frees are put off.
#include <search.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "base/bits.h"
#include "base/fatal.h"
#include "device/gpu/gpu.h"
#include "device/gpu/queue.h"

// Blocks never overlap, so a range is "equal" to whichever one it touches.
static int compare(const void *left, const void *right) {
  const gpu_block *a = left, *b = right;
  return a->address + a->bytes <= b->address ? -1 : b->address + b->bytes <= a->address;
}

static gpu_block *find(const gpu_device *gpu, uint64_t address) {
  gpu_block key = {.address = address, .bytes = 1};
  gpu_block **found = (gpu_block **)tfind(&key, &gpu->blocks, compare);
  return found ? *found : NULL;
}

void gpu_add_block(gpu_device *gpu, gpu_block block) {
  gpu_block *kept = malloc(sizeof *kept);
  if (!kept) fatal_no_memory();
  *kept = block;
  pthread_mutex_lock(&gpu->lock);
  // One that is in the way went with an earlier context.
  for (gpu_block **old; (old = (gpu_block **)tfind(kept, &gpu->blocks, compare));) {
    gpu_block *stale = *old;
    tdelete(stale, &gpu->blocks, compare);
    free(stale);
  }
  if (!tsearch(kept, &gpu->blocks, compare)) fatal_no_memory();
  gpu->array_count += block.array != NULL;
  pthread_mutex_unlock(&gpu->lock);
}

gpu_block gpu_find_array(gpu_device *gpu, uint64_t address) {
  gpu_block copy = {0};
  if (!gpu->array_count) return copy;
  pthread_mutex_lock(&gpu->lock);
  const gpu_block *found = find(gpu, address);
  if (found && found->array) copy = *found;
  pthread_mutex_unlock(&gpu->lock);
  return copy;
}

static uint64_t take(const gpu_driver *cu, uint64_t bytes, device_memory_kind kind) {
  CUdeviceptr address = 0;
  void *pinned = NULL;
  CUresult status = CUDA_SUCCESS;
  if (kind == DEVICE_MEMORY_PRIVATE)
    status = cu->cuMemAlloc(&address, bytes);
  else if (kind == DEVICE_MEMORY_MANAGED)
    status = cu->cuMemAllocManaged(&address, bytes, CU_MEM_ATTACH_GLOBAL);
  else
    status =
        cu->cuMemHostAlloc(&pinned, bytes, CU_MEMHOSTALLOC_PORTABLE | CU_MEMHOSTALLOC_DEVICEMAP);
  if (status != CUDA_SUCCESS) return 0;
  return pinned ? (uintptr_t)pinned : address;
}

uint64_t gpu_allocate(device *d, uint64_t bytes, device_memory_kind kind) {
  gpu_device *gpu = gpu_of(d);
  const gpu_driver *cu = gpu_enter(gpu);
  bytes = MAX_OF(bytes, 1);
  if (gpu_queue_is_idle(gpu->queue)) gpu_free_doomed(gpu);
  uint64_t address = take(cu, bytes, kind);
  if (!address) {
    gpu_free_doomed(gpu);
    address = take(cu, bytes, kind);
  }
  if (address) gpu_add_block(gpu, (gpu_block){.address = address, .bytes = bytes, .kind = kind});
  return address;
}

static void destroy(const gpu_driver *cu, gpu_block *block) {
  void *pointer = (void *)block->address;
  if (block->mipmap) cu->cuMipmappedArrayDestroy(block->mipmap);
  if (block->array && !block->is_level) cu->cuArrayDestroy(block->array);
  if (block->array)
    munmap(pointer, block->bytes);
  else if (block->kind == DEVICE_MEMORY_PINNED)
    cu->cuMemFreeHost(pointer);
  else
    cu->cuMemFree(block->address);
  free(block);
}

void gpu_free_doomed(gpu_device *gpu) {
  pthread_mutex_lock(&gpu->lock);
  gpu_block *doomed = gpu->doomed;
  gpu->doomed = NULL;
  pthread_mutex_unlock(&gpu->lock);
  for (gpu_block *next = NULL; doomed; doomed = next) {
    next = doomed->next_doomed;
    destroy(gpu_enter(gpu), doomed);
  }
}

void gpu_release(device *d, uint64_t address, uint64_t bytes) {
  (void)bytes;
  gpu_device *gpu = gpu_of(d);
  pthread_mutex_lock(&gpu->lock);
  gpu_block *block = find(gpu, address);
  if (block) {
    tdelete(block, &gpu->blocks, compare);
    gpu->array_count -= block->array != NULL;
    block->next_doomed = gpu->doomed;
    gpu->doomed = block;
  }
  pthread_mutex_unlock(&gpu->lock);
  if (gpu_queue_is_idle(gpu->queue)) gpu_free_doomed(gpu);
}
