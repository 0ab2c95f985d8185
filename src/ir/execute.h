// What instructions mean. Each meaning is written once, as a function over the lanes of a warp:
// the interpreter calls them all, and compiled code calls those that it does not inline.
//
// A generic, global, constant or parameter address is a host address. A shared or local address is
// 32 bits wide (higher bits are ignored) and is an offset from the block's `shared` or `local`.
#pragma once

#include "ir/ir.h"

enum {
  IR_WARP_SIZE = 32,
  IR_MAX_BLOCK_THREADS = 1024,
  IR_SHARED_START = 1024, // the first shared variable's address, as on an H100
};

typedef enum ir_fault {
  IR_FAULT_NONE,
  IR_FAULT_ADDRESS,
  IR_FAULT_MISALIGNED,
  IR_FAULT_STACK,
  IR_FAULT_TRAP,
  IR_FAULT_ASSERT,
  IR_FAULT_INSTRUCTION,
  IR_FAULT_DEADLOCK, // every thread of a block waits at a barrier that cannot open
} ir_fault;

typedef struct ir_cta ir_cta;
typedef struct ir_event ir_event;
typedef struct ir_skip ir_skip;

// One launch. Constant while it runs.
typedef struct ir_grid {
  uint32_t size[3], block[3], cluster[3]; // `cluster` is 1, 1, 1 without clusters
  bool explicit_cluster;
  bool allows_misaligned;                 // addresses, which on a GPU are a fault
  uint32_t static_shared, dynamic_shared; // bytes
  uint32_t stack_bytes;                   // of local memory for each thread; a multiple of 16
  const uint8_t *params;
  const uint64_t *symbols; // the address of each symbol of the module
  uint64_t id;             // %gridid
  uint32_t envreg[32];
  // Ends the launch. Does not return.
  void (*fault)(ir_cta *cta, ir_fault fault) __attribute__((noreturn));
  // For a kernel with probes (probe.h).
  const ir_site *sites;
  void (*listen)(ir_event *event);
  void *watcher;      // the listener's own
  uint32_t registers; // that a thread would have on a GPU, or 0
} ir_grid;

// One running block of threads.
struct ir_cta {
  const ir_grid *grid;
  uint32_t id[3];
  uint8_t *shared;      // where shared address 0 is; aligned to a page
  uint32_t shared_end;  // the first shared address past the block's memory
  uint8_t *local;       // thread t's first frame is at local address t * stack_bytes
  ir_cta *const *peers; // the blocks of the cluster by rank, or NULL without clusters
  uint32_t processor;   // %smid
  ir_skip *skips;       // by site, for a kernel with probes
  void *watcher;        // the listener's own
};

// One execution of an instruction. Lane l is thread `first_thread + l` of the block, which is a
// multiple of 32 for IR_CROSS_LANE instructions.
//
// An operand is an array with a word for each lane, and only active lanes may be touched. Bits of a
// source above its type are arbitrary, but a predicate is 0 or 1. An address includes its offset.
// Results are written sign-extended for signed types and zero-extended otherwise. No result is the
// same array as a source, and `_` is an array like any other. `form->negated` is for the meaning to
// apply.
typedef struct ir_step {
  const ir_form *form;
  ir_cta *cta;
  uint32_t first_thread;
  uint32_t active;
  uint64_t *const *dst;
  const uint64_t *const *src;
} ir_step;

typedef void ir_meaning(const ir_step *step);

// NULL for call, phi and IR_BLOCK_SYNC instructions, which devices carry out themselves.
// For IR_WARP_SYNC the device first gathers the lanes: `active` is every living lane of one or more
// member masks, and each lane's own mask says which of them it works with.
// An instruction without effects does not use `cta`, so it can be evaluated while compiling.
ir_meaning *ir_meaning_of(const ir_form *form);

uint64_t ir_special_value(const ir_cta *cta, uint32_t thread, ir_special special);

#define IR_EACH_LANE(lane, mask)                                                                   \
  for (uint32_t lane##_rest = (mask), lane = 0;                                                    \
       lane##_rest && ((lane = (uint32_t)__builtin_ctz(lane##_rest)), true);                       \
       lane##_rest &= lane##_rest - 1)
