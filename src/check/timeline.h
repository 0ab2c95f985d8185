// Time, as the search for races sees it. Every access has a *stamp*, a number that says which
// launch or transfer made it, in which block, and between which two of that block's
// synchronisations.
//
// A launch takes a range of stamps, with `stride` of them for each block; a block that runs out
// takes further ranges. Stamps grow, so whatever finished before some work started has lower ones.
#pragma once

#include "base/clock.h"
#include "check/place.h"

// A task of the runtime. Tasks that follow each other form a chain, which is their agent in clocks.
typedef struct check_task {
  uint64_t chain, serial;
  vector_clock *past;
  uint32_t horizon; // every lower stamp is in its past
  bool follows_all; // that has started so far
  const check_stack *caller;
} check_task;

// A launch, or a transfer as a launch of one thread with no kernel. It lasts until stamps start
// anew.
typedef struct check_work {
  check_task task; // whose `past` is good only while the work is in flight
  check_kernel *kernel;
  const ir_program *program; // likewise
  uint32_t grid[3], block[3];
  uint32_t first, count, stride; // `count` is 0 if it has no stamps
  uint64_t id;
} check_work;

typedef struct check_span {
  uint32_t first, end;
  check_work *work;
  int64_t block; // that took it; -1 for the work's own range
} check_span;

// These two are called with the runtime's lock held. The task adds itself to `*past`.
check_task *check_task_start(vector_clock **past, const check_stack *caller);
void check_task_end(check_task *task);
// Whether stamps should start anew. They may only while nothing is in flight.
bool check_timeline_is_long(void);
void check_timeline_restart(void);

// Returns a copy, with stamps if races are wanted and there are any left.
check_work *check_work_start(const check_work *description);
void check_work_end(check_work *work);
// A further range for a block. NULL if there is none left.
const check_span *check_take_stamps(check_work *work, uint64_t block, uint32_t count);
const check_span *check_span_of(uint32_t stamp);

static inline bool check_task_follows(const check_task *later, const check_task *earlier) {
  return clock_get(later->past, earlier->chain) >= earlier->serial;
}
