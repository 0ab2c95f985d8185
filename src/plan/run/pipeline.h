// Runs the steps of a stream over input of any length, in bounded memory. The work goes in rounds:
// first the start-up, then batches of iterations. Reading, copying, kernels, the host's functions
// and writing each have threads of their own, so that one round's overlap the next one's.
#pragma once

#include <stdatomic.h>

#include "plan/emit/unit.h"
#include "plan/run/executor.h"

// The words between the step that writes them and those that read them.
typedef struct plan_queue plan_queue;

typedef struct plan_tap {
  plan_queue *queue;
  bool is_written;
  int64_t start, each; // words in the start-up, and in an iteration
  int64_t slack;       // that a kernel may touch past its last
} plan_tap;

typedef enum plan_step_kind {
  PLAN_READ,
  PLAN_HOST,
  PLAN_UPLOAD, // the pipeline adds these two kinds of copy itself
  PLAN_KERNEL,
  PLAN_DOWNLOAD,
  PLAN_WRITE,
  PLAN_STEP_KINDS
} plan_step_kind;

enum { PLAN_FAILED = -1, PLAN_CLOSED = -2 };

// Moves up to `most` words, and returns how many, or one of the two above. A reader may stop once
// it has `enough`, if no more are there yet; with fewer, its input has ended.
typedef int64_t plan_mover(void *context, void *words, int64_t most, int64_t enough, diag *error);

typedef struct plan_step {
  plan_step_kind kind;
  VEC(plan_tap) taps; // in the order of the ports
  plan_mover *move;   // of a reader or a writer; a host's step may have one, to call after a round
  void *context;
  const char *start, *iterate; // a host's step: its entries in the unit
  const plan_windowed *kernel;
  int64_t start_items, items, items_in_one; // the last is how many the kernel counts as one
} plan_step;

typedef struct plan_pipeline {
  arena *arena;
  VEC(plan_step) steps;    // each after those that it reads from
  plan_executor *executor; // NULL if there are no kernels
  CUmodule module;
  bool kernels_may_fail;
  void *host_code; // from plan_load_c, or NULL
  void (*print)(void *context, int how, int bits);
  void (*progress)(void *context, int64_t iterations);
  void *context;
  int64_t most_iterations;
  unsigned threads;
  atomic_bool *is_stopping; // anyone may set it, to end the input

  // What came of it:
  int64_t iterations;
  bool has_started, was_closed;
  plan_fault fault;
  double seconds, busy[PLAN_STEP_KINDS];
} plan_pipeline;

plan_queue *plan_new_queue(arena *a, const int32_t *initial, uint32_t count);
// If a check fails, `fault` says which, and `error` nothing.
bool plan_pipeline_run(plan_pipeline *p, diag *error);
