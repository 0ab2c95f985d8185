// The threads that do a device's work. There are as many seats as processors, and at most one busy
// thread in each. Seat 0 goes to a thread of the program while that waits for the device, so that a
// short launch needs no thread to be woken; otherwise a spare worker takes it.
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef struct host_scheduler host_scheduler;
typedef struct host_job host_job;

// Transfers come first, and then launches by their priority.
enum { HOST_LEVEL_TRANSFER, HOST_LEVEL_URGENT, HOST_LEVEL_NORMAL = 6, HOST_LEVEL_COUNT };

typedef enum host_progress {
  HOST_ADVANCED,
  HOST_STALLED,   // all that ran is waiting for something
  HOST_IDLE,      // and has done nothing else for a while
  HOST_EXHAUSTED, // there was nothing to do
} host_progress;

// A worker's stay with one job. The job keeps its own notes here, which start as zero.
typedef struct host_visit {
  unsigned seat;
  unsigned ranges_emptied;
} host_visit;

typedef struct host_job_ops {
  // Does a little of the job: about 100 microseconds, where it can be divided that finely.
  host_progress (*work)(host_job *job, host_visit *visit);
  // Whether there is work that no visitor has in hand. Called under the scheduler's lock.
  bool (*has_work)(host_job *job);
  // Called once, when there is no work left and no visitor.
  void (*finish)(host_job *job);
} host_job_ops;

struct host_job {
  const host_job_ops *ops;
  unsigned level;
  unsigned width; // how many workers it can use

  // The scheduler's own, and zero at first.
  host_job *next, *previous;
  unsigned visitors, queue;
  bool is_queued;
};

// Starts no thread yet.
host_scheduler *host_scheduler_open(unsigned seats);
// Waits for all jobs.
void host_scheduler_close(host_scheduler *s);

void host_scheduler_submit(host_scheduler *s, host_job *job);
// Tells waiting threads about work that was completed without a job.
void host_scheduler_completed(host_scheduler *s);

// As in device_ops.
void host_scheduler_wait(host_scheduler *s, bool (*ready)(void *context), void *context);
void host_scheduler_wake(host_scheduler *s);
