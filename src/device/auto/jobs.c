#include "device/auto/jobs.h"

#include <stdlib.h>
#include <string.h>

#include "base/bits.h"
#include "device/auto/buffers.h"
#include "device/auto/cost.h"
#include "device/auto/plan.h"

// Planning further ahead would decide too much before anything is measured.
enum { WINDOW = 128, FIRST_RING_SIZE = 1024 };

static void grow_ring(auto_device *a) {
  uint64_t size = MAX_OF(2 * a->ring_size, FIRST_RING_SIZE);
  auto_job **ring = (auto_job **)auto_alloc(size * sizeof *ring);
  for (device_ticket t = a->oldest; a->ring && t < a->next; t++)
    ring[t % size] = a->ring[t % a->ring_size];
  free((void *)a->ring);
  a->ring = ring;
  a->ring_size = size;
}

auto_job *auto_job_new(auto_device *a, auto_job_kind kind, size_t param_bytes) {
  if (a->next - a->oldest == a->ring_size) grow_ring(a);
  auto_job *job = auto_alloc(sizeof *job + param_bytes);
  job->device = a;
  job->ticket = a->next++;
  job->kind = kind;
  job->obstacles = 1;
  return a->ring[job->ticket & (a->ring_size - 1)] = job;
}

auto_job *auto_job_find(const auto_device *a, device_ticket ticket) {
  return ticket >= a->oldest ? a->ring[ticket & (a->ring_size - 1)] : NULL;
}

auto_job *auto_job_unfinished(const auto_device *a, device_ticket ticket) {
  auto_job *job = auto_job_find(a, ticket);
  return job && !job->is_done ? job : NULL;
}

double auto_job_finish(const auto_device *a, device_ticket ticket) {
  const auto_job *job = auto_job_unfinished(a, ticket);
  return job ? job->finish : 0;
}

void auto_tickets_prune(const auto_device *a, auto_tickets *list) {
  uint32_t kept = 0;
  VEC_EACH (ticket, list) {
    if (auto_job_unfinished(a, *ticket)) list->items[kept++] = *ticket;
  }
  list->count = kept;
}

static bool can_link(const auto_job *job, const auto_job *earlier) {
  return earlier->given && earlier->place == job->place;
}

void auto_job_follow(auto_job *job, device_ticket earlier) {
  auto_job *other = auto_job_unfinished(job->device, earlier);
  if (!other || other == job) return;
  if (can_link(job, other)) {
    auto_tickets_add(&job->links, other->given);
    job->shares_links |= other->followers.count > 0;
  } else if (!other->followers.count ||
             other->followers.items[other->followers.count - 1] != job->ticket) {
    auto_tickets_add(&other->followers, job->ticket);
    job->obstacles++;
  }
}

static void clear_obstacle(auto_job *job) {
  if (--job->obstacles == 0) STAILQ_INSERT_TAIL(&job->device->ready, job, link);
}

void auto_job_release(auto_job *job) {
  job->device->running[job->place]++;
  clear_obstacle(job);
}

// Ending

static void retire(auto_device *a, auto_job *first) {
  STAILQ_INSERT_TAIL(&a->retired, first, link);
  for (auto_job *job = first; job; job = STAILQ_NEXT(job, link)) {
    a->ring[job->ticket & (a->ring_size - 1)] = NULL;
    VEC_EACH (ticket, &job->future) {
      auto_job *later = auto_job_find(a, *ticket);
      if (--later->unretired == 0 && later->is_done) STAILQ_INSERT_TAIL(&a->retired, later, link);
    }
  }
  while (a->oldest < a->next && !auto_job_find(a, a->oldest)) a->oldest++;
}

static void trace(const auto_device *a, const auto_job *job) {
  a->options.trace(&(device_span){job->name, a->places[job->place]->name, job->start, job->end,
                                  .bytes = job->transfer.width});
}

static void finish(auto_job *job) {
  auto_device *a = job->device;
  job->is_done = true;
  if (--a->running[job->place] == 0) a->busy_until[job->place] = 0;
  if (job->teaches && !job->result) auto_learn(job);
  if (job->on_done) job->on_done(job);
  if (job->name && a->options.trace) trace(a, job);
  VEC_EACH (ticket, &job->followers) clear_obstacle(auto_job_find(a, *ticket));
  if (!job->unretired) retire(a, job);
  auto_free_idle_buffers(a);
}

static void report(const auto_device *a, auto_job *job) {
  if (job->completion.done) {
    device_result plain = {0}, *result = job->result ? job->result : &plain;
    result->start = job->start;
    result->end = job->end;
    result->place = a->places[job->place]->name;
    job->completion.done(job->completion.context, result);
  }
  free(job->result);
  free(job->past.items);
  free(job->future.items);
  free(job->followers.items);
  free(job->links.items);
  free(job);
}

// One thread reports at a time, which keeps the order.
static void report_retired(auto_device *a) {
  if (a->is_reporting) return;
  a->is_reporting = true;
  while (!STAILQ_EMPTY(&a->retired)) {
    auto_job *job = STAILQ_FIRST(&a->retired);
    STAILQ_INIT(&a->retired);
    pthread_mutex_unlock(&a->lock);
    for (auto_job *next = NULL; job; job = next) {
      next = STAILQ_NEXT(job, link);
      report(a, job);
    }
    a->places[AUTO_HOME]->ops->wake(a->places[AUTO_HOME]);
    pthread_mutex_lock(&a->lock);
  }
  a->is_reporting = false;
}

// Starting

static void carry_on(auto_device *a);

static void job_done(void *context, device_result *result) {
  auto_job *job = context;
  auto_device *a = job->device;
  pthread_mutex_lock(&a->lock);
  if (result->fault || result->not_compiled || result->driver_error || result->output ||
      result->error_output)
    job->result = memcpy(auto_alloc(sizeof *result), result, sizeof *result);
  if (result->start) job->start = result->start;
  job->end = result->end ? result->end : job->is_timed ? device_now() : 0;
  job->has_ended = true;
  if (!job->is_being_given) finish(job);
  carry_on(a);
}

static void was_given(auto_job *job, device_ticket ticket) {
  job->given = ticket;
  uint32_t count = job->followers.count;
  job->followers.count = 0;
  for (uint32_t i = 0; i < count; i++) {
    auto_job *follower = auto_job_find(job->device, job->followers.items[i]);
    if (!can_link(follower, job)) {
      job->followers.items[job->followers.count++] = follower->ticket;
      continue;
    }
    auto_tickets_add(&follower->links, ticket);
    follower->shares_links |= count > 1;
    clear_obstacle(follower);
  }
}

static device_order order_of(auto_job *job) {
  if (job->takes_turn && job->device->last_turn)
    auto_tickets_add(&job->links, job->device->last_turn);
  device_link *links = auto_alloc((job->links.count + 1) * sizeof *links);
  bool is_shared = job->shares_links || !job->continues_stream || job->is_untracked;
  for (uint32_t i = 0; i < job->links.count; i++)
    links[i] = (device_link){job->links.items[i], is_shared};
  return (device_order){links, job->links.count, .is_timed = job->is_timed};
}

static void give(auto_device *a, auto_job *job) {
  device *d = a->places[job->place];
  bool keeps_order = d->ops->mark;
  if (job->is_timed) job->start = job->end = device_now();
  if (job->kind == AUTO_NOTHING || (job->kind == AUTO_MARK && !keeps_order)) {
    finish(job);
    return;
  }
  device_order order = keeps_order ? order_of(job) : (device_order){0};
  device_completion completion = {job_done, job, .order = keeps_order ? &order : NULL};
  job->is_being_given = true;
  pthread_mutex_unlock(&a->lock);
  if (job->kind == AUTO_LAUNCH)
    d->ops->launch(d, &job->launch, completion);
  else if (job->kind == AUTO_TRANSFER)
    d->ops->transfer(d, &job->transfer, completion);
  else
    d->ops->mark(d, completion);
  free((void *)order.links);
  pthread_mutex_lock(&a->lock);
  job->is_being_given = false;
  if (keeps_order && job->takes_turn) a->last_turn = order.ticket;
  if (job->has_ended)
    finish(job);
  else if (keeps_order)
    was_given(job, order.ticket);
  else if (job->is_timed && job->kind == AUTO_LAUNCH)
    job->start = device_now(); // compiling does not count
}

// A job that is not tracked may be waiting for any other.
static bool may_plan(auto_device *a) {
  if (STAILQ_EMPTY(&a->unplanned)) return false;
  if (a->running[AUTO_HOME] + a->running[AUTO_AWAY] < WINDOW) return true;
  auto_tickets_prune(a, &a->untracked);
  return a->untracked.count;
}

// A place may complete a job before the submitting call returns. What that makes ready is left to
// the loop, so a long chain does not nest. Lets go of the lock.
static void carry_on(auto_device *a) {
  static _Thread_local const auto_device *giving;
  if (giving == a) {
    pthread_mutex_unlock(&a->lock);
    return;
  }
  const auto_device *outer = giving;
  giving = a;
  for (auto_job *job; !STAILQ_EMPTY(&a->ready) || may_plan(a);) {
    auto_jobs *queue = STAILQ_EMPTY(&a->ready) ? &a->unplanned : &a->ready;
    job = STAILQ_FIRST(queue);
    STAILQ_REMOVE_HEAD(queue, link);
    (queue == &a->ready ? give : auto_plan)(a, job);
  }
  giving = outer;
  report_retired(a);
  pthread_mutex_unlock(&a->lock);
}

void auto_job_submit(auto_job *job, device_completion completion) {
  auto_device *a = job->device;
  device_order *order = completion.order ? completion.order : &(device_order){0};
  job->completion = completion;
  job->is_timed = order->is_timed;
  job->continues_stream = order->link_count == 1 && !order->links[0].is_shared;
  for (unsigned i = 0; i < order->link_count; i++) {
    auto_job *earlier = auto_job_find(a, order->links[i].ticket);
    if (!earlier) continue;
    auto_tickets_add(&job->past, earlier->ticket);
    auto_tickets_add(&earlier->future, job->ticket);
    job->unretired++;
  }
  order->ticket = job->ticket;
  STAILQ_INSERT_TAIL(&a->unplanned, job, link);
  carry_on(a);
}
