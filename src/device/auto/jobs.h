// Jobs, from their submission to their report.
#pragma once

#include "device/auto/auto.h"

typedef enum auto_job_kind { AUTO_NOTHING, AUTO_MARK, AUTO_LAUNCH, AUTO_TRANSFER } auto_job_kind;
enum { AUTO_MOST_FENCES = 4 };

struct auto_job {
  auto_device *device;
  device_ticket ticket;
  auto_job_kind kind;
  union {
    device_launch launch; // planning puts the place's own kernel and addresses in
    device_transfer transfer;
  };
  STAILQ_ENTRY(auto_job) link; // in at most one queue

  // The program's order. Work that the scheduler adds has none, and no `completion`.
  device_completion completion;
  auto_tickets past, future; // what it is linked to, and from
  unsigned unretired;        // of `past`
  bool continues_stream;     // nothing else waits for its past
  bool is_fence;             // it runs after all of its past, and before all of its future
  device_ticket fences[AUTO_MOST_FENCES]; // the latest in its past
  uint64_t walk;

  // The plan.
  auto_place place;
  double finish, share;    // when it is expected to end, and how much of its place it takes
  auto_estimate *estimate; // of a launch
  const char *name;        // for a trace, of work that the scheduler adds
  // Kernels that each fill a GPU gain nothing from sharing it, and spoil each other's caches. So
  // they go one after another, unless their data would hold up the line.
  bool takes_turn;
  bool is_timed, teaches, is_untracked;
  void (*on_done)(auto_job *job); // or NULL

  // Its progress.
  unsigned obstacles;
  auto_tickets followers;
  auto_tickets links;  // the place's tickets for the jobs that it follows
  bool shares_links;   // with other followers
  device_ticket given; // the place's ticket, or 0
  bool is_being_given, has_ended, is_done;
  uint64_t start, end;
  device_result *result; // NULL if it has nothing to say
  _Alignas(16) uint8_t params[];
};

// A job that will not start before it is released.
auto_job *auto_job_new(auto_device *a, auto_job_kind kind, size_t param_bytes);
// NULL once it has retired, which is when it and all of its past are done.
auto_job *auto_job_find(const auto_device *a, device_ticket ticket);
// NULL once it is done.
auto_job *auto_job_unfinished(const auto_device *a, device_ticket ticket);
// When it is expected to end, or 0 if it has.
double auto_job_finish(const auto_device *a, device_ticket ticket);
// Drops the jobs that are done.
void auto_tickets_prune(const auto_device *a, auto_tickets *list);

// `job` has its place, and `earlier` may be 0.
void auto_job_follow(auto_job *job, device_ticket earlier);
void auto_job_release(auto_job *job);

// Queues the program's work to be planned, and carries on with whatever can be. Lets go of the
// lock.
void auto_job_submit(auto_job *job, device_completion completion);
