// Memory pools and stream-ordered allocation. Pools belong to no context, and so outlive a reset.
//
// Each allocation is a block of the backend's memory. A freed block can serve again at once in a
// stream whose new work follows the free, and in any stream once the free has been reached.
#pragma once

#include "runtime/memory/place.h"
#include "runtime/memory/share.h"
#include "runtime/stream.h"

typedef struct CUmemPoolHandle_st rt_pool;
typedef TAILQ_HEAD(rt_block_queue, rt_block) rt_block_queue;

enum { RT_SIZE_CLASSES = 64 };

struct CUmemPoolHandle_st {
  rt_object object;
  CUmemPoolProps properties;
  int place;
  bool is_default, is_current; // for its location and type of memory
  bool is_imported;
  // The pool's name between processes, or 0 until it is exported.
  int32_t maker;
  uint64_t maker_id;
  CUmemAccess_flags access[RT_PLACES];

  // What the program can set.
  bool follows_events, is_opportunistic, adds_dependencies;
  uint64_t release_threshold;
  uint64_t most_used, most_reserved;

  uint64_t used;                         // as asked for, in the order of the program's calls
  uint64_t held;                         // in blocks
  uint64_t idle;                         // in blocks whose free has been reached
  uint64_t peak_used;                    // unlike `most_used`, never cleared
  rt_block_queue freed[RT_SIZE_CLASSES]; // by the logarithm of the size; newest first
  rt_block_queue idle_blocks;            // oldest first
  LIST_ENTRY(CUmemPoolHandle_st) link;
};

extern const rt_class rt_pool_class;

CUresult rt_pool_create(const CUmemPoolProps *properties, rt_pool **made);
// The handle dies at once, and the pool when its memory has been freed.
void rt_pool_destroy(rt_pool *pool);
CUresult rt_pool_default(CUmemLocation location, CUmemAllocationType type, rt_pool **found);
CUresult rt_pool_current(CUmemLocation location, CUmemAllocationType type, rt_pool **found);
bool rt_pool_serves(const rt_pool *pool, CUmemLocation location, CUmemAllocationType type);
void rt_pool_make_current(rt_pool *pool);
rt_memory_kind rt_pool_memory_kind(const rt_pool *pool);

// `size` is not 0. Waits only if there is no other way to find the memory.
CUresult rt_pool_allocate(rt_pool *pool, uint64_t size, rt_stream *stream, uint64_t *address);
// Frees memory in stream order, whether it is a pool's, a graph's or plain.
CUresult rt_free_in_order(uint64_t address, rt_stream *stream);

// What a GPU would have set aside for the pool's blocks.
uint64_t rt_pool_reserved(const rt_pool *pool);
// Gives idle blocks back, as long as `keep` bytes stay reserved.
void rt_pool_trim(rt_pool *pool, uint64_t keep);
// For a point of synchronisation: every pool gives back what it has above its threshold.
void rt_pools_shrink(void);

// For an allocation of a pool that has been exported.
CUresult rt_pool_ticket(uint64_t address, rt_ticket *ticket);
