// What the program's order still means. Jobs on private buffers follow only their data. Anything
// that the host or other work can see happen is a *fence*, and keeps its place in that order.
#include "device/auto/plan.h"

#include <stdlib.h>

#include "base/bits.h"
#include "device/auto/cost.h"

#define WORTHWHILE_SECONDS 100e-6

static bool has_fence(const auto_job *job, device_ticket ticket) {
  for (unsigned i = 0; i < AUTO_MOST_FENCES; i++)
    if (job->fences[i] == ticket) return true;
  return false;
}

// With too many, the job becomes one itself.
static void add_fence(auto_job *job, device_ticket ticket) {
  if (!auto_job_unfinished(job->device, ticket) || has_fence(job, ticket)) return;
  unsigned i = 0;
  while (i < AUTO_MOST_FENCES && job->fences[i]) i++;
  if (i < AUTO_MOST_FENCES)
    job->fences[i] = ticket;
  else
    job->is_fence = true;
}

static void inherit_fences(auto_job *job) {
  VEC_EACH (ticket, &job->past) {
    const auto_job *earlier = auto_job_find(job->device, *ticket);
    if (earlier && earlier->is_fence) add_fence(job, *ticket);
    for (unsigned i = 0; earlier && !earlier->is_fence && i < AUTO_MOST_FENCES; i++)
      add_fence(job, earlier->fences[i]);
  }
}

// An earlier fence stands for its own past.
static void follow_past(auto_job *job) {
  auto_device *a = job->device;
  auto_tickets pending = {0};
  a->walk++;
  VEC_EACH (ticket, &job->past) auto_tickets_add(&pending, *ticket);
  while (pending.count) {
    auto_job *earlier = auto_job_find(a, pending.items[--pending.count]);
    if (!earlier || earlier->walk == a->walk) continue;
    earlier->walk = a->walk;
    auto_job_follow(job, earlier->ticket);
    job->finish = MAX_OF(job->finish, auto_job_finish(a, earlier->ticket));
    for (uint32_t i = 0; !earlier->is_fence && i < earlier->past.count; i++)
      auto_tickets_add(&pending, earlier->past.items[i]);
  }
  free(pending.items);
}

// The fence takes the place of the untracked jobs that it follows, which keeps the list short.
static void update_untracked(auto_job *fence) {
  auto_tickets *list = &fence->device->untracked;
  bool is_listed = fence->is_untracked;
  uint32_t kept = 0;
  VEC_EACH (ticket, list) {
    const auto_job *job = auto_job_unfinished(fence->device, *ticket);
    if (job && job->walk == fence->device->walk)
      is_listed = true;
    else if (job)
      list->items[kept++] = *ticket;
  }
  list->count = kept;
  if (is_listed) auto_tickets_add(list, fence->ticket);
}

bool auto_may_displace(auto_job *job) {
  auto_tickets_prune(job->device, &job->device->untracked);
  VEC_EACH (ticket, &job->device->untracked) {
    if (!has_fence(job, *ticket)) return false;
  }
  return true;
}

double auto_earliest_start(const auto_job *job) {
  double start = auto_now();
  for (unsigned i = 0; i < AUTO_MOST_FENCES; i++)
    start = MAX_OF(start, auto_job_finish(job->device, job->fences[i]));
  return start;
}

auto_copy *auto_bring(auto_device *a, auto_buffer *buffer, auto_place place) {
  auto_copy *copy = auto_current_copy(buffer, place);
  if (copy) return copy;
  copy = auto_spare_copy(a, buffer, place, false);
  if (copy) auto_move(a, buffer, copy);
  return copy;
}

auto_copy *auto_rename(const auto_job *job, auto_buffer *buffer, auto_copy *copy, double ready) {
  auto_device *a = job->device;
  double wide = job->share >= AUTO_WIDE ? AUTO_WIDE : 2;
  double cost =
      WORTHWHILE_SECONDS + 2 * auto_move_seconds(a, buffer->bytes, job->place, job->place);
  if (job->is_fence || auto_readers_finish(a, copy, job->place, wide) < ready + cost) return copy;
  auto_copy *spare = auto_spare_copy(a, buffer, job->place, true);
  if (!spare) return copy;
  double spare_free =
      MAX_OF(auto_readers_finish(a, spare, job->place, 2), auto_job_finish(a, spare->writer));
  return spare_free + cost < auto_readers_finish(a, copy, job->place, wide) ? spare : copy;
}

void auto_plan(auto_device *a, auto_job *job) {
  inherit_fences(job);
  if (job->kind == AUTO_LAUNCH) auto_plan_launch(job);
  if (job->kind == AUTO_TRANSFER) auto_plan_transfer(job);
  // The program times what lies between two events.
  if (job->kind == AUTO_NOTHING && (job->is_timed || job->is_fence)) {
    job->kind = AUTO_MARK;
    job->is_fence = true;
  }
  VEC_EACH (ticket, &a->untracked) {
    if (job->place == AUTO_AWAY) auto_job_follow(job, *ticket);
  }
  if (job->is_fence) {
    follow_past(job);
    update_untracked(job);
  }
  for (unsigned i = 0; job->kind != AUTO_NOTHING && i < AUTO_MOST_FENCES; i++)
    auto_job_follow(job, job->fences[i]);
  auto_job_release(job);
}
