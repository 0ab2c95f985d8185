#include "device/gpu/queue.h"

#include <sched.h>
#include <stdlib.h>
#include <sys/queue.h>
#include <time.h>

#include "base/bits.h"
#include "base/fatal.h"
#include "device/gpu/events.h"
#include "device/host/thread.h"

enum {
  LANE_BITS = 8,
  MOST_LANES = 1 << LANE_BITS,
  WORK_BETWEEN_EVENTS = 128, // so that a lane that is never idle still reports
  // Waking the thread would cost a launch a system call, so it naps this often before it sleeps.
  NAP_NANOSECONDS = 100000,
  NAPS_BEFORE_SLEEP = 1000,
  POLLS_BETWEEN_YIELDS = 64,
};

typedef struct work {
  STAILQ_ENTRY(work) link;
  uint64_t number; // in its lane
  device_completion completion;
  const char *name;
  gpu_event start, end;
  bool is_issued, was_refused;
  CUresult status;
  uint64_t start_time, end_time;
  unsigned wait_count;
  device_ticket waits[]; // on other lanes
} work;

typedef STAILQ_HEAD(work_list, work) work_list;

typedef struct lane {
  CUstream stream;
  int priority;
  work_list pending;
  work *last;                 // NULL if the lane is idle
  uint64_t begun, finished;   // counts of work
  uint64_t latest_with_event; // its number
  bool has_printed;
} lane;

struct gpu_queue {
  gpu_device *gpu;
  pthread_mutex_t lock;
  pthread_cond_t has_work;
  gpu_events events;
  work_list finished; // and not reported
  bool is_reporting, has_thread, is_asleep, is_stopping;
  pthread_t thread;
  _Atomic unsigned in_flight, waiters;
  atomic_bool has_printed;
  unsigned lane_count;
  lane lanes[MOST_LANES];
};

// The driver's own exit handler takes its state apart, under any thread that is still polling.
static pthread_rwlock_t driver_life = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
static atomic_bool is_exiting;

// The thread may be waiting for a lock of the one that is exiting.
static void note_exit(void) {
  is_exiting = true;
  struct timespec limit = {.tv_sec = time(NULL) + 2};
  if (pthread_rwlock_timedwrlock(&driver_life, &limit) == 0) pthread_rwlock_unlock(&driver_life);
}

gpu_queue *gpu_queue_open(gpu_device *gpu) {
  gpu_queue *q = calloc(1, sizeof *q);
  if (!q) fatal_no_memory();
  q->gpu = gpu;
  q->lock = (pthread_mutex_t)PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP;
  pthread_cond_init(&q->has_work, NULL);
  STAILQ_INIT(&q->finished);
  for (unsigned i = 0; i < MOST_LANES; i++) STAILQ_INIT(&q->lanes[i].pending);
  return q;
}

bool gpu_queue_is_idle(const gpu_queue *q) {
  return !q->in_flight;
}

static lane *lane_of(gpu_queue *q, device_ticket ticket) {
  return &q->lanes[ticket % MOST_LANES];
}

static uint64_t number_of(device_ticket ticket) {
  return ticket >> LANE_BITS;
}

// Finishing

static void collect_times(gpu_queue *q, work *w) {
  const gpu_driver *cu = &q->gpu->cu;
  if (!w->end.is_timed) {
    gpu_event_give(&q->events, w->end);
    return;
  }
  if (w->start.handle) w->start_time = gpu_event_finish(&q->events, cu, w->start);
  w->end_time = gpu_event_finish(&q->events, cu, w->end);
}

static void finish_up_to(gpu_queue *q, lane *l, uint64_t number, CUresult status) {
  for (work *w; (w = STAILQ_FIRST(&l->pending)) && w->number <= number && w->is_issued;) {
    for (unsigned i = 0; i < w->wait_count; i++)
      finish_up_to(q, lane_of(q, w->waits[i]), number_of(w->waits[i]), status);
    STAILQ_REMOVE_HEAD(&l->pending, link);
    if (l->last == w) l->last = NULL;
    l->finished = w->number;
    if (!w->was_refused) w->status = status;
    collect_times(q, w);
    STAILQ_INSERT_TAIL(&q->finished, w, link);
    q->in_flight--;
  }
}

static void poll_lane(gpu_queue *q, lane *l) {
  const gpu_driver *cu = &q->gpu->cu;
  while (l->last) {
    work *w = STAILQ_FIRST(&l->pending);
    while (w != l->last && !w->end.handle) w = STAILQ_NEXT(w, link);
    if (!w->is_issued) return;
    CUresult status =
        w->end.handle ? cu->cuEventQuery(w->end.handle) : cu->cuStreamQuery(l->stream);
    if (status == CUDA_ERROR_NOT_READY) return;
    if (status == CUDA_ERROR_DEINITIALIZED) status = CUDA_SUCCESS; // the process is ending
    if (status != CUDA_SUCCESS) q->gpu->needs_reset = true;
    finish_up_to(q, l, w->number, status);
  }
}

static void report(const gpu_queue *q, work *w) {
  device_result result = {
      .driver_error = (int)w->status, .start = w->start_time, .end = w->end_time, .place = "gpu"};
  if (w->was_refused)
    diag_fail(&result.message, "NVIDIA's driver refused %.800s: %s", w->name,
              gpu_error_text(&q->gpu->cu, w->status));
  else if (w->status != CUDA_SUCCESS)
    diag_fail(&result.message, "a kernel failed on the GPU: %s; margay check can say where",
              gpu_error_text(&q->gpu->cu, w->status));
  w->completion.done(w->completion.context, &result);
  free(w);
}

// One thread reports at a time, which keeps the order. Lets go of the lock.
static void report_finished(gpu_queue *q) {
  if (!q->is_reporting) {
    q->is_reporting = true;
    while (!STAILQ_EMPTY(&q->finished)) {
      work *w = STAILQ_FIRST(&q->finished);
      STAILQ_INIT(&q->finished);
      pthread_mutex_unlock(&q->lock);
      for (work *next = NULL; w; w = next) {
        next = STAILQ_NEXT(w, link);
        report(q, w);
      }
      pthread_mutex_lock(&q->lock);
    }
    q->is_reporting = false;
  }
  pthread_mutex_unlock(&q->lock);
}

static void poll_all(gpu_queue *q) {
  if (!q->in_flight) return;
  gpu_enter(q->gpu);
  if (pthread_mutex_trylock(&q->lock) != 0) return;
  for (unsigned i = 0; i < q->lane_count; i++) poll_lane(q, &q->lanes[i]);
  report_finished(q);
}

static void nap(void) {
  nanosleep(&(struct timespec){.tv_nsec = NAP_NANOSECONDS}, NULL);
}

static void *watch(void *argument) {
  gpu_queue *q = argument;
  for (unsigned idle_naps = 0;; nap()) {
    idle_naps = q->in_flight || q->waiters ? 0 : idle_naps + 1;
    if (idle_naps > NAPS_BEFORE_SLEEP || !q->in_flight) {
      pthread_mutex_lock(&q->lock);
      q->is_asleep = idle_naps > NAPS_BEFORE_SLEEP;
      while (q->is_asleep && !q->in_flight && !q->is_stopping)
        pthread_cond_wait(&q->has_work, &q->lock);
      q->is_asleep = false;
      bool stops = q->is_stopping && !q->in_flight;
      pthread_mutex_unlock(&q->lock);
      if (stops) return NULL;
    }
    pthread_rwlock_rdlock(&driver_life);
    if (!q->waiters && !is_exiting) poll_all(q);
    pthread_rwlock_unlock(&driver_life);
  }
}

void gpu_queue_wait(gpu_queue *q, bool (*ready)(void *context), void *context) {
  q->waiters++;
  for (unsigned polls = 1; !ready(context); polls++) {
    if (polls % POLLS_BETWEEN_YIELDS == 0) sched_yield();
    poll_all(q);
  }
  q->waiters--;
}

void gpu_queue_stop(gpu_queue *q) {
  pthread_mutex_lock(&q->lock);
  q->is_stopping = true;
  pthread_cond_signal(&q->has_work);
  pthread_mutex_unlock(&q->lock);
  if (q->has_thread) pthread_join(q->thread, NULL);
}

void gpu_queue_forget(gpu_queue *q) {
  pthread_mutex_lock(&q->lock);
  gpu_events_forget(&q->events);
  q->lane_count = 0;
  pthread_mutex_unlock(&q->lock);
}

// The driver prints when a stream is synchronised, which for an idle one does not wait.
void gpu_queue_flush(gpu_queue *q) {
  if (!q->has_printed) return;
  const gpu_driver *cu = gpu_enter(q->gpu);
  pthread_mutex_lock(&q->lock);
  q->has_printed = false;
  for (lane *l = q->lanes; l < q->lanes + q->lane_count; l++) {
    if (l->has_printed && !l->last) cu->cuStreamSynchronize(l->stream);
    l->has_printed = l->has_printed && l->last;
    if (l->has_printed) q->has_printed = true;
  }
  pthread_mutex_unlock(&q->lock);
}

// Submitting

static bool suits(const lane *l, const gpu_step *step) {
  return !step->has_priority || l->priority == step->priority;
}

static void end_with_event(gpu_queue *q, lane *l) {
  if (l->last->end.handle) return;
  l->last->end = gpu_event_take(&q->events, &q->gpu->cu, false);
  q->gpu->cu.cuEventRecord(l->last->end.handle, l->stream);
  l->latest_with_event = l->last->number;
}

static lane *lane_to_continue(gpu_queue *q, const gpu_step *step, const device_order *order) {
  lane *shared = NULL;
  for (const device_link *k = order->links; k < order->links + order->link_count; k++) {
    lane *l = lane_of(q, k->ticket);
    if (!l->last || l->last->number != number_of(k->ticket) || !suits(l, step)) continue;
    if (!k->is_shared) return l;
    if (!shared) shared = l;
  }
  if (shared) end_with_event(q, shared);
  return shared;
}

static lane *choose_lane(gpu_queue *q, const gpu_step *step, const device_order *order) {
  lane *l = lane_to_continue(q, step, order);
  if (l) return l;
  lane *shortest = q->lanes;
  for (l = q->lanes; l < q->lanes + q->lane_count; l++) {
    if (!l->last && suits(l, step)) return l;
    if ((!l->last || l->last->is_issued) &&
        l->begun - l->finished <= shortest->begun - shortest->finished)
      shortest = l;
  }
  if (q->lane_count == MOST_LANES) return shortest;
  l = &q->lanes[q->lane_count++];
  l->priority = step->priority;
  q->gpu->cu.cuStreamCreateWithPriority(&l->stream, CU_STREAM_NON_BLOCKING, l->priority);
  return l;
}

// Without an event at that work or after it, this waits for all that its lane has.
static void wait_for(gpu_queue *q, CUstream waiting, device_ticket ticket) {
  const gpu_driver *cu = &q->gpu->cu;
  lane *l = lane_of(q, ticket);
  work *w = number_of(ticket) == l->last->number ? l->last : STAILQ_FIRST(&l->pending);
  while (w && (w->number < number_of(ticket) || !w->end.handle)) w = STAILQ_NEXT(w, link);
  if (w && w->is_issued) {
    cu->cuStreamWaitEvent(waiting, w->end.handle, 0);
    return;
  }
  gpu_event event = gpu_event_take(&q->events, cu, false);
  cu->cuEventRecord(event.handle, l->stream);
  cu->cuStreamWaitEvent(waiting, event.handle, 0);
  gpu_event_give(&q->events, event);
}

// Only the latest of a lane counts.
static void note_wait(work *w, device_ticket ticket) {
  unsigned i = 0;
  while (i < w->wait_count && w->waits[i] % MOST_LANES != ticket % MOST_LANES) i++;
  if (i == w->wait_count) w->wait_count++;
  w->waits[i] = MAX_OF(w->waits[i], ticket);
}

static void start_watching(gpu_queue *q) {
  if (q->is_asleep) pthread_cond_signal(&q->has_work);
  if (q->has_thread) return;
  q->has_thread = true;
  if (!host_thread_start(&q->thread, watch, q))
    fatal("cannot start a thread; raise the limit on processes");
  if (atexit(note_exit) != 0) fatal_no_memory();
  pthread_setname_np(q->thread, "margay-gpu");
}

static lane *begin(gpu_queue *q, const gpu_step *step, device_order *order, work *w) {
  const gpu_driver *cu = &q->gpu->cu;
  lane *l = choose_lane(q, step, order);
  for (const device_link *k = order->links; k < order->links + order->link_count; k++) {
    const lane *other = lane_of(q, k->ticket);
    if (other != l && number_of(k->ticket) > other->finished) note_wait(w, k->ticket);
  }
  for (unsigned i = 0; i < w->wait_count; i++) wait_for(q, l->stream, w->waits[i]);
  w->number = ++l->begun;
  if (order->is_timed && step->issue) w->start = gpu_event_take(&q->events, cu, true);
  if (order->is_timed || w->number - l->latest_with_event >= WORK_BETWEEN_EVENTS) {
    w->end = gpu_event_take(&q->events, cu, order->is_timed);
    l->latest_with_event = w->number;
  }
  STAILQ_INSERT_TAIL(&l->pending, w, link);
  l->last = w;
  if (step->prints) q->has_printed = l->has_printed = true;
  order->ticket = w->number << LANE_BITS | (uint64_t)(l - q->lanes);
  q->in_flight++;
  start_watching(q);
  return l;
}

// The driver may block here, when its queue is full or the memory is pageable, so no lock is held.
void gpu_queue_submit(gpu_queue *q, const gpu_step *step, device_completion completion) {
  const gpu_driver *cu = gpu_enter(q->gpu);
  device_order *order = completion.order ? completion.order : &(device_order){0};
  work *w = calloc(1, sizeof *w + order->link_count * sizeof *w->waits);
  if (!w) fatal_no_memory();
  w->completion = completion;
  w->name = step->name;
  pthread_mutex_lock(&q->lock);
  CUstream stream = begin(q, step, order, w)->stream;
  pthread_mutex_unlock(&q->lock);

  if (w->start.handle) cu->cuEventRecord(w->start.handle, stream);
  CUresult status = step->issue ? step->issue(q->gpu, step->request, stream) : CUDA_SUCCESS;
  if (w->end.handle) cu->cuEventRecord(w->end.handle, stream);
  // After a fault the driver refuses everything, with the fault's error.
  bool was_refused = status != CUDA_SUCCESS && status != CUDA_ERROR_DEINITIALIZED &&
                     cu->cuStreamQuery(stream) != status;

  pthread_mutex_lock(&q->lock);
  w->status = status;
  w->was_refused = was_refused;
  w->is_issued = true;
  pthread_mutex_unlock(&q->lock);
}
