#include "plan/run/queue.h"

#include <stdlib.h>
#include <string.h>

#include "base/bits.h"

// A GPU needs a large round to fill it and to hide its launches; a CPU one that its caches hold.
enum { GPU_ROUND_WORDS = 8 << 20, CPU_ROUND_WORDS = 256 << 10, CPU_LEAST_ITEMS = 512 };
enum { GPU_MOST_WORDS = 512 << 20, HOST_MOST_WORDS = 128 << 20, CPU_MOST_WORDS = 16 << 20 };
enum { MOST_SLOTS = 4, ALIGNMENT_WORDS = 64 };
enum { PLAIN, PINNED, ON_GPU, PLACES };

plan_queue *plan_new_queue(arena *a, const int32_t *initial, uint32_t count) {
  return arena_copy(a, &(plan_queue){initial, .initial_words = count}, sizeof(plan_queue));
}

static bool has_gpu(const plan_pipeline *p) {
  return p->executor && p->executor->device.gpu;
}

static plan_queue *twin_of(plan_pipeline *p, plan_queues *q, plan_queue *queue) {
  if (queue->twin) return queue->twin;
  plan_queue *twin = queue->twin = plan_new_queue(p->arena, NULL, 0);
  *twin = (plan_queue){.started = queue->started,
                       .each = queue->each,
                       .writer = p->steps.count,
                       .twin = queue,
                       .is_on_gpu = !queue->is_on_gpu,
                       .is_pinned = queue->is_on_gpu};
  queue->is_pinned = twin->is_on_gpu;
  plan_step copy = {.kind = twin->is_on_gpu ? PLAN_UPLOAD : PLAN_DOWNLOAD};
  VEC_PUSH(p->arena, &copy.taps, (plan_tap){.queue = queue});
  VEC_PUSH(p->arena, &copy.taps, (plan_tap){twin, .is_written = true});
  VEC_PUSH(p->arena, &queue->readers, p->steps.count);
  VEC_PUSH(p->arena, &p->steps, copy);
  VEC_PUSH(p->arena, &q->all, twin);
  return twin;
}

static void connect(plan_pipeline *p, plan_queues *q) {
  __auto_type steps = p->steps;
  p->steps.count = p->steps.capacity = 0, p->steps.items = NULL;
  VEC_EACH (step, &steps) {
    bool is_on_gpu = step->kind == PLAN_KERNEL && has_gpu(p);
    VEC_EACH (tap, &step->taps)
      if (!tap->is_written && tap->queue->is_on_gpu != is_on_gpu)
        tap->queue = twin_of(p, q, tap->queue);
    VEC_EACH (tap, &step->taps) {
      plan_queue *queue = tap->queue;
      queue->slack = MAX_OF(queue->slack, tap->slack);
      if (tap->is_written) {
        queue->started = queue->initial_words + tap->start, queue->each = tap->each;
        queue->writer = p->steps.count, queue->is_on_gpu = is_on_gpu;
        VEC_PUSH(p->arena, &q->all, queue);
        continue;
      }
      VEC_PUSH(p->arena, &queue->readers, p->steps.count);
      queue->kept = MAX_OF(queue->kept, queue->started - tap->start);
    }
    VEC_PUSH(p->arena, &p->steps, *step);
  }
  VEC_EACH (queue, &q->all)
    if ((*queue)->twin) (*queue)->kept = MAX_OF((*queue)->kept, (*queue)->twin->kept);
}

// A queue within one thread's kernels needs a second slot only to carry words over.
static void count_slots(plan_pipeline *p, plan_queues *q) {
  q->levels = ARENA_ARRAY(p->arena, uint32_t, p->steps.count);
  for (uint32_t i = 0; i < p->steps.count; i++)
    VEC_EACH (tap, &p->steps.items[i].taps) {
      plan_queue *queue = tap->queue;
      if (tap->is_written) continue;
      uint32_t level =
          q->levels[queue->writer] + (p->steps.items[queue->writer].kind != p->steps.items[i].kind);
      q->levels[i] = MAX_OF(q->levels[i], level);
    }
  VEC_EACH (item, &q->all) {
    plan_queue *queue = *item;
    queue->slots = queue->kept || p->steps.items[queue->writer].kind != PLAN_KERNEL ? 2 : 1;
    VEC_EACH (reader, &queue->readers)
      queue->slots = MAX_OF(queue->slots,
                            MIN_OF(1 + q->levels[*reader] - q->levels[queue->writer], MOST_SLOTS));
  }
}

static int place_of(const plan_queue *queue) {
  return queue->is_on_gpu ? ON_GPU : queue->is_pinned ? PINNED : PLAIN;
}

static int64_t batch_of(const plan_pipeline *p, const plan_queues *q) {
  int64_t widest = 1, words[2] = {1, 1}, batch, room = GPU_MOST_WORDS;
  VEC_EACH (queue, &q->all) {
    words[(*queue)->is_on_gpu] += (*queue)->each * (*queue)->slots;
    if (!has_gpu(p) || (*queue)->is_pinned) widest = MAX_OF(widest, (*queue)->each);
  }
  if (has_gpu(p)) {
    room = MIN_OF(room, (int64_t)p->executor->limit / 8);
    batch = MIN_OF(GPU_ROUND_WORDS / widest, MIN_OF(room / words[1], HOST_MOST_WORDS / words[0]));
  } else {
    batch = CPU_ROUND_WORDS / widest;
    VEC_EACH (step, &p->steps)
      if (step->kernel)
        batch = MAX_OF(batch, CPU_LEAST_ITEMS / (step->items * step->kernel->parts));
    batch = MIN_OF(batch, CPU_MOST_WORDS / words[0]);
  }
  VEC_EACH (step, &p->steps) // a launch counts its threads in an int
    if (step->kernel) batch = MIN_OF(batch, INT32_MAX / 2 / (step->items * step->kernel->parts));
  return MAX_OF(MIN_OF(batch, p->most_iterations), 1);
}

// Without a GPU, kernels use the host's memory as it is.
static bool is_pinned(const plan_pipeline *p, int place) {
  return p->executor && (place == PINNED || !has_gpu(p));
}

static bool allocate(plan_pipeline *p, int place, size_t bytes, int32_t **words, diag *error) {
  plan_executor *x = p->executor;
  if (place != ON_GPU) {
    *words = is_pinned(p, place) ? plan_pin(x, bytes) : malloc(bytes);
    return *words || diag_fail(error, "out of memory: the channels need %zu MiB", bytes >> 20);
  }
  const plan_area *area = plan_allocate(x, bytes, error);
  if (!area) return false;
  plan_clear(&x->work, area->at, bytes);
  *words = (int32_t *)area->at;
  return true;
}

bool plan_queues_make(plan_pipeline *p, plan_queues *q, diag *error) {
  connect(p, q);
  count_slots(p, q);
  q->batch = batch_of(p, q);
  size_t words[PLACES] = {0};
  VEC_EACH (item, &q->all) {
    plan_queue *queue = *item;
    int64_t most = MAX_OF(queue->started, queue->kept + q->batch * queue->each) + queue->slack;
    queue->capacity = (int64_t)align_up((uint64_t)most + 1, ALIGNMENT_WORDS);
    words[place_of(queue)] += (size_t)queue->capacity * queue->slots;
  }
  for (int place = 0; place < PLACES; place++)
    if (words[place] && !allocate(p, place, 4 * words[place], &q->blocks[place], error))
      return false;
  VEC_EACH (item, &q->all) {
    plan_queue *queue = *item;
    size_t bytes = 4 * (size_t)queue->initial_words;
    words[place_of(queue)] -= (size_t)queue->capacity * queue->slots;
    queue->words = q->blocks[place_of(queue)] + words[place_of(queue)];
    if (bytes && !queue->is_on_gpu) memcpy(queue->words, queue->initial, bytes);
    if (queue->is_on_gpu)
      plan_copy(&p->executor->work, (plan_address)queue->words, (plan_address)queue->initial,
                bytes);
  }
  return !p->executor || plan_finish(&p->executor->work, error);
}

void plan_queues_free(plan_pipeline *p, plan_queues *q) {
  if (p->executor) plan_end_job(p->executor);
  for (int place = PLAIN; place <= PINNED; place++)
    if (is_pinned(p, place))
      plan_unpin(p->executor, q->blocks[place]);
    else
      free(q->blocks[place]);
}

int32_t *plan_slot(const plan_queue *queue, int64_t round) {
  return queue->words + round % queue->slots * queue->capacity;
}

int64_t plan_filled(const plan_queue *queue, int64_t round, int64_t iterations) {
  return round ? queue->kept + iterations * queue->each : queue->started;
}

int32_t *plan_tapped(const plan_tap *tap, int64_t round) {
  const plan_queue *queue = tap->queue;
  if (!round) return queue->words + (tap->is_written ? queue->initial_words : 0);
  return plan_slot(queue, round) + queue->kept -
         (tap->is_written ? 0 : queue->started - tap->start);
}
