// One warp in the interpreter. Every lane has a position and a stack of registers of its own; lanes
// whose positions are equal run together.
#pragma once

#include "device/host/barrier.h"
#include "device/host/rendezvous.h"
#include "device/ref/code.h"

// An instruction bound to its arrays.
typedef struct ref_step {
  ir_step step;
  uint64_t *arrays[REF_MAX_OPERANDS];
} ref_step;

typedef struct ref_warp {
  const ref_program *program;
  ir_cta *cta;
  uint32_t first_thread;
  // A lane uses only its own word of each register, so lanes that are in different functions can
  // have their frames in the same place.
  ref_lanes *registers;
  uint32_t register_capacity;

  // A lane is ready when it is alive, in neither of the next two sets, and not at the rendezvous.
  uint32_t alive;
  uint32_t at_barrier;
  uint32_t yielded;         // has polled enough for this turn
  uint32_t repeats;         // of polling loops since lanes last yielded
  uint32_t rounds;          // of other loops in this turn
  bool has_run, has_worked; // in this turn: any operation, and one that `is_work`

  uint64_t positions[IR_WARP_SIZE];
  host_ticket tickets[IR_WARP_SIZE];
  host_rendezvous rendezvous;
  ref_step arrivals[IR_WARP_SIZE];
} ref_warp;

// The fields up to `register_capacity` have been set.
void ref_warp_start(ref_warp *warp, uint32_t lanes);
// Runs lanes until each has exited, has yielded, or waits for others, or the turn is over.
void ref_warp_run(ref_warp *warp);
