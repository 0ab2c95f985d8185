// The memory of a pipeline, and the copies between the host's and a GPU's.
//
// A queue has a few slots, which rounds use in turn. A slot holds the words that the round before
// left unread, and then the round's own.
#pragma once

#include "plan/run/pipeline.h"

struct plan_queue {
  const int32_t *initial;
  int64_t initial_words;
  int64_t started, each; // the words written by the end of the start-up, and in an iteration
  int64_t kept;          // from one round to the next
  int64_t slack, capacity;
  uint32_t writer; // a step's index, like the readers
  VEC(uint32_t) readers;
  plan_queue *twin; // on the other side of the link, once there is one
  bool is_on_gpu, is_pinned;
  uint32_t slots;
  int32_t *words;
};

typedef struct plan_queues {
  VEC(plan_queue *) all;
  uint32_t *levels; // for each step, how often the kind of step changes on the way to it
  int64_t batch;    // the most iterations in a round
  int32_t *blocks[3];
} plan_queues;

// Adds the steps that copy, and allocates.
bool plan_queues_make(plan_pipeline *p, plan_queues *q, diag *error);
void plan_queues_free(plan_pipeline *p, plan_queues *q);

// Round 0 is the start-up.
int32_t *plan_slot(const plan_queue *queue, int64_t round);
int64_t plan_filled(const plan_queue *queue, int64_t round, int64_t iterations);
// Where the tap's words of that round start.
int32_t *plan_tapped(const plan_tap *tap, int64_t round);
