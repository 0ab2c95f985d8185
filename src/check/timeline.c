#include "check/timeline.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "check/finding.h"

enum {
  MOST_STAMPS = INT32_MAX, // cells are compared as signed numbers
  MOST_SPANS = 1 << 22,
  LONG_TIMELINE_SPANS = 1 << 17,
  // For a kernel that has not run before: its blocks share so many stamps, but take at most so
  // many.
  FIRST_GUESS = 1 << 25,
  LARGEST_FIRST_STRIDE = 1 << 12,
};

typedef struct chain {
  uint64_t last;    // the serial number of its latest task
  uint32_t horizon; // of that task, as an index of `spans`
} chain;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static check_span *spans; // in order, and read without the lock
static _Atomic uint32_t span_count;
static uint32_t next_stamp = 1;
static arena storage;
static VEC(chain) chains;
static uint64_t last_serial;
static _Atomic uint64_t last_work;

// The chain of the latest task that is in the past and is still the last of its chain, or a new
// one.
static chain *chain_after(const vector_clock *past) {
  chain *best = NULL;
  VEC_EACH (c, &chains) {
    if ((!best || c->last > best->last) && clock_get(past, (uint64_t)(c - chains.items)) == c->last)
      best = c;
  }
  if (best) return best;
  VEC_PUSH(&storage, &chains, (chain){0});
  return &chains.items[chains.count - 1];
}

check_task *check_task_start(vector_clock **past, const check_stack *caller) {
  check_task *task = RT_NEW(check_task);
  task->caller = caller;
  if (!check_wants(CHECK_RACE)) return task;
  pthread_mutex_lock(&lock);
  chain *own = chain_after(*past);
  task->chain = (uint64_t)(own - chains.items);
  task->serial = own->last = ++last_serial;
  clock_advance(past, task->chain, task->serial);
  clock_merge(&task->past, *past);
  while (own->horizon < span_count && check_task_follows(task, &spans[own->horizon].work->task))
    own->horizon++;
  task->follows_all = own->horizon == span_count;
  task->horizon = task->follows_all ? next_stamp : spans[own->horizon].first;
  pthread_mutex_unlock(&lock);
  return task;
}

void check_task_end(check_task *task) {
  clock_clear(&task->past);
  free(task);
}

bool check_timeline_is_long(void) {
  return next_stamp > MOST_STAMPS / 2 || span_count > LONG_TIMELINE_SPANS;
}

void check_timeline_restart(void) {
  for (uint32_t i = 0; i < span_count; i++)
    if (spans[i].block < 0) free(spans[i].work);
  span_count = 0;
  next_stamp = 1;
  VEC_EACH (c, &chains) c->horizon = 0;
}

static const check_span *take(check_work *work, int64_t block, uint64_t count) {
  static bool has_run_out;
  check_span *span = NULL;
  pthread_mutex_lock(&lock);
  if (!spans) spans = rt_resize(NULL, MOST_SPANS, sizeof *spans);
  if (count <= MOST_STAMPS - next_stamp && span_count < MOST_SPANS) {
    span = &spans[span_count];
    *span = (check_span){next_stamp, next_stamp + (uint32_t)count, work, block};
    if (block < 0) work->first = next_stamp, work->count = (uint32_t)count;
    next_stamp = span->end;
    span_count++;
  } else if (!has_run_out) {
    has_run_out = true;
    check_notice("the device has been busy for too many blocks and barriers on end; races are not "
                 "looked for until it is idle");
  }
  pthread_mutex_unlock(&lock);
  return span;
}

const check_span *check_take_stamps(check_work *work, uint64_t block, uint32_t count) {
  return take(work, (int64_t)block, count);
}

static uint32_t stride_for(const check_kernel *kernel, uint64_t blocks) {
  if (!kernel || !kernel->synchronises) return 1;
  uint64_t known = kernel->most_stamps;
  uint64_t stride = known ? MIN_OF(known, MOST_STAMPS / 4 / blocks)
                          : MIN_OF(FIRST_GUESS / blocks, LARGEST_FIRST_STRIDE);
  return (uint32_t)MAX_OF(stride, 1);
}

check_work *check_work_start(const check_work *description) {
  check_work *work = rt_duplicate(description, sizeof *work);
  uint64_t blocks = (uint64_t)work->grid[0] * work->grid[1] * work->grid[2];
  work->id = ++last_work;
  work->stride = stride_for(work->kernel, blocks);
  if (check_wants(CHECK_RACE)) take(work, -1, blocks * work->stride);
  return work;
}

void check_work_end(check_work *work) {
  if (!work->count) free(work);
}

const check_span *check_span_of(uint32_t stamp) {
  uint32_t low = 0, high = span_count;
  while (high - low > 1) {
    uint32_t middle = low + (high - low) / 2;
    *(spans[middle].first <= stamp ? &low : &high) = middle;
  }
  return &spans[low];
}
