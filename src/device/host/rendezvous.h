// Where the lanes of one warp meet for IR_WARP_SYNC instructions. Lanes may come from different
// instructions of the same kind, or from different calls. Nothing here waits: an engine reports
// arrivals and exits, and holds a lane back for as long as its bit is set in `waiting`.
//
// Once every living lane of a member mask has arrived, the meaning runs over them and each lane's
// results go to the arrays of the step that it arrived with. That can happen inside any later call
// here, and needs 256 bytes of stack for each operand of the instruction.
#pragma once

#include "ir/execute.h"

// Ready for use once `waiting` is 0.
typedef struct host_rendezvous {
  uint32_t waiting;
  uint32_t members[IR_WARP_SIZE];     // each waiting lane's mask
  const ir_step *steps[IR_WARP_SIZE]; // and its arrival
} host_rendezvous;

// The active lanes of `step` arrive; `alive` is the lanes of the warp that have not exited. The
// step and its arrays must stay as they are while any of those lanes waits. Lanes of one step that
// have different masks may be let go at different times.
void host_rendezvous_arrive(host_rendezvous *r, const ir_step *step, uint32_t alive);

// Some lanes have exited, so nobody waits for them any longer. `alive` is those that remain.
void host_rendezvous_exit(host_rendezvous *r, uint32_t alive);
