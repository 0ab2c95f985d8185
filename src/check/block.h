// What the checker keeps for a running block, which only the thread that runs it touches. The
// record is used again for block after block. A transfer is checked as a block of one thread.
#pragma once

#include "check/region.h"
#include "check/signals.h"
#include "check/timeline.h"

enum {
  CHECK_MOST_WARPS = IR_MAX_BLOCK_THREADS / IR_WARP_SIZE,
  CHECK_AGREEMENTS = 8,
  CHECK_BARRIERS = 17 /* the named ones, and the cluster's */
};

// What threads have learnt from others. The agents are warps and whole blocks, and times are
// stamps.
typedef struct check_knowledge {
  vector_clock *known;
  vector_clock *fenced[2]; // as of the latest fence: for the block, and for the device
} check_knowledge;

// Lanes that have stored the same value in a word as the access `cell` did.
typedef struct check_agreement {
  uint64_t word;
  check_cell cell;
  uint32_t lanes;
} check_agreement;

// The lanes of a warp share what any of them has acquired.
typedef struct check_warp {
  check_knowledge knowledge;
  uint32_t synced; // all its lanes follow its accesses with lower stamps
  bool has_pairs;  // and a lane follows another's below pairs[lane][other]
  uint32_t (*pairs)[IR_WARP_SIZE];
  uint32_t cached_first, cached_end; // stamps that are known to be in its past
  uint8_t phases[CHECK_BARRIERS];    // at its latest arrivals
  uint32_t waiting;                  // lanes at a barrier for the whole block
  // Lanes that may be waiting in a warp instruction, and in any barrier; and the latest sites.
  uint32_t stopped_in[2], stopped_sites[2];
  bool has_agreements;
  check_agreement agreements[CHECK_AGREEMENTS];
} check_warp;

// Where a site's latest access was.
typedef struct check_view {
  uint64_t first, bytes;
  check_shadow *shadow;
} check_view;

typedef struct check_block {
  check_work *work;
  uint64_t work_id; // which `views` and `skips` are for
  ir_cta *cta;      // NULL for a transfer
  uint64_t index;
  uint32_t threads;
  check_view *views; // by site
  ir_skip *skips;
  uint32_t site_capacity;
  uint32_t call_site; // of the built-in function that is running
  check_shadow shared;

  bool has_stamps;
  bool is_dirty; // there have been accesses at `now`
  uint32_t now, range_first, range_end, stamps_used;
  uint32_t synced; // every thread follows the block's accesses with lower stamps
  const check_span *last_span;
  check_knowledge arrived; // brought to the barrier for the whole block
  check_signals signals;   // those that only the block, or its cluster, can acquire

  uint8_t phases[CHECK_BARRIERS]; // how often each has been seen to open
  bool is_gathering, has_diverged;
  uint32_t gathering_site, gathering_thread; // the first arrival at a barrier that has not opened

  uint8_t last_origin; // the latest unwritten read of any thread; and then of each
  uint8_t origins[IR_MAX_BLOCK_THREADS];
  check_warp warps[CHECK_MOST_WARPS];
} check_block;

// As in device_monitor.
void check_block_start(ir_cta *cta);
void check_block_end(ir_cta *cta);
void check_block_drop(void *watcher);
// For a zeroed record.
void check_block_start_transfer(check_block *b, check_work *work);

static inline check_warp *check_warp_of(check_block *b, uint32_t thread) {
  return &b->warps[thread / IR_WARP_SIZE];
}

// `site` and `thread` are ignored for a transfer.
check_place check_place_in(const check_work *work, uint64_t block, uint32_t thread, uint32_t site);

static inline check_place check_place_of(const check_block *b, uint32_t thread, uint32_t site) {
  return check_place_in(b->work, b->index, thread, site);
}

// "offset 4 of the shared array `tile` of 256 bytes", for an address in any memory.
check_words check_describe(const check_block *b, const check_shadow *shadow, uint64_t address);
check_words check_describe_area(const check_block *b, const ir_area *area, uint64_t address);
// The size of dynamic shared memory depends on the launch.
uint32_t check_area_bytes(const check_block *b, const ir_area *area);
