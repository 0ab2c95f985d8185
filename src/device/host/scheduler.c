#include "device/host/scheduler.h"

#include <fenv.h>
#include <limits.h>
#include <sched.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/bits.h"
#include "base/fatal.h"
#include "device/host/fault.h"
#include "device/host/machine.h"
#include "device/host/queue.h"
#include "device/host/thread.h"

// In nanoseconds.
enum {
  SPIN_TIME = 200000, // before a thread with no work sleeps: several times the cost of waking it
  HARD_SPIN_TIME = 20000, // before spinning starts to offer the processor to others
  SPARE_TICK = 1000000,   // how often the spare looks for work that nobody has come to wait for
  YIELD_PERIOD = 500000,  // how often a worker whose blocks all wait offers the processor
  NAP_TIME = 50000,       // when every job is idle
};

typedef struct seat {
  _Alignas(HOST_CACHE_LINE) host_scheduler *scheduler;
  unsigned index;
  pthread_t thread;
  unsigned idle_visits; // in a row
  uint64_t last_yield;
} seat;

// A thread in host_scheduler_wait.
typedef struct waiter {
  bool (*ready)(void *context);
  void *context;
  uint32_t events_seen; // before `ready` last said no
  struct waiter *next;  // among the sleepers
} waiter;

struct host_scheduler {
  unsigned seat_count;
  unsigned thread_count; // those that started, which are the first seats'
  pid_t owner;           // a forked child has none of the threads
  _Atomic bool started, closing;

  _Alignas(HOST_CACHE_LINE) pthread_mutex_t lock; // for the queue and the jobs' visitors
  host_queue queue;

  _Alignas(HOST_CACHE_LINE) _Atomic unsigned in_flight; // jobs, until their `finish` has returned
  host_bell events;                                     // counts completions and wakes
  _Atomic bool first_seat_taken;

  _Alignas(HOST_CACHE_LINE) _Atomic unsigned spinning, sleeping; // workers other than the spare
  host_bell work_bell, spare_bell;
  _Atomic bool spare_is_asleep; // and not ticking

  pthread_mutex_t sleepers_lock;
  waiter *sleepers;
  _Atomic unsigned sleeper_count;

  seat seats[];
};

static bool take_first_seat(host_scheduler *s) {
  return !s->first_seat_taken && !atomic_exchange(&s->first_seat_taken, true);
}

// While the program is running, it will probably soon wait and take the first seat itself, so a
// ticking spare is left to find the work late.
static void rouse_spare(host_scheduler *s) {
  if (s->first_seat_taken) return;
  if (atomic_exchange(&s->spare_is_asleep, false) || s->sleeper_count)
    host_bell_ring(&s->spare_bell, 1);
}

// Wakes at most two, which wake more as they arrive, so that no thread pays for all.
static void rouse(host_scheduler *s, unsigned wanted) {
  unsigned spinning = s->spinning;
  if (wanted <= spinning) return;
  unsigned missing = wanted - spinning, sleeping = s->sleeping;
  if (sleeping) host_bell_ring(&s->work_bell, (int)MIN_OF(missing, 2));
  if (missing > sleeping) rouse_spare(s);
}

// A waiter must not get caught in a long block of a job that it is not waiting for. So it works
// only while there is a single job, and nothing has completed since it found that it must wait.
static bool may_work(const host_scheduler *s, const waiter *w) {
  return !w || ((s->in_flight == 1 || !s->thread_count) && s->events == w->events_seen);
}

static host_job *enter_job(host_scheduler *s, const waiter *w) {
  pthread_mutex_lock(&s->lock);
  host_job *job = may_work(s, w) ? host_queue_next(&s->queue) : NULL;
  unsigned wanted = 0;
  if (job) {
    if (++job->visitors >= job->width) host_queue_remove(&s->queue, job);
    wanted = s->queue.count + (job->is_queued ? job->width - job->visitors - 1 : 0);
  }
  pthread_mutex_unlock(&s->lock);
  rouse(s, wanted);
  return job;
}

static void leave_job(host_scheduler *s, host_job *job, host_progress progress) {
  pthread_mutex_lock(&s->lock);
  // Priority is no use to a job that waits, perhaps for a less urgent one.
  if (job->ops->has_work(job))
    host_queue_put(&s->queue, job, progress == HOST_ADVANCED ? job->level : HOST_LEVEL_NORMAL);
  else
    host_queue_remove(&s->queue, job);
  bool is_over = --job->visitors == 0 && !job->is_queued;
  pthread_mutex_unlock(&s->lock);
  if (!is_over) return;
  job->ops->finish(job);
  host_scheduler_completed(s);
  s->in_flight--;
}

static void back_off(seat *me, host_progress progress) {
  me->idle_visits = progress == HOST_IDLE ? me->idle_visits + 1 : 0;
  if (me->idle_visits > me->scheduler->queue.count) {
    nanosleep(&(struct timespec){.tv_nsec = NAP_TIME}, NULL);
    me->idle_visits = 0;
  } else if (progress == HOST_STALLED && host_nanoseconds() - me->last_yield > YIELD_PERIOD) {
    sched_yield();
    me->last_yield = host_nanoseconds();
  }
}

// Works on one job for as long as no other has a claim. `w` is NULL for a worker.
static void visit_job(seat *me, const waiter *w) {
  host_scheduler *s = me->scheduler;
  host_job *job = enter_job(s, w);
  if (!job) return;
  host_visit visit = {.seat = me->index};
  host_progress progress = job->ops->work(job, &visit);
  while (progress == HOST_ADVANCED && (s->in_flight == 1 || !s->queue.count) && may_work(s, w))
    progress = job->ops->work(job, &visit);
  leave_job(s, job, progress);
  back_off(me, progress);
}

// Spins until there is work that this thread may do, and gives up after a while. A waiter also
// stops at an event, and the spare when the program is awake again.
static bool spin_for_work(const seat *me, const waiter *w) {
  const host_scheduler *s = me->scheduler;
  uint64_t start = 0;
  for (unsigned round = 1; !(s->queue.count && may_work(s, w)); round++) {
    if (w ? s->events != w->events_seen : s->closing || (!me->index && !s->sleeper_count))
      return false;
    host_spin_pause();
    if (round % 32) continue;
    uint64_t now = host_nanoseconds();
    if (!start) start = now;
    if (now - start < HARD_SPIN_TIME) continue;
    // With work queued, a waiter that may not do it is keeping the spare from its seat.
    if (now - start > SPIN_TIME || (w && s->queue.count)) return false;
    sched_yield();
  }
  return true;
}

static void prepare_worker(void) {
  pthread_setname_np(pthread_self(), "margay worker");
  fesetenv(FE_DFL_ENV);
  host_fault_prepare_thread();
}

static void *run_worker(void *context) {
  seat *me = context;
  host_scheduler *s = me->scheduler;
  prepare_worker();
  while (!s->closing) {
    s->spinning++;
    bool found = spin_for_work(me, NULL);
    s->spinning--;
    if (found) {
      visit_job(me, NULL);
      continue;
    }
    uint32_t seen = s->work_bell;
    s->sleeping++;
    if (!s->queue.count && !s->closing) host_bell_sleep(&s->work_bell, seen, 0);
    s->sleeping--;
  }
  return NULL;
}

static void *run_spare(void *context) {
  seat *me = context;
  host_scheduler *s = me->scheduler;
  prepare_worker();
  for (uint32_t events_seen = 0;;) {
    uint32_t seen = s->spare_bell, events = s->events;
    if (s->closing) return NULL;
    if (s->queue.count && take_first_seat(s)) {
      while (spin_for_work(me, NULL)) visit_job(me, NULL);
      s->first_seat_taken = false;
    }
    // It ticks for as long as the device is in lively use, or others have jobs in hand that they
    // may put back.
    bool ticks = events != events_seen || (s->in_flight && !s->first_seat_taken);
    events_seen = events;
    s->spare_is_asleep = !ticks;
    if (!s->queue.count || s->first_seat_taken)
      host_bell_sleep(&s->spare_bell, seen, ticks ? SPARE_TICK : 0);
    s->spare_is_asleep = false;
  }
}

static void start_threads(host_scheduler *s) {
  pthread_mutex_lock(&s->lock);
  if (!s->started) {
    s->owner = getpid();
    for (seat *next = s->seats; next < s->seats + s->seat_count; next++, s->thread_count++)
      if (!host_thread_start(&next->thread, next->index ? run_worker : run_spare, next)) break;
    s->started = true;
  }
  pthread_mutex_unlock(&s->lock);
}

void host_scheduler_submit(host_scheduler *s, host_job *job) {
  if (!s->started) start_threads(s);
  unsigned width = job->width;
  s->in_flight++;
  pthread_mutex_lock(&s->lock);
  host_queue_put(&s->queue, job, job->level);
  pthread_mutex_unlock(&s->lock);
  rouse(s, width);
  // Whoever was counted on may take another job, and the spare's tick makes up for that.
  if (s->spare_is_asleep) rouse_spare(s);
}

// Asking on the sleepers' behalf spares them a wake-up for every kernel of a long queue.
void host_scheduler_completed(host_scheduler *s) {
  s->events++;
  if (!s->sleeper_count) return;
  pthread_mutex_lock(&s->sleepers_lock);
  const waiter *w = s->sleepers;
  while (w && !w->ready(w->context)) w = w->next;
  pthread_mutex_unlock(&s->sleepers_lock);
  if (w) host_scheduler_wake(s);
}

void host_scheduler_wake(host_scheduler *s) {
  s->events++;
  if (s->sleeper_count) host_bell_ring(&s->events, INT_MAX);
}

// Works in the first seat until the wait is over, which gives true, or there is nothing to do.
static bool stand_in(host_scheduler *s, waiter *w) {
  fenv_t program_environment;
  fegetenv(&program_environment);
  fesetenv(FE_DFL_ENV);
  bool is_ready = false;
  while (!is_ready) {
    if (spin_for_work(s->seats, w))
      visit_job(s->seats, w);
    else if (s->events == w->events_seen)
      break;
    w->events_seen = s->events;
    is_ready = w->ready(w->context);
  }
  fesetenv(&program_environment);
  return is_ready;
}

static void sleep_until_event(host_scheduler *s, waiter *w) {
  pthread_mutex_lock(&s->sleepers_lock);
  w->next = s->sleepers;
  s->sleepers = w;
  s->sleeper_count++;
  pthread_mutex_unlock(&s->sleepers_lock);

  if (s->queue.count) rouse_spare(s);
  host_bell_sleep(&s->events, w->events_seen, s->started && !s->thread_count ? SPARE_TICK : 0);

  pthread_mutex_lock(&s->sleepers_lock);
  waiter **link = &s->sleepers;
  while (*link != w) link = &(*link)->next;
  *link = w->next;
  s->sleeper_count--;
  pthread_mutex_unlock(&s->sleepers_lock);
}

void host_scheduler_wait(host_scheduler *s, bool (*ready)(void *context), void *context) {
  waiter w = {.ready = ready, .context = context};
  for (w.events_seen = s->events; !ready(context); w.events_seen = s->events) {
    if (s->started && (host_thread_can_work() || !s->thread_count) && take_first_seat(s)) {
      bool is_ready = stand_in(s, &w);
      s->first_seat_taken = false;
      if (s->in_flight) rouse_spare(s);
      if (is_ready) return;
    }
    sleep_until_event(s, &w);
  }
}

host_scheduler *host_scheduler_open(unsigned seats) {
  host_scheduler *s = aligned_alloc(HOST_CACHE_LINE, sizeof *s + seats * sizeof(seat));
  if (!s) fatal_no_memory();
  *s = (host_scheduler){.seat_count = seats};
  host_short_lock_init(&s->lock);
  host_short_lock_init(&s->sleepers_lock);
  for (unsigned i = 0; i < seats; i++) s->seats[i] = (seat){.scheduler = s, .index = i};
  return s;
}

void host_scheduler_close(host_scheduler *s) {
  if (s->owner == getpid()) {
    while (s->in_flight && s->thread_count)
      nanosleep(&(struct timespec){.tv_nsec = NAP_TIME}, NULL);
    s->closing = true;
    host_bell_ring(&s->work_bell, INT_MAX);
    host_bell_ring(&s->spare_bell, 1);
    for (unsigned i = 0; i < s->thread_count; i++) pthread_join(s->seats[i].thread, NULL);
  }
  free(s);
}
