// The heap behind a kernel's malloc and free. Any thread may call any function.
#pragma once

#include <pthread.h>

#include "device/host/memory.h"

typedef struct host_heap {
  pthread_mutex_t lock;
  host_memory *memory;
  uint64_t start; // 0 until the first allocation
  _Atomic uint64_t bytes;
  host_extents unused;
} host_heap;

void host_heap_start(host_heap *heap, host_memory *memory, uint64_t bytes);
void host_heap_end(host_heap *heap);
// Fails once the heap has been used, as on a GPU.
bool host_heap_resize(host_heap *heap, uint64_t bytes);

// `alignment` is a power of two. 0 when the heap is full.
uint64_t host_heap_allocate(host_heap *heap, uint64_t bytes, uint64_t alignment);
// False for an address that is not 0 and not that of a live allocation.
bool host_heap_release(host_heap *heap, uint64_t address);
