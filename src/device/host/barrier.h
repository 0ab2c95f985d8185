// The state of a block's sixteen barriers and of its cluster's barrier. Nothing here waits: an
// engine reports arrivals and exits, and holds threads back until their ticket has passed.
#pragma once

#include "ir/execute.h"

enum { HOST_BARRIER_COUNT = 16 };

typedef struct host_barrier {
  uint32_t phase;                    // how often it has opened
  uint32_t arrived;                  // threads, in this phase
  uint32_t expected;                 // threads; 0 for all that are alive
  uint32_t votes;                    // arrivals whose predicate was true
  uint32_t last_arrived, last_votes; // of the phase that opened last
} host_barrier;

typedef struct host_barriers {
  uint32_t alive[IR_MAX_BLOCK_THREADS / IR_WARP_SIZE]; // lanes of each warp that have not exited
  uint32_t alive_count;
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

// The active lanes, which may be part of a warp, arrive at an IR_BLOCK_SYNC instruction.
host_ticket host_barrier_arrive(const ir_step *step);
bool host_barrier_passed(const ir_cta *cta, host_ticket ticket);
// Writes the instruction's results, if it has any, once the ticket has passed.
void host_barrier_leave(const ir_step *step, host_ticket ticket);
