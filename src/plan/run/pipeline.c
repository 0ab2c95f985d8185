// The threads of a pipeline. The caller's reads, which decides the size of each round. Every other
// takes some steps of one kind and level through the rounds, in order.
#include "plan/run/pipeline.h"

#include <pthread.h>
#include <string.h>

#include "base/bits.h"
#include "plan/run/step.h"

enum { ROUNDS_AHEAD = 64, FIRST_BATCH = 16, GROWTH = 8, STACK_BYTES = 1 << 30 };

typedef struct crew crew;

typedef struct worker {
  crew *crew;
  plan_step_kind kind;
  uint32_t level;
  VEC(uint32_t) steps;
  pthread_t thread;
  plan_lane lane; // if it is on the device
  plan_mark marks[2];
  double busy;
} worker;

typedef struct outcome {
  int status; // 0, PLAN_FAILED or PLAN_CLOSED
  plan_fault fault;
  diag error;
} outcome;

struct crew {
  plan_pipeline *p;
  plan_address fault; // where kernels record one; 0 if none can fail
  plan_queues queues;
  plan_runner *runners;
  worker **worker_of;
  VEC(worker *) workers; // the first reads
  // The lock guards the rest.
  pthread_mutex_t lock;
  pthread_cond_t changed;
  int64_t *finished;    // how many rounds, for each step
  int64_t planned, end; // rounds before the first have their sizes; none from the second is run
  int64_t sizes[ROUNDS_AHEAD];
  bool has_failed;
  diag *error;
};

static bool is_on_device(plan_step_kind kind) {
  return kind >= PLAN_UPLOAD && kind <= PLAN_DOWNLOAD;
}

static worker *new_worker(crew *c, plan_step_kind kind, uint32_t level) {
  worker *w = arena_copy(c->p->arena, &(worker){c, kind, .level = level}, sizeof *w);
  VEC_PUSH(c->p->arena, &c->workers, w);
  return w;
}

// The host's steps of a level are shared out among as many threads as there are cores.
static void assign(crew *c, uint32_t index) {
  plan_step_kind kind = c->p->steps.items[index].kind;
  uint32_t level = c->queues.levels[index], alike = 0;
  worker *best = NULL;
  VEC_EACH (w, &c->workers) {
    if ((*w)->kind != kind || (*w)->level != level) continue;
    alike++;
    if (!best || (*w)->steps.count < best->steps.count) best = *w;
  }
  if (!best || (kind == PLAN_HOST && alike < c->p->threads)) best = new_worker(c, kind, level);
  VEC_PUSH(c->p->arena, &best->steps, index);
  c->worker_of[index] = best;
}

static bool is_ready(const crew *c, uint32_t index, int64_t round) {
  const worker *own = c->worker_of[index];
  VEC_EACH (tap, &c->p->steps.items[index].taps) {
    const plan_queue *queue = tap->queue;
    if (c->worker_of[queue->writer] != own && c->finished[queue->writer] <= round) return false;
    VEC_EACH (reader, &queue->readers)
      if (tap->is_written && c->finished[*reader] <= round - queue->slots) return false;
  }
  return own->kind == PLAN_READ || round < c->planned;
}

// Returns false if the round is not to be run.
static bool wait_for(crew *c, uint32_t index, plan_round *round) {
  pthread_mutex_lock(&c->lock);
  while (round->number < c->end && !is_ready(c, index, round->number))
    pthread_cond_wait(&c->changed, &c->lock);
  bool runs = round->number < c->end;
  if (round->number < c->planned) round->iterations = c->sizes[round->number % ROUNDS_AHEAD];
  pthread_mutex_unlock(&c->lock);
  return runs;
}

static void finish(crew *c, const uint32_t *steps, uint32_t count, int64_t round) {
  pthread_mutex_lock(&c->lock);
  for (uint32_t i = 0; i < count; i++) c->finished[steps[i]] = round + 1;
  pthread_cond_broadcast(&c->changed);
  pthread_mutex_unlock(&c->lock);
}

// Earlier rounds are still completed, and the earliest failure is the one that is told.
static void end_at(crew *c, int64_t round, int status, const plan_fault *fault, const diag *error) {
  pthread_mutex_lock(&c->lock);
  if (status == PLAN_FAILED && (!c->has_failed || round < c->end))
    c->has_failed = true, c->p->fault = *fault, *c->error = *error;
  c->p->was_closed |= status == PLAN_CLOSED;
  c->end = MIN_OF(c->end, round);
  if (status) *c->p->is_stopping = true;
  pthread_cond_broadcast(&c->changed);
  pthread_mutex_unlock(&c->lock);
}

// These two return false if the round is not to be run. What a device's steps wait for is all of a
// lower level, or of an earlier round, so they are queued together.
static bool work_on_device(worker *w, plan_round *round, outcome *o) {
  crew *c = w->crew;
  const plan_pipeline *p = c->p;
  VEC_EACH (index, &w->steps)
    if (!wait_for(c, *index, round)) return false;
  plan_set_mark(&w->lane, w->marks[0]);
  VEC_EACH (index, &w->steps) plan_run_on_device(&w->lane, &c->runners[*index], *round);
  plan_set_mark(&w->lane, w->marks[1]);
  if (w->kind == PLAN_KERNEL && c->fault)
    plan_copy(&w->lane, (plan_address)&o->fault, c->fault, sizeof o->fault);
  if (!plan_finish(&w->lane, &o->error) || o->fault.site) return o->status = PLAN_FAILED, true;
  w->busy += plan_seconds_between(p->executor, w->marks[0], w->marks[1]);
  finish(c, w->steps.items, w->steps.count, round->number);
  return true;
}

static bool work_on_host(worker *w, plan_round *round, outcome *o) {
  crew *c = w->crew;
  VEC_EACH (index, &w->steps) {
    if (!wait_for(c, *index, round)) return false;
    double start = plan_now();
    o->status = plan_run_on_host(&c->runners[*index], *round, &o->fault, &o->error);
    w->busy += plan_now() - start;
    if (o->status) break;
    finish(c, index, 1, round->number);
  }
  return true;
}

static void *work(void *context) {
  worker *w = context;
  plan_round round = {0};
  outcome o = {0};
  if (is_on_device(w->kind)) plan_lane_enter(&w->lane);
  while ((is_on_device(w->kind) ? work_on_device : work_on_host)(w, &round, &o) && !o.status)
    round.earlier_iterations = round.iterations, round.number++;
  if (o.status) end_at(w->crew, round.number, o.status, &o.fault, &o.error);
  return NULL;
}

static void announce(crew *c, plan_round round) {
  pthread_mutex_lock(&c->lock);
  for (uint32_t i = 0; i < c->p->steps.count; i++)
    while (round.number < c->end && c->finished[i] <= round.number - ROUNDS_AHEAD)
      pthread_cond_wait(&c->changed, &c->lock);
  c->sizes[round.number % ROUNDS_AHEAD] = round.iterations;
  c->planned = round.number + 1;
  pthread_mutex_unlock(&c->lock);
  finish(c, c->workers.items[0]->steps.items, c->workers.items[0]->steps.count, round.number);
}

// Without input, the first rounds are small, so that an endless program prints at once.
static void read_rounds(crew *c) {
  plan_pipeline *p = c->p;
  worker *w = c->workers.items[0];
  plan_round round = {0};
  diag error;
  int status = 0;
  for (int64_t batch = w->steps.count ? c->queues.batch : FIRST_BATCH; !*p->is_stopping;
       round.number++) {
    batch = MIN_OF(batch, c->queues.batch);
    round.iterations = round.number ? MIN_OF(batch, p->most_iterations - p->iterations) : 0;
    for (uint32_t i = 0; i < w->steps.count && !status && round.iterations >= 0; i++) {
      status = wait_for(c, w->steps.items[i], &round) ? 0 : PLAN_CLOSED;
      double start = plan_now();
      if (!status)
        status = plan_run_reader(&p->steps.items[w->steps.items[i]], &round, i > 0, &error);
      w->busy += plan_now() - start;
    }
    if (status || round.iterations < (round.number > 0)) break;
    announce(c, round);
    p->has_started = true;
    p->iterations += round.earlier_iterations = round.iterations;
    if (round.number) batch *= GROWTH;
    if (p->progress) p->progress(p->context, p->iterations);
  }
  end_at(c, round.number, status == PLAN_FAILED ? status : 0, &(plan_fault){0}, &error);
}

static bool prepare(crew *c) {
  plan_pipeline *p = c->p;
  const plan_executor *x = p->executor;
  if (x && p->kernels_may_fail) c->fault = plan_find_variable(x, p->module, "margay_fault");
  c->runners = ARENA_ARRAY(p->arena, plan_runner, p->steps.count);
  c->worker_of = ARENA_ARRAY(p->arena, worker *, p->steps.count);
  c->finished = ARENA_ARRAY(p->arena, int64_t, p->steps.count);
  new_worker(c, PLAN_READ, 0);
  for (uint32_t i = 0; i < p->steps.count; i++) {
    assign(c, i);
    if (!plan_runner_make(p, &p->steps.items[i], &c->runners[i], c->error)) return false;
  }
  VEC_EACH (w, &c->workers)
    if (is_on_device((*w)->kind) && !(plan_lane_open(&(*w)->lane, x, c->error) &&
                                      plan_mark_open(&(*w)->marks[0], x, true, c->error) &&
                                      plan_mark_open(&(*w)->marks[1], x, true, c->error)))
      return false;
  return true;
}

// A filter's arrays are on the stack.
static void run_threads(crew *c) {
  pthread_attr_t large;
  pthread_attr_init(&large);
  pthread_attr_setstacksize(&large, STACK_BYTES);
  uint32_t started = 1;
  int failure = 0;
  while (started < c->workers.count && !failure) {
    worker *w = c->workers.items[started];
    failure = w->kind == PLAN_HOST ? pthread_create(&w->thread, &large, work, w) : -1;
    if (failure) failure = pthread_create(&w->thread, NULL, work, w);
    started += !failure;
  }
  pthread_attr_destroy(&large);
  diag error;
  diag_fail(&error, "cannot start a thread: %s", strerror(failure));
  if (failure) end_at(c, 0, PLAN_FAILED, &(plan_fault){0}, &error);
  read_rounds(c);
  while (--started) pthread_join(c->workers.items[started]->thread, NULL);
}

bool plan_pipeline_run(plan_pipeline *p, diag *error) {
  crew c = {p, .lock = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER,
            .end = INT64_MAX, .error = error};
  c.has_failed = !plan_queues_make(p, &c.queues, error) || !prepare(&c);
  double start = plan_now();
  if (!c.has_failed) run_threads(&c);
  p->seconds = plan_now() - start;
  VEC_EACH (w, &c.workers) {
    p->busy[(*w)->kind] += (*w)->busy;
    for (int i = 0; i < 2; i++) plan_mark_close(&(*w)->marks[i], p->executor);
    plan_lane_close(&(*w)->lane);
  }
  plan_queues_free(p, &c.queues);
  return !c.has_failed;
}
