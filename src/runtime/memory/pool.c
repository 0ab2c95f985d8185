#include "runtime/memory/pool.h"

#include <stdlib.h>

#include "runtime/graph/memory.h"
#include "runtime/observer.h"
#include "runtime/task.h"

enum {
  BLOCK_UNIT = 512,
  RESERVATION_UNIT = 32 << 20,
  // Bounds on the search for a block, past which a new one is the cheaper answer.
  MOST_BLOCKS_TRIED = 32,
  MOST_TASKS_FOLLOWED = 64,
};

static const uint64_t largest_size = 1ULL << 48;

typedef struct rt_block block;

// A free that its stream has not reached.
typedef struct pending_free {
  block *freed; // NULL once the block has been taken again
  rt_task *task;
  uint64_t stream_id;
  void *record; // the observer's, which hears of the free when it is reached
  const void *caller;
} pending_free;

struct rt_block {
  rt_pool *pool;
  rt_shared_pages pages; // they have a name only if the pool can be exported
  uint64_t size;
  pending_free *pending; // or NULL
  TAILQ_ENTRY(rt_block) freed_link, idle_link;
};

static LIST_HEAD(, CUmemPoolHandle_st) pools;
const rt_class rt_pool_class = {0};

// Pools

static CUresult check_properties(const CUmemPoolProps *p, int *place) {
  bool is_managed = p->allocType == CU_MEM_ALLOCATION_TYPE_MANAGED;
  if (is_managed ? p->handleTypes || p->maxSize : p->allocType != CU_MEM_ALLOCATION_TYPE_PINNED)
    return CUDA_ERROR_INVALID_VALUE;
  if (p->usage)
    return rt_fail(CUDA_ERROR_NOT_SUPPORTED, "pools for hardware decompression are not supported");
  *place = RT_HOST;
  if (is_managed && p->location.type == CU_MEM_LOCATION_TYPE_NONE) return CUDA_SUCCESS;
  CUresult status = rt_check_home(p->location, p->handleTypes, place);
  return status == CUDA_ERROR_INVALID_DEVICE ? CUDA_ERROR_INVALID_VALUE : status;
}

CUresult rt_pool_create(const CUmemPoolProps *properties, rt_pool **made) {
  int place;
  RT_TRY(check_properties(properties, &place));
  rt_pool *pool = *made = RT_NEW(rt_pool);
  rt_object_add(&pool->object, &rt_pool_class, NULL);
  pool->properties = *properties;
  pool->properties.location = rt_location_plain(properties->location);
  pool->place = place;
  if (properties->allocType == CU_MEM_ALLOCATION_TYPE_PINNED)
    pool->access[place] = CU_MEM_ACCESS_FLAGS_PROT_READWRITE;
  pool->follows_events = pool->is_opportunistic = pool->adds_dependencies = true;
  for (int i = 0; i < RT_SIZE_CLASSES; i++) TAILQ_INIT(&pool->freed[i]);
  TAILQ_INIT(&pool->idle_blocks);
  LIST_INSERT_HEAD(&pools, pool, link);
  return CUDA_SUCCESS;
}

// rt_pools_shrink frees the record.
void rt_pool_destroy(rt_pool *pool) {
  rt_object_remove(&pool->object);
  pool->is_current = false;
  pool->release_threshold = 0;
  rt_pools_shrink();
}

bool rt_pool_serves(const rt_pool *pool, CUmemLocation location, CUmemAllocationType type) {
  return pool->properties.allocType == type &&
         rt_location_equals(pool->properties.location, rt_location_plain(location));
}

CUresult rt_pool_default(CUmemLocation location, CUmemAllocationType type, rt_pool **found) {
  LIST_FOREACH(*found, &pools, link) {
    if ((*found)->is_default && rt_pool_serves(*found, location, type)) return CUDA_SUCCESS;
  }
  RT_TRY(rt_pool_create(&(CUmemPoolProps){.allocType = type, .location = location}, found));
  (*found)->is_default = true;
  return CUDA_SUCCESS;
}

CUresult rt_pool_current(CUmemLocation location, CUmemAllocationType type, rt_pool **found) {
  LIST_FOREACH(*found, &pools, link) {
    if ((*found)->is_current && rt_pool_serves(*found, location, type)) return CUDA_SUCCESS;
  }
  return rt_pool_default(location, type, found);
}

void rt_pool_make_current(rt_pool *pool) {
  rt_pool *other;
  LIST_FOREACH(other, &pools, link) {
    if (rt_pool_serves(other, pool->properties.location, pool->properties.allocType))
      other->is_current = other == pool;
  }
}

rt_memory_kind rt_pool_memory_kind(const rt_pool *pool) {
  if (pool->properties.allocType == CU_MEM_ALLOCATION_TYPE_MANAGED) return RT_MEMORY_MANAGED;
  return pool->place == RT_HOST ? RT_MEMORY_PINNED : RT_MEMORY_DEVICE;
}

// Blocks

static device *backend_of(const rt_pool *pool) {
  return rt_place_device(pool->place)->backend;
}

static rt_block_queue *class_of(rt_pool *pool, uint64_t size) {
  return &pool->freed[63 - __builtin_clzll(size)];
}

uint64_t rt_pool_reserved(const rt_pool *pool) {
  return align_up(pool->held, RESERVATION_UNIT);
}

static block *new_block(rt_pool *pool, uint64_t size) {
  uint64_t most = MIN_OF(pool->properties.maxSize, largest_size);
  if (most && pool->held + size > align_up(most, RESERVATION_UNIT)) return NULL;
  device *backend = backend_of(pool);
  device_memory_kind kind = rt_backend_kind(rt_pool_memory_kind(pool));
  block b = {.pool = pool, .pages.bytes = size, .size = size};
  if (!pool->properties.handleTypes)
    b.pages.address = b.pages.start = backend->ops->allocate(backend, size, kind);
  else if (rt_share_new(backend, size, kind, &b.pages) != CUDA_SUCCESS)
    return NULL;
  if (!b.pages.address) return NULL;
  pool->held += size;
  pool->most_reserved = MAX_OF(pool->most_reserved, rt_pool_reserved(pool));
  return rt_duplicate(&b, sizeof b);
}

// Takes a freed block out of the pool's queues.
static block *claim(block *b) {
  TAILQ_REMOVE(class_of(b->pool, b->size), b, freed_link);
  if (b->pending) {
    b->pending->freed = NULL;
    b->pending = NULL;
  } else {
    TAILQ_REMOVE(&b->pool->idle_blocks, b, idle_link);
    b->pool->idle -= b->size;
  }
  return b;
}

static void drop(block *b) {
  device *backend = backend_of(b->pool);
  backend->ops->release(backend, b->pages.start, b->pages.bytes);
  b->pool->held -= b->size;
  free(b);
}

static void drop_oldest_idle(rt_pool *pool) {
  drop(claim(TAILQ_FIRST(&pool->idle_blocks)));
}

// Blocks are never split or joined, so a program whose sizes keep changing would pile them up.
static void make_idle(block *b) {
  rt_pool *pool = b->pool;
  b->pending = NULL;
  TAILQ_INSERT_TAIL(&pool->idle_blocks, b, idle_link);
  pool->idle += b->size;
  while (pool->idle > 2 * pool->peak_used + RESERVATION_UNIT) drop_oldest_idle(pool);
}

void rt_pool_trim(rt_pool *pool, uint64_t keep) {
  while (pool->idle &&
         align_up(pool->held - TAILQ_FIRST(&pool->idle_blocks)->size, RESERVATION_UNIT) >= keep)
    drop_oldest_idle(pool);
}

void rt_pools_shrink(void) {
  for (rt_pool *pool = LIST_FIRST(&pools), *next; pool; pool = next) {
    next = LIST_NEXT(pool, link);
    while (pool->idle && rt_pool_reserved(pool) > pool->release_threshold) drop_oldest_idle(pool);
    if (pool->object.class || pool->held) continue;
    LIST_REMOVE(pool, link);
    free(pool);
  }
}

// Freeing

static block *unlist(rt_allocation *allocation) {
  block *b = allocation->source_data;
  b->pool->used -= allocation->size;
  rt_memory_remove(allocation);
  TAILQ_INSERT_HEAD(class_of(b->pool, b->size), b, freed_link);
  return b;
}

static CUresult free_now(rt_allocation *allocation) {
  make_idle(unlist(allocation));
  rt_pools_shrink();
  return CUDA_SUCCESS;
}

static const rt_memory_source pool_memory = {
    .free = free_now, .is_fresh = true, .must_be_freed = true};

static bool reach_free(void *argument) {
  pending_free *pending = argument;
  if (pending->record) {
    rt_get_observer()->reach_free(pending->record, &pending->task->past, pending->caller);
    rt_get_observer()->remove(pending->record, pending->caller);
  }
  if (pending->freed) make_idle(pending->freed);
  free(pending);
  return true;
}

static CUresult free_block_later(rt_allocation *allocation, rt_stream *stream) {
  pending_free *pending = RT_NEW(pending_free);
  CUresult status = rt_stream_act(stream, (rt_action){reach_free, pending}, &pending->task);
  if (status != CUDA_SUCCESS) {
    free(pending);
    return status;
  }
  pending->stream_id = stream->object.id;
  pending->record = allocation->record;
  pending->caller = rt_observe_caller();
  allocation->record = NULL;
  pending->freed = unlist(allocation);
  pending->freed->pending = pending;
  return CUDA_SUCCESS;
}

// Other memory stays listed until the stream gets there, and the program may free it again.
typedef struct doomed {
  uint64_t address, id;
} doomed;

static bool free_doomed(void *argument) {
  doomed *d = argument;
  rt_allocation *allocation = rt_memory_find(d->address);
  if (allocation && allocation->object.id == d->id) allocation->source->free(allocation);
  free(d);
  return true;
}

CUresult rt_free_in_order(uint64_t address, rt_stream *stream) {
  rt_allocation *allocation = rt_memory_find(address);
  if (!allocation || allocation->address != address || !allocation->source->free)
    return rt_memory_refuse_free(address);
  if (allocation->source == &pool_memory) return free_block_later(allocation, stream);
  rt_graph_block *of_graph = rt_graph_block_of(allocation);
  if (of_graph) return rt_graph_block_free_later(of_graph, stream);
  if (allocation->kind == RT_MEMORY_MANAGED) return CUDA_ERROR_NOT_SUPPORTED;
  if (allocation->kind != RT_MEMORY_DEVICE && !allocation->pool) return CUDA_ERROR_INVALID_VALUE;
  doomed *d = rt_duplicate(&(doomed){address, allocation->object.id}, sizeof *d);
  rt_task *task;
  CUresult status = rt_stream_act(stream, (rt_action){free_doomed, d}, &task);
  if (status != CUDA_SUCCESS) free(d);
  return status;
}

// Allocating

static bool leads_to(const rt_task *task, const rt_task *later, int *budget) {
  if (task == later) return true;
  for (unsigned i = 0; i < task->follower_count && --*budget > 0; i++)
    if (leads_to(task->followers[i], later, budget)) return true;
  return false;
}

// An idle block is safe whatever the pool's policies say: they exist to make timing repeatable.
static bool is_safe_in(const block *b, const rt_stream *stream) {
  if (!b->pending || b->pending->stream_id == stream->object.id) return true;
  int budget = MOST_TASKS_FOLLOWED;
  return b->pool->follows_events && stream->last &&
         leads_to(b->pending->task, stream->last, &budget);
}

// A block of less than twice the size.
static block *reuse(rt_pool *pool, uint64_t size, const rt_stream *stream) {
  for (uint64_t class_size = size; class_size <= 2 * size; class_size *= 2) {
    int tried = 0;
    block *b;
    TAILQ_FOREACH(b, class_of(pool, class_size), freed_link) {
      if (b->size >= size && b->size < 2 * size && is_safe_in(b, stream)) return claim(b);
      if (++tried == MOST_BLOCKS_TRIED) break;
    }
  }
  return NULL;
}

// The first of the freed blocks that has at least `size` bytes, or NULL.
static block *any_freed(rt_pool *pool, uint64_t size) {
  for (rt_block_queue *queue = class_of(pool, size); queue < pool->freed + RT_SIZE_CLASSES;
       queue++) {
    block *b;
    TAILQ_FOREACH(b, queue, freed_link) {
      if (b->size >= size) return b;
    }
  }
  return NULL;
}

// When memory is short: gives back what is idle, or else makes the stream wait for a free.
static block *scrape(rt_pool *pool, uint64_t size, rt_stream *stream) {
  rt_pool *other;
  LIST_FOREACH(other, &pools, link) rt_pool_trim(other, 0);
  block *b = new_block(pool, size);
  if (b || rt_get_observer()) return b;
  b = any_freed(pool, size);
  if (!b) return NULL;
  bool is_ordered =
      is_safe_in(b, stream) ||
      (pool->adds_dependencies && rt_stream_follow(stream, b->pending->task) == CUDA_SUCCESS);
  return is_ordered ? claim(b) : NULL;
}

static CUresult hand_out(block *b, uint64_t size, uint64_t *address) {
  rt_pool *pool = b->pool;
  rt_allocation description = {.device = rt_place_device(pool->place),
                               .address = b->pages.address,
                               .size = size,
                               .kind = rt_pool_memory_kind(pool),
                               .pool = pool,
                               .handle_types = pool->properties.handleTypes,
                               .source = &pool_memory,
                               .source_data = b};
  if (!rt_memory_add(NULL, &description)) {
    drop(b);
    return CUDA_ERROR_OUT_OF_MEMORY;
  }
  if (pool->properties.handleTypes) rt_memory_expose(rt_memory_find(description.address));
  pool->used += size;
  pool->most_used = MAX_OF(pool->most_used, pool->used);
  pool->peak_used = MAX_OF(pool->peak_used, pool->used);
  *address = description.address;
  return CUDA_SUCCESS;
}

CUresult rt_pool_allocate(rt_pool *pool, uint64_t size, rt_stream *stream, uint64_t *address) {
  if (size > largest_size) return CUDA_ERROR_OUT_OF_MEMORY;
  uint64_t block_size = align_up(size, BLOCK_UNIT);
  // Reuse would hide a stale pointer from an observer.
  block *b = rt_get_observer() ? NULL : reuse(pool, block_size, stream);
  if (!b) b = new_block(pool, block_size);
  if (!b) b = scrape(pool, block_size, stream);
  if (!b && any_freed(pool, 1)) {
    // Several smaller blocks, which a GPU would join, may be on their way back.
    rt_contexts_synchronize();
    if (!rt_object_is(pool, &rt_pool_class)) return CUDA_ERROR_INVALID_VALUE;
    rt_pool_trim(pool, 0);
    b = new_block(pool, block_size);
  }
  return b ? hand_out(b, size, address) : CUDA_ERROR_OUT_OF_MEMORY;
}

CUresult rt_pool_ticket(uint64_t address, rt_ticket *ticket) {
  const rt_allocation *allocation = rt_memory_find(address);
  if (!allocation || allocation->source != &pool_memory || !allocation->pool->maker)
    return CUDA_ERROR_INVALID_VALUE;
  const block *b = allocation->source_data;
  *ticket =
      (rt_ticket){.kind = RT_TICKET_POOL, .memory = b->pages.name, .detail = b->pool->maker_id};
  ticket->memory.bytes = allocation->size;
  return CUDA_SUCCESS;
}
