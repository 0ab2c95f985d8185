// One round of one step of a pipeline.
#pragma once

#include "plan/run/queue.h"

typedef struct plan_round {
  int64_t number, iterations, earlier_iterations; // the last are those of the round before
} plan_round;

// A step, with what its unit gave for it.
typedef struct plan_runner {
  const plan_step *step;
  void (*entries[2])(void *const *ports, int count); // for the start-up, and for iterations
  CUfunction function;
  void **ports, **arguments;
} plan_runner;

bool plan_runner_make(plan_pipeline *p, const plan_step *step, plan_runner *runner, diag *error);
// These return 0, PLAN_FAILED or PLAN_CLOSED. A reader lowers the round's iterations to what it has
// got, or to -1 if that does not do for the start-up; unless `waits`, it takes what is there.
int plan_run_reader(const plan_step *step, plan_round *round, bool waits, diag *error);
int plan_run_on_host(const plan_runner *runner, plan_round round, plan_fault *fault, diag *error);
// Only queues the work.
void plan_run_on_device(plan_lane *lane, const plan_runner *runner, plan_round round);
