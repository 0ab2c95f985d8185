#include "device/host/heap.h"

#include "base/bits.h"
#include "device/host/thread.h"

// Stands just before each allocation.
typedef struct header {
  uint64_t bytes;
  uint32_t padding; // from the start of the extent to the allocation
  uint32_t check;   // tells a live allocation from anything else
} header;

enum { GRANULE = sizeof(header), MAX_ALIGNMENT = 1 << 30 };

static uint32_t check_of(uint64_t address, uint64_t bytes) {
  return (uint32_t)((address ^ bytes << 20) * 0x9e3779b97f4a7c15ULL >> 32) | 1;
}

void host_heap_start(host_heap *heap, host_memory *memory, uint64_t bytes) {
  *heap = (host_heap){.memory = memory, .bytes = bytes};
  host_short_lock_init(&heap->lock);
  host_memory_note_span(memory, bytes);
}

void host_heap_end(host_heap *heap) {
  if (heap->start) host_memory_release(heap->memory, heap->start, heap->bytes);
  host_extents_free(&heap->unused);
}

bool host_heap_resize(host_heap *heap, uint64_t bytes) {
  uint64_t free_bytes = 0, total_bytes = 0;
  host_memory_info(heap->memory, &free_bytes, &total_bytes);
  pthread_mutex_lock(&heap->lock);
  bool can_resize = heap->start ? bytes == heap->bytes : bytes <= total_bytes;
  if (can_resize) heap->bytes = bytes;
  pthread_mutex_unlock(&heap->lock);
  if (can_resize) host_memory_note_span(heap->memory, bytes);
  return can_resize;
}

uint64_t host_heap_allocate(host_heap *heap, uint64_t bytes, uint64_t alignment) {
  if (bytes > heap->bytes || !is_power_of_two(alignment) || alignment > MAX_ALIGNMENT) return 0;
  uint64_t padding = MAX_OF(alignment, GRANULE);
  bytes = align_up(MAX_OF(bytes, 1), GRANULE);
  pthread_mutex_lock(&heap->lock);
  if (!heap->start && (heap->start = host_memory_allocate(heap->memory, heap->bytes)))
    host_extents_give(&heap->unused, heap->start, heap->bytes);
  uint64_t start = host_extents_take(&heap->unused, padding + bytes, padding);
  pthread_mutex_unlock(&heap->lock);
  if (!start) return 0;
  uint64_t address = start + padding;
  ((header *)address)[-1] = (header){bytes, (uint32_t)padding, check_of(address, bytes)};
  return address;
}

bool host_heap_release(host_heap *heap, uint64_t address) {
  if (!address) return true;
  pthread_mutex_lock(&heap->lock);
  bool is_live = heap->start && address % GRANULE == 0 && address > heap->start &&
                 address < heap->start + heap->bytes;
  header *h = (header *)(address - GRANULE);
  is_live = is_live && h->check == check_of(address, h->bytes);
  if (is_live) {
    h->check = 0;
    host_extents_give(&heap->unused, address - h->padding, h->padding + h->bytes);
  }
  pthread_mutex_unlock(&heap->lock);
  return is_live;
}
