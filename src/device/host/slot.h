// The memory of resident blocks: the engine's scratch, local memory and shared memory. Mapping it
// is slow, so slots are kept for later launches.
#pragma once

#include <pthread.h>

#include "device/host/engine.h"

enum { HOST_MAX_CLUSTER = 16, HOST_MAX_SHARED_END = 228 * 1024 };

typedef struct host_slot_needs {
  size_t scratch_bytes, local_bytes;
  uint32_t shared_end;
} host_slot_needs;

typedef struct host_slot {
  host_block block;                  // first, so that a block is also its slot
  struct host_slot *next, *previous; // among idle slots, or a launch's residents

  // In the first slot of a cluster.
  ir_cta *peers[HOST_MAX_CLUSTER];
  uint32_t unfinished; // a bit for each rank
  uint64_t index;      // in the order of starting
  bool is_parked;
  const host_code *code;

  uint8_t *mapping, *shared_limit;
  size_t mapping_bytes, scratch_capacity, local_capacity;
} host_slot;

typedef struct host_slots {
  pthread_mutex_t lock;
  host_slot *idle;
  unsigned count; // in all
  bool address_space_is_limited;
} host_slots;

void host_slots_start(host_slots *pool);
// Every slot must have been given back.
void host_slots_end(host_slots *pool);

// A slot whose block has its memory set. `used` is NULL, or a slot of the caller's to use again or
// replace. NULL when out of memory.
host_slot *host_slot_take(host_slots *pool, const host_slot_needs *needs, host_slot *used);
void host_slot_give(host_slots *pool, host_slot *slot);
// For a slot whose block was stopped half-way.
void host_slot_abandon(host_slot *slot);
