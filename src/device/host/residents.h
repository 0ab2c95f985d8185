// The units of a launch that have started and are waiting. They keep their slots, in a list from
// which any worker may resume them.
//
// While some wait, no more are started: most waits, as in a look-back scan, are for a block that is
// running on another worker. If waiting goes on, ever more are admitted, up to what a GPU holds.
#pragma once

#include <stdatomic.h>

#include "device/host/scheduler.h"
#include "device/host/slot.h"

typedef struct host_residents {
  pthread_mutex_t lock;
  host_slot *first, *last; // by index
  host_slot *cursor;       // the next in turn, or NULL for the first
  uint64_t takes;          // since a unit last ended
  _Atomic unsigned parked;
  unsigned count;        // those parked and those being resumed
  unsigned limit;        // on `count`
  unsigned admissions;   // new units that may start although others are parked
  unsigned vain_resumes; // in this pass over the residents
  bool pass_was_busy;
  uint64_t last_change; // when a unit last came or went
  uint64_t last_busy;   // when one last did more than poll
} host_residents;

// All units of a cooperative launch are admitted from the start.
void host_residents_start(host_residents *r, unsigned limit, bool is_cooperative);

// Takes a parked unit. NULL if there is none, or if `could_admit` and a new
// unit should start instead.
host_slot *host_residents_take(host_residents *r, bool could_admit);
// Parks a unit that waits for the first time.
void host_residents_add(host_residents *r, host_slot *unit);
// A unit that was taken is still waiting. Says how the launch as a whole is getting on.
host_progress host_residents_put_back(host_residents *r, host_slot *unit, bool was_idle);
// A unit that was taken has ended.
void host_residents_remove(host_residents *r, host_slot *unit);
