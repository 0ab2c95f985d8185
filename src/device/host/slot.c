// A slot is one mapping:
//
//   | guard | scratch | guard | margin, local, margin | guard | margin, shared, margin | guard |
//
// Shared memory is placed at the end of its area, so that the guard follows it closely whatever its
// size. The last guard covers all that a 32-bit shared address can reach.
#include "device/host/slot.h"

#include <stdlib.h>
#include <sys/mman.h>

#include "base/bits.h"
#include "base/fatal.h"
#include "device/host/machine.h"
#include "device/host/sanitizer.h"
#include "device/host/thread.h"

enum {
  MARGIN = HOST_PAGE, // whole-vector loads may reach this far outside
  GUARD = 16 * HOST_PAGE,
  SHARED_AREA = MARGIN + HOST_MAX_SHARED_END + MARGIN,
  LEAST_CAPACITY = 16 * HOST_PAGE,
  // Guards cost mappings and address space, so the thousands of slots that only waiting blocks need
  // have just a short one at each end.
  MAX_GUARDED_SLOTS = 256,
};

static const size_t wide_guard = (size_t)1 << 32;

void host_slots_start(host_slots *pool) {
  *pool = (host_slots){.address_space_is_limited = host_address_space_left() != UINT64_MAX};
  host_short_lock_init(&pool->lock);
}

static void destroy(host_slot *slot) {
  if (slot->block.monitor) slot->block.monitor->drop_block_watcher(slot->block.cta.watcher);
  munmap(slot->mapping, slot->mapping_bytes);
  free(slot);
}

void host_slots_end(host_slots *pool) {
  for (host_slot *slot = pool->idle, *next = NULL; slot; slot = next) {
    next = slot->next;
    destroy(slot);
  }
}

static bool open_up(uint8_t *start, size_t bytes) {
  return mprotect(start, bytes, PROT_READ | PROT_WRITE) == 0;
}

static bool map_slot(host_slot *slot, size_t inner_guard, size_t last_guard) {
  size_t local_area = MARGIN + slot->local_capacity + MARGIN;
  slot->mapping_bytes =
      GUARD + slot->scratch_capacity + local_area + SHARED_AREA + 2 * inner_guard + last_guard;
  slot->mapping = mmap(NULL, slot->mapping_bytes, PROT_NONE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (slot->mapping == MAP_FAILED) return false;
  uint8_t *scratch = slot->mapping + GUARD;
  uint8_t *local = scratch + slot->scratch_capacity + inner_guard;
  uint8_t *shared = local + local_area + inner_guard;
  slot->block.scratch = scratch;
  slot->block.cta.local = local + MARGIN;
  slot->shared_limit = shared + SHARED_AREA;
  // Most of a slot is never touched, which huge pages would defeat.
  madvise(slot->mapping, slot->mapping_bytes, MADV_NOHUGEPAGE);
  if (open_up(scratch, slot->scratch_capacity) && open_up(local, local_area) &&
      open_up(shared, SHARED_AREA))
    return true;
  munmap(slot->mapping, slot->mapping_bytes);
  return false;
}

static size_t capacity_for(size_t bytes, size_t before) {
  return align_up(MAX_OF(MAX_OF(bytes, before), LEAST_CAPACITY), LEAST_CAPACITY);
}

// The new slot is no smaller than the one that it replaces, or two kernels that alternate could
// replace each other's slots for ever.
static host_slot *create(host_slots *pool, const host_slot_needs *needs, host_slot *replaced) {
  host_slot *slot = calloc(1, sizeof *slot);
  if (!slot) fatal_no_memory();
  slot->scratch_capacity =
      capacity_for(needs->scratch_bytes, replaced ? replaced->scratch_capacity : 0);
  slot->local_capacity = capacity_for(needs->local_bytes, replaced ? replaced->local_capacity : 0);
  if (replaced) destroy(replaced);

  pthread_mutex_lock(&pool->lock);
  pool->count += !replaced;
  bool is_guarded = pool->count <= MAX_GUARDED_SLOTS;
  pthread_mutex_unlock(&pool->lock);
  if (is_guarded && !pool->address_space_is_limited && map_slot(slot, GUARD, wide_guard))
    return slot;
  if (map_slot(slot, is_guarded ? GUARD : 0, GUARD)) return slot;

  pthread_mutex_lock(&pool->lock);
  pool->count--;
  pthread_mutex_unlock(&pool->lock);
  free(slot);
  return NULL;
}

host_slot *host_slot_take(host_slots *pool, const host_slot_needs *needs, host_slot *used) {
  host_slot *slot = used;
  if (!slot) {
    pthread_mutex_lock(&pool->lock);
    slot = pool->idle;
    if (slot) pool->idle = slot->next;
    pthread_mutex_unlock(&pool->lock);
  }
  if (!slot || slot->scratch_capacity < needs->scratch_bytes ||
      slot->local_capacity < needs->local_bytes)
    slot = create(pool, needs, slot);
  if (!slot) return NULL;
  slot->block.cta.shared = slot->shared_limit - MARGIN - align_up(needs->shared_end, HOST_PAGE);
  slot->block.cta.shared_end = needs->shared_end;
  return slot;
}

void host_slot_give(host_slots *pool, host_slot *slot) {
  pthread_mutex_lock(&pool->lock);
  slot->next = pool->idle;
  pool->idle = slot;
  pthread_mutex_unlock(&pool->lock);
}

typedef struct host_extra {
  LIST_ENTRY(host_extra) link;
  _Alignas(16) uint8_t bytes[];
} host_extra;

void *host_block_allocate(host_block *block, size_t bytes) {
  host_extra *extra = malloc(sizeof *extra + bytes);
  if (!extra) return NULL;
  LIST_INSERT_HEAD(&block->extras, extra, link);
  return extra->bytes;
}

void host_block_free(void *memory) {
  host_extra *extra = (host_extra *)memory - 1;
  LIST_REMOVE(extra, link);
  free(extra);
}

void host_slot_abandon(host_slot *slot) {
  for (host_extra *extra = LIST_FIRST(&slot->block.extras), *next; extra; extra = next) {
    next = LIST_NEXT(extra, link);
    free(extra);
  }
  LIST_INIT(&slot->block.extras);
  host_sanitizer_forget(slot->block.scratch, slot->scratch_capacity);
}
