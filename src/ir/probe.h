// Probes: the one way in which a tool watches kernels. A probe is an instruction that tells a
// listener what a warp is about to do, or has done. Probes go in before any optimisation, so they
// see the program as written, on any engine.
#pragma once

#include "ir/execute.h"

// What to watch.
typedef enum ir_probes {
  IR_PROBE_STRAYS = 1 << 0,   // accesses, but the listener may have those in a range skipped
  IR_PROBE_ACCESSES = 1 << 1, // every access to global or shared memory
  IR_PROBE_BARRIERS = 1 << 2, // arrivals at barriers, and member masks
  IR_PROBE_ORDER = 1 << 3,    // all that orders one thread's accesses with another's
  // Values that the listener calls undefined as they are loaded are followed through registers.
  IR_PROBE_UNDEFINED = 1 << 4,
  // Every basic block but a bare exit. Blocks then end at barriers and calls, and of the accesses
  // none is skipped, but those to local memory and to a fixed constant are not probed.
  IR_PROBE_BLOCKS = 1 << 5,
} ir_probes;

typedef enum ir_point {
  IR_AT_ACCESS,  // before it; `marks` says which of the elements that it writes are undefined
  IR_AT_RELEASE, // before an arrival at an mbarrier, whose address this is
  // After a strong read whose result is used, or a test of an mbarrier that succeeded in marks[0].
  // The site before it is that of the access.
  IR_AT_ACQUIRE,
  IR_AT_FENCE,
  IR_AT_ARRIVAL,     // before a block's or cluster's barrier; words[0] is its number
  IR_AT_DEPARTURE,   // after one that waits; likewise
  IR_AT_WARP_MASK,   // before a warp instruction; words[0] is the member mask
  IR_AT_WARP_SYNC,   // after it; likewise
  IR_AT_BUILTIN,     // before a call of a function that the device defines
  IR_AT_ABSENT_LANE, // the active lanes shuffle from one that is not there, and get undefined
                     // values
  IR_AT_BRANCH,      // the active lanes decide it by an undefined value
  IR_AT_ADDRESS,     // the active lanes use an undefined value as one
  // At the end of a basic block, but before a barrier or call that ends it. If it ends in a branch,
  // marks[0] has the lanes that go to its first successor.
  IR_AT_BLOCK,
} ir_point;

// The threads among which an access or a fence counts. A plain access counts among none.
typedef enum ir_scope { IR_SCOPE_NONE, IR_SCOPE_BLOCK, IR_SCOPE_DEVICE } ir_scope;

typedef enum ir_extent {
  IR_EXTENT_FIXED,  // each lane touches `bytes`
  IR_EXTENT_COUNT,  // each lane touches words[0] bytes
  IR_EXTENT_MATRIX, // the warp touches `rows` runs of `bytes`, words[0] bytes apart
} ir_extent;

enum { IR_MAX_PROBE_WORDS = 4, IR_MAX_PROBE_MARKS = 4, IR_MAX_SITE_AREAS = 3 };

// One probe. Its address is a generic one, except that a local address is an offset in the frame.
struct ir_site {
  ir_point point;
  ir_place place;
  const ir_block *block;
  const ir_function *function;
  ir_scope scope;
  uint8_t word_count, mark_count;
  bool is_whole_barrier; // for all the block's threads
  bool must_converge;    // and they must all be at this one, as with __syncthreads
  bool is_cluster_barrier, is_mbarrier, waits;

  // Of an access.
  bool reads, writes;
  bool releases;      // without needing a fence before it
  bool observes;      // an IR_AT_ACQUIRE follows
  bool accumulates;   // what it writes depends on what it reads
  bool has_data;      // it is a plain store, and `words` has what it stores
  bool only_moves;    // what it stores was loaded, and not computed
  bool is_collective; // the warp comes together to make it
  bool is_shared, is_local, is_constant;
  bool may_skip;
  uint8_t elements; // how many marks it takes or gives, one for each equal part of a lane's bytes
  ir_extent extent;
  uint32_t bytes, alignment, rows;
  // 1 + indices into the program's `areas`: the address was derived from one of these. None if it
  // could be from anywhere.
  uint16_t areas[IR_MAX_SITE_AREAS];
};

// The listener need not hear of aligned accesses that start from `first` and below `first + count`.
struct ir_skip {
  uint64_t first, count;
};

// One execution of a probe. Lane l is thread `first_thread + l`, which with IR_PROBE_BARRIERS or
// IR_PROBE_ORDER is a multiple of 32. Only what belongs to active lanes is set.
struct ir_event {
  ir_cta *cta;
  uint32_t site, first_thread, active;
  uint32_t marks[IR_MAX_PROBE_MARKS];   // masks of lanes
  uint32_t results[IR_MAX_PROBE_MARKS]; // for the listener to set: lanes that load undefined values
  // Lanes whose address is the end, or the start, of the bytes of the lane before. May be left 0.
  uint32_t following, repeating;
  uint64_t base; // lane l is at base + offsets[l]
  const int64_t *offsets;
  _Alignas(32) uint32_t words[IR_MAX_PROBE_WORDS][IR_WARP_SIZE];
};

// A probe's sources are these, then its words, then its marks as predicates.
enum { IR_PROBE_ADDRESS, IR_PROBE_SITE, IR_PROBE_WORDS };

static inline uint64_t ir_event_address(const ir_event *event, unsigned lane) {
  return event->base + (uint64_t)event->offsets[lane];
}

// Whether the probe is silent in lanes that do not have its first mark.
static inline bool ir_site_needs_mark(const ir_site *site) {
  return site->mark_count && site->point != IR_AT_ACCESS && site->point != IR_AT_BLOCK;
}

// ir_lower, and then the probes that `probes` asks for. The same text always gets the same sites.
bool ir_lower_with_probes(ir_program *program, unsigned probes, diag *error);
