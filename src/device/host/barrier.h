// The state of a block's sixteen barriers and of its cluster's barrier. Nothing here waits: an
// engine reports arrivals and exits, and holds threads back until their ticket has passed.
#pragma once

#include "ir/execute.h"

enum { HOST_BARRIER_COUNT = 16, HOST_MAX_WARPS = IR_MAX_BLOCK_THREADS / IR_WARP_SIZE };

// A warp arrives at a named barrier when all its living lanes have, and then counts as 32 threads.
typedef struct host_barrier {
  uint32_t phase;                 // how often it has opened
  uint32_t expected;              // threads; 0 for all that are alive
  uint32_t warps;                 // a bit for each warp that has arrived in this phase
  uint32_t count;                 // the threads that those warps stand for
  uint32_t lanes[HOST_MAX_WARPS]; // of warps that have arrived in part
  uint32_t votes[2];              // how many lanes brought a false and a true predicate
  uint32_t last_votes[2];         // likewise, in the phase that opened last
} host_barrier;

typedef struct host_barriers {
  uint32_t alive[HOST_MAX_WARPS]; // lanes of each warp that have not exited
  uint32_t alive_count;           // threads
  uint32_t alive_warps;           // a bit for each warp with a living lane
  uint32_t used;                  // a bit for each of `named` that has been initialised
  uint32_t cluster_phase;         // the cluster's is that of its first block
  uint32_t cluster_arrived[HOST_MAX_WARPS];
  host_barrier named[HOST_BARRIER_COUNT];
} host_barriers;

typedef struct host_ticket {
  uint32_t barrier; // 0 to 15, HOST_TICKET_CLUSTER or HOST_TICKET_NONE
  uint32_t phase;
} host_ticket;

enum { HOST_TICKET_CLUSTER = HOST_BARRIER_COUNT, HOST_TICKET_NONE };

void host_barriers_start(ir_cta *cta);
// Lanes of the warp that starts at `first_thread` have exited, which may open a barrier.
void host_barriers_exit(ir_cta *cta, uint32_t first_thread, uint32_t lanes);
// The whole block has ended. The scheduler reports this for the blocks of a cluster.
void host_barriers_end(ir_cta *cta);

// The active lanes, which may be part of a warp, arrive at an IR_BLOCK_SYNC instruction.
host_ticket host_barrier_arrive(const ir_step *step);
bool host_barrier_passed(const ir_cta *cta, host_ticket ticket);
// Writes the instruction's results, if it has any, once the ticket has passed.
void host_barrier_leave(const ir_step *step, host_ticket ticket);

// Whether the ticket is one that another block may make pass, so that waiting is no deadlock.
static inline bool host_ticket_is_remote(host_ticket ticket) {
  return ticket.barrier == HOST_TICKET_CLUSTER;
}
