#include "device/host/queue.h"

#include <stddef.h>

static void unlink_job(host_queue *q, host_job *job) {
  job->previous->next = job->next;
  job->next->previous = job->previous;
  if (q->first[job->queue] == job) q->first[job->queue] = job->next == job ? NULL : job->next;
}

void host_queue_put(host_queue *q, host_job *job, unsigned level) {
  if (job->is_queued)
    unlink_job(q, job);
  else
    q->count++;
  host_job *first = q->first[level];
  job->next = first ? first : job;
  job->previous = first ? first->previous : job;
  job->next->previous = job->previous->next = job;
  if (!first) q->first[level] = job;
  job->queue = level;
  job->is_queued = true;
}

void host_queue_remove(host_queue *q, host_job *job) {
  if (!job->is_queued) return;
  unlink_job(q, job);
  job->is_queued = false;
  q->count--;
}

host_job *host_queue_next(host_queue *q) {
  // Now and then the search starts at another level, so that none starves.
  enum { COURTESY_PERIOD = 16 };
  q->turns++;
  unsigned start = q->turns % COURTESY_PERIOD ? 0 : q->turns / COURTESY_PERIOD;
  for (unsigned i = 0; i < HOST_LEVEL_COUNT; i++) {
    host_job **first = &q->first[(start + i) % HOST_LEVEL_COUNT], *job = *first;
    if (!job) continue;
    *first = job->next;
    return job;
  }
  return NULL;
}
