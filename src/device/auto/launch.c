// Placing a launch: it goes where it is expected to end first, counting the moves that it needs.
#include <math.h>
#include <string.h>

#include "base/bits.h"
#include "device/auto/modules.h"
#include "device/auto/plan.h"
#include "device/auto/utilisation.h"

enum { MOST_WORDS = 4096, MOST_NEEDS = 64, MOST_SWITCHES = 20 };
#define BRIEF_SECONDS 20e-6 // running beside another kernel would cost about as much as it saves
#define PATIENCE 3.0        // times the cost of a switch must have been lost before the first

typedef struct need {
  auto_buffer *buffer;
  bool writes;
  auto_copy *copy;
} need;

typedef struct draft {
  auto_device *a;
  auto_job *job;
  device_kernel *kernel;
  const ir_footprint *footprint;
  const char *open_reason;
  bool uses_host_memory, uses_variables;
  unsigned count;
  need needs[MOST_NEEDS];
} draft;

static uint64_t word_at(const auto_job *job, uint32_t index) {
  uint64_t word = 0;
  memcpy(&word, job->params + sizeof word * index, sizeof word);
  return word;
}

static const ir_footprint *find_footprint(const draft *d) {
  uint8_t kinds[MOST_WORDS];
  uint32_t count = auto_kernel_symbol(d->kernel)->kernel.param_bytes / sizeof(uint64_t);
  for (uint32_t i = 0; i < count; i++) {
    int64_t word = (int64_t)word_at(d->job, i);
    kinds[i] = word >= INT32_MIN && word <= UINT32_MAX  ? IR_WORD_SMALL
               : auto_buffer_find(d->a, (uint64_t)word) ? IR_WORD_POINTER
                                                        : IR_WORD_LARGE;
  }
  return ir_find_footprint(d->kernel->footprints, kinds, count);
}

static auto_buffer *buffer_of(const draft *d, const ir_use *use) {
  return use->is_symbol ? d->kernel->module->variables[use->index]
                        : auto_buffer_find(d->a, word_at(d->job, use->index));
}

static need *need_of(draft *d, const auto_buffer *buffer) {
  for (need *n = d->needs; n < d->needs + d->count; n++)
    if (n->buffer == buffer) return n;
  return NULL;
}

// Returns why the launch is open, or NULL.
static const char *find_needs(draft *d) {
  if (!d->kernel->footprints) return "has an instruction that Margay does not know";
  d->footprint = find_footprint(d);
  if (d->footprint->open_reason) return d->footprint->open_reason;
  const auto_buffer *related = NULL;
  VEC_EACH (use, &d->footprint->uses) {
    if (!use->reads && !use->writes && !use->is_related) continue;
    auto_buffer *buffer = buffer_of(d, use);
    if (!buffer || buffer->kind == AUTO_OPAQUE) return "uses memory that cannot be moved";
    if (use->is_related && related && related != buffer) return "computes with a pointer";
    if (use->is_related) related = buffer;
    if (!use->reads && !use->writes) continue;
    d->uses_variables |= buffer->module != NULL;
    d->uses_host_memory |= buffer->kind != AUTO_PRIVATE;
    if (buffer->kind != AUTO_PRIVATE) continue;
    if (!need_of(d, buffer)) d->needs[d->count++] = (need){.buffer = buffer};
    need_of(d, buffer)->writes |= use->writes;
  }
  return NULL;
}

typedef struct forecast {
  double ready;   // when its data would be there, if moves took no time
  double start;   // and there would be room
  double one_off; // moves, allocations and compiling
} forecast;

static bool has_copy(const auto_buffer *buffer, auto_place place) {
  for (unsigned i = 0; i < AUTO_MOST_COPIES; i++)
    if (buffer->copies[i].address && buffer->copies[i].place == place) return true;
  return false;
}

// What is written where it was not is likely to be wanted back.
static forecast foresee(const draft *d, auto_place place) {
  forecast f = {.ready = auto_earliest_start(d->job)};
  if (place == AUTO_AWAY) f.one_off = auto_compile_seconds(d->a, d->kernel);
  for (const need *n = d->needs; n < d->needs + d->count; n++) {
    const auto_copy *copy = auto_nearest_copy(n->buffer, place);
    uint64_t bytes = n->buffer->bytes;
    f.ready = MAX_OF(f.ready, auto_job_finish(d->a, copy->writer));
    if (copy->place == place) continue;
    f.one_off += (1 + n->writes) * auto_move_seconds(d->a, bytes, copy->place, place);
    if (!has_copy(n->buffer, place)) f.one_off += auto_allocation_seconds(d->a, bytes, place);
  }
  // A narrow kernel finds room on a GPU beside any other.
  bool finds_room = d->job->estimate->share[place] < AUTO_WIDE && d->a->places[place]->gpu_name;
  f.start = finds_room ? f.ready : MAX_OF(f.ready, d->a->busy_until[place]);
  return f;
}

static auto_place soonest(const draft *d) {
  auto_estimate *e = d->job->estimate;
  double end[AUTO_PLACES], one_off[AUTO_PLACES];
  for (auto_place p = 0; p < AUTO_PLACES; p++) {
    forecast f = foresee(d, p);
    end[p] = f.start + e->seconds[p];
    one_off[p] = f.one_off;
  }
  // Giving it to the other place would take about as long as running it.
  if (auto_has_gpu(d->a) && e->seconds[AUTO_HOME] < BRIEF_SECONDS && one_off[AUTO_HOME] == 0)
    return AUTO_HOME;
  auto_place best = end[AUTO_AWAY] + one_off[AUTO_AWAY] < end[AUTO_HOME] + one_off[AUTO_HOME];
  auto_place other = best == AUTO_HOME ? AUTO_AWAY : AUTO_HOME;
  e->regret[best] = 0;
  if (end[other] >= end[best]) return best;
  e->regret[other] += MIN_OF(end[best] - end[other], e->seconds[best]);
  if (e->regret[other] < ldexp(PATIENCE * one_off[other], (int)e->switches)) return best;
  e->regret[other] = 0;
  e->switches = MIN_OF(e->switches + 1, MOST_SWITCHES);
  return other;
}

static bool has_room_away(const draft *d) {
  for (const need *n = d->needs; n < d->needs + d->count; n++)
    if (!auto_current_copy(n->buffer, AUTO_AWAY) &&
        !auto_spare_copy(d->a, n->buffer, AUTO_AWAY, false))
      return false;
  return true;
}

static auto_place choose_place(const draft *d) {
  auto_place place = d->a->preferred;
  if (d->open_reason || d->kernel->stays_home) return AUTO_HOME;
  if (place == AUTO_ANYWHERE)
    place = d->job->is_fence || !auto_may_displace(d->job) ? AUTO_HOME : soonest(d);
  if (place == AUTO_HOME) return place;
  return auto_away_kernel(d->kernel) && has_room_away(d) ? place : AUTO_HOME;
}

// Returns when the readers of what it writes are expected to end.
static double take_copies(draft *d, double ready) {
  auto_job *job = d->job;
  double unread = 0;
  for (need *n = d->needs; n < d->needs + d->count; n++) {
    auto_copy *copy = n->copy = auto_bring(d->a, n->buffer, job->place);
    if (n->writes && auto_may_displace(job)) n->copy = auto_rename(job, n->buffer, copy, ready);
    // A kernel may leave some bytes as they are.
    if (n->copy != copy) auto_move(d->a, n->buffer, n->copy);
    if (n->writes) unread = MAX_OF(unread, auto_readers_finish(d->a, n->copy, job->place, 2));
    if (n->writes || job->is_untracked)
      auto_write(job, n->buffer, n->copy);
    else
      auto_read(job, n->copy);
    n->buffer->last_user = job->place;
  }
  return unread;
}

static void redirect_pointers(draft *d) {
  VEC_EACH (use, &d->footprint->uses) {
    const need *n = use->is_symbol ? NULL : need_of(d, buffer_of(d, use));
    if (!n) continue;
    uint64_t word = word_at(d->job, use->index) - n->buffer->address + n->copy->address;
    memcpy(d->job->params + sizeof word * use->index, &word, sizeof word);
  }
}

static void log_choice(const draft *d) {
  const auto_estimate *e = d->job->estimate;
  const char *name = auto_kernel_symbol(d->kernel)->name;
  const char *place = d->a->places[d->job->place]->name;
  bool is_first = !e->launches[AUTO_HOME] && !e->launches[AUTO_AWAY];
  if (d->open_reason && d->open_reason != d->kernel->logged_reason)
    auto_log(d->a, "%.700s: stays at home on %s, in order, since it %s", name, place,
             d->open_reason);
  else if (!d->open_reason && (is_first || !e->launches[d->job->place]))
    auto_log(d->a, "%.700s: runs %s on %s; expected to take %.3g ms at home and %.3g ms away", name,
             d->job->place == AUTO_HOME ? "at home" : "away", place, 1e3 * e->seconds[AUTO_HOME],
             1e3 * e->seconds[AUTO_AWAY]);
  d->kernel->logged_reason = d->open_reason;
}

static void book_time(draft *d, forecast f, double unread) {
  auto_job *job = d->job;
  auto_estimate *e = job->estimate;
  double seconds = e->seconds[job->place], *busy_until = &d->a->busy_until[job->place];
  double ready = MAX_OF(f.ready, unread);
  if (job->place == AUTO_HOME && f.start > ready)
    e->seconds_in_line += MIN_OF(f.start - ready, seconds);
  job->finish = MAX_OF(f.start + f.one_off, unread) + seconds;
  double room_at = MAX_OF(*busy_until, auto_now());
  bool is_held_up = job->finish - seconds > room_at + BRIEF_SECONDS;
  job->takes_turn =
      (job->share >= AUTO_WIDE || seconds < BRIEF_SECONDS) && !is_held_up && !job->is_untracked;
  *busy_until = room_at + (job->takes_turn ? 1 : job->share) * seconds;
}

void auto_plan_launch(auto_job *job) {
  draft d;
  memset(&d, 0, offsetof(draft, needs));
  d.a = job->device;
  d.job = job;
  d.kernel = job->launch.kernel;
  auto_estimate *e = job->estimate = auto_estimate_for(d.a, &job->launch);
  d.open_reason = find_needs(&d);
  if (d.open_reason) d.count = 0;
  bool may_wait = d.open_reason || d.footprint->may_wait;
  job->is_fence |= may_wait || d.uses_host_memory || d.footprint->prints;
  job->place = choose_place(&d);
  job->is_untracked = may_wait && job->place == AUTO_HOME;
  job->share = e->share[job->place];
  job->launch.kernel = d.kernel->placed[job->place];
  if (d.a->options.log) log_choice(&d);

  forecast f = foresee(&d, job->place);
  book_time(&d, f, take_copies(&d, f.start));
  if (d.open_reason)
    auto_settle_all(job);
  else
    redirect_pointers(&d);
  bool is_probed = job->place == AUTO_HOME && !job->is_fence && !d.uses_variables &&
                   !d.a->untracked.count && auto_utilisation_measure(job, d.kernel);
  job->teaches = !is_probed && auto_wants_sample(e, job->place);
  job->is_timed |= job->teaches;
  e->launches[job->place]++;
}
