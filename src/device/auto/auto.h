// What the files of the `auto` device share. Work is planned in the order of its submission, which
// is an order that the program allows. Planning makes *jobs*, which follow each other only where
// their data says so.
//
// One lock guards it all, and every function here is called with that held.
#pragma once

#include <pthread.h>
#include <sys/queue.h>

#include "device/device.h"
#include "ir/analysis/footprint.h"
#include "model/guess.h"

typedef enum auto_place {
  AUTO_HOME,
  AUTO_AWAY,
  AUTO_PLACES,
  AUTO_ANYWHERE = AUTO_PLACES
} auto_place;

typedef struct auto_job auto_job;
typedef struct auto_buffer auto_buffer;
typedef struct auto_estimate auto_estimate;
typedef STAILQ_HEAD(auto_jobs, auto_job) auto_jobs;

// Jobs are known by their tickets, which stay safe to hold when they are gone. Zeroed, it is empty.
typedef struct auto_tickets {
  device_ticket *items;
  uint32_t count, capacity;
} auto_tickets;

typedef struct auto_device {
  device base;
  device *places[AUTO_PLACES];
  device_options options;
  pthread_mutex_t lock;
  auto_place preferred;
  model_machine cpu;
  const model_gpu *gpu;

  // jobs.c
  auto_job **ring; // by ticket
  device_ticket oldest, next;
  uint64_t ring_size;
  auto_jobs unplanned, ready, retired;
  unsigned running[AUTO_PLACES]; // planned and not done
  bool is_reporting;
  device_ticket last_turn; // the home device's ticket for the latest kernel that took its turn

  // plan.c
  auto_tickets untracked; // jobs that use home copies without saying so, or jobs that follow those
  uint64_t walk;
  double busy_until[AUTO_PLACES];

  // buffers.c
  void *buffers; // a search tree
  LIST_HEAD(, auto_buffer) displaced, freed;
} auto_device;

static inline auto_device *auto_of(device *d) {
  return (auto_device *)d;
}

static inline bool auto_has_gpu(const auto_device *a) {
  return a->places[AUTO_HOME]->gpu_name;
}

static inline double auto_now(void) {
  return (double)device_now() / 1e9;
}

// Zeroed memory for the scheduler's own records: without it the process aborts.
void *auto_alloc(size_t bytes) __attribute__((returns_nonnull));
void auto_tickets_add(auto_tickets *list, device_ticket ticket);
void auto_log(const auto_device *a, const char *format, ...) __attribute__((format(printf, 2, 3)));
