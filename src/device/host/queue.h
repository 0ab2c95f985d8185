// The jobs that have work to give, by level. Jobs of one level take turns.
#pragma once

#include <stdatomic.h>

#include "device/host/scheduler.h"

// A zeroed one is empty. Only `count` may be read without the owner's lock.
typedef struct host_queue {
  host_job *first[HOST_LEVEL_COUNT]; // of a ring
  _Atomic unsigned count;
  unsigned turns;
} host_queue;

// Puts a job last in a level, taking it from where it was.
void host_queue_put(host_queue *q, host_job *job, unsigned level);
// The job need not be in the queue.
void host_queue_remove(host_queue *q, host_job *job);
// The job whose turn it is, which stays in the queue; NULL if there is none.
host_job *host_queue_next(host_queue *q);
