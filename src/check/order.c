// A release needs a fence, or .release, whose scope holds both threads. Every strong read acquires:
// CUDA's own examples leave out the fence on that side. A fence also covers what other threads
// fenced before a barrier, as it does on a GPU.
#include "check/order.h"

#include <pthread.h>
#include <stdatomic.h>
#include <string.h>

#include "ir/semantics/mbarrier.h"

enum {
  WHOLE_BLOCK = CHECK_MOST_WARPS, // as the number of a warp
  AGENTS_IN_BLOCK = 64,
  CLUSTER_BARRIER = CHECK_BARRIERS - 1,
  LEAST_RANGE = 16,
  LARGEST_RANGE = 1 << 24,
  FOR_BLOCK = 0,
  FOR_DEVICE = 1,
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static check_signals device_signals;
static atomic_bool has_device_signals;

static uint64_t agent_of(const check_work *work, uint64_t block, uint32_t warp) {
  return (work->first + block * work->stride) * AGENTS_IN_BLOCK + warp;
}

const check_span *check_owner_of(check_block *b, uint32_t stamp, uint64_t *block) {
  const check_span *span = b->last_span;
  if (!span || stamp < span->first || stamp >= span->end)
    span = b->last_span = check_span_of(stamp);
  *block = span->block >= 0 ? (uint64_t)span->block : (stamp - span->first) / span->work->stride;
  return span;
}

static bool follows_in_block(const check_block *b, uint32_t thread, uint32_t stamp,
                             uint32_t other) {
  const check_warp *w = &b->warps[thread / IR_WARP_SIZE];
  if (thread == other || stamp < b->synced) return true;
  if (thread / IR_WARP_SIZE == other / IR_WARP_SIZE &&
      (stamp < w->synced ||
       (w->has_pairs && stamp < w->pairs[thread % IR_WARP_SIZE][other % IR_WARP_SIZE])))
    return true;
  return stamp < clock_get(w->knowledge.known, agent_of(b->work, b->index, other / IR_WARP_SIZE));
}

// Remembers that the stamps from `first` to `end` are in the warp's past, if `stamp` is among them.
static bool is_covered(check_warp *w, uint32_t stamp, uint32_t first, uint64_t end) {
  if (stamp >= end) return false;
  w->cached_first = first;
  w->cached_end = (uint32_t)end;
  return true;
}

bool check_follows(check_block *b, uint32_t thread, uint32_t stamp, uint32_t other) {
  check_warp *w = check_warp_of(b, thread);
  if (stamp < b->work->task.horizon || (stamp >= w->cached_first && stamp < w->cached_end))
    return true;
  if (stamp >= b->range_first && stamp <= b->now) return follows_in_block(b, thread, stamp, other);
  uint64_t block = 0;
  const check_span *span = check_owner_of(b, stamp, &block);
  const check_work *work = span->work;
  // A launch and those that its threads make are one task, and are taken to be in order.
  if (work != b->work && check_task_follows(&b->work->task, &work->task))
    return is_covered(w, stamp, span->first, span->end);
  uint32_t first = span->block >= 0 ? span->first : work->first + (uint32_t)block * work->stride;
  uint32_t end = span->block >= 0 ? span->end : first + work->stride;
  if (work == b->work && block == b->index)
    return is_covered(w, stamp, first, MIN_OF(end, b->synced)) ||
           follows_in_block(b, thread, stamp, other);
  const vector_clock *known = w->knowledge.known;
  return is_covered(w, stamp, first,
                    MIN_OF(end, clock_get(known, agent_of(work, block, WHOLE_BLOCK)))) ||
         stamp < clock_get(known, agent_of(work, block, other / IR_WARP_SIZE));
}

// Returns a stamp above those of all the block's accesses so far.
static uint32_t advance(check_block *b) {
  if (!b->is_dirty || !b->has_stamps) return b->now;
  b->is_dirty = false;
  b->stamps_used++;
  if (++b->now < b->range_end) return b->now;
  const check_span *span = check_take_stamps(
      b->work, b->index, MIN_OF(MAX_OF(b->stamps_used, LEAST_RANGE), LARGEST_RANGE));
  b->has_stamps = span;
  if (span) b->now = b->range_first = span->first, b->range_end = span->end;
  return b->now;
}

void check_knowledge_clear(check_knowledge *k) {
  clock_clear(&k->known);
  for (unsigned i = 0; i < 2; i++) clock_clear(&k->fenced[i]);
}

static void learn(check_knowledge *into, const check_knowledge *from) {
  clock_merge(&into->known, from->known);
  for (unsigned i = 0; i < 2; i++) clock_merge(&into->fenced[i], from->fenced[i]);
}

void check_order_arrive(check_block *b, check_warp *w) {
  learn(&b->arrived, &w->knowledge);
}

void check_order_open(check_block *b) {
  b->synced = advance(b);
  if (!b->arrived.known && !b->arrived.fenced[FOR_BLOCK]) return;
  for (uint32_t i = 0; i < divide_up(b->threads, IR_WARP_SIZE); i++)
    learn(&b->warps[i].knowledge, &b->arrived);
}

// All that a warp follows, its own accesses included. The caller clears it.
static vector_clock *past_of(check_block *b, uint32_t first_thread) {
  vector_clock *past = NULL;
  clock_merge(&past, check_warp_of(b, first_thread)->knowledge.known);
  clock_advance(&past, agent_of(b->work, b->index, first_thread / IR_WARP_SIZE), advance(b));
  clock_advance(&past, agent_of(b->work, b->index, WHOLE_BLOCK), b->synced);
  return past;
}

// A quick thread arrives for a barrier's next phase while a slow one has yet to leave this phase.
// So odd and even phases have their own signals, three each for the three clocks of a warp's
// knowledge.
static uint64_t barrier_key(uint32_t barrier, uint8_t phase) {
  return 3 * (2 * (uint64_t)barrier + phase % 2);
}

static check_knowledge brought_to(const check_signals *signals, uint64_t key) {
  return (check_knowledge){
      check_signal_get(signals, key),
      {check_signal_get(signals, key + 1), check_signal_get(signals, key + 2)}};
}

static void bring(check_signals *signals, uint64_t key, check_knowledge k) {
  check_signal_release(signals, key, k.known);
  for (unsigned i = 0; i < 2; i++) check_signal_release(signals, key + 1 + i, k.fenced[i]);
}

void check_order_barrier(check_block *b, const ir_event *event, const ir_site *site) {
  check_warp *w = check_warp_of(b, event->first_thread);
  check_block *keeper = site->is_cluster_barrier && b->cta->peers ? b->cta->peers[0]->watcher : b;
  uint32_t barrier = site->is_cluster_barrier
                         ? CLUSTER_BARRIER
                         : event->words[0][__builtin_ctz(event->active)] % CLUSTER_BARRIER;
  uint8_t *phase = &keeper->phases[barrier];
  if (site->point == IR_AT_ARRIVAL) {
    vector_clock *past = past_of(b, event->first_thread);
    bring(&keeper->signals, barrier_key(barrier, w->phases[barrier] = *phase),
          (check_knowledge){past, {w->knowledge.fenced[0], w->knowledge.fenced[1]}});
    clock_clear(&past);
    return;
  }
  check_knowledge brought = brought_to(&keeper->signals, barrier_key(barrier, w->phases[barrier]));
  learn(&w->knowledge, &brought);
  // The first to leave shows that the phase is over. Some may have arrived for the next already.
  if (w->phases[barrier] == *phase)
    bring(&keeper->signals, barrier_key(barrier, ++*phase), brought);
}

void check_order_lanes(check_block *b, uint32_t first_thread, uint32_t lanes, uint32_t members) {
  check_warp *w = check_warp_of(b, first_thread);
  uint32_t now = advance(b);
  if (!(low_mask(b->threads - first_thread) & ~members)) {
    w->synced = now;
    return;
  }
  if (!w->pairs) w->pairs = rt_resize(NULL, IR_WARP_SIZE, sizeof *w->pairs);
  if (!w->has_pairs) memset((void *)w->pairs, 0, IR_WARP_SIZE * sizeof *w->pairs);
  w->has_pairs = true;
  int32_t joined[IR_WARP_SIZE] = {0};
  IR_EACH_LANE (member, members) {
    for (unsigned i = 0; i < IR_WARP_SIZE; i++)
      joined[i] = MAX_OF(joined[i], (int32_t)w->pairs[member][i]);
  }
  IR_EACH_LANE (member, members) joined[member] = (int32_t)now;
  IR_EACH_LANE (lane, lanes & members) memcpy(w->pairs[lane], joined, sizeof joined);
}

void check_order_fence(check_block *b, uint32_t first_thread, ir_scope scope) {
  check_knowledge *k = &check_warp_of(b, first_thread)->knowledge;
  vector_clock *past = past_of(b, first_thread);
  clock_merge(&k->fenced[FOR_BLOCK], past);
  if (scope == IR_SCOPE_DEVICE) clock_merge(&k->fenced[FOR_DEVICE], past);
  clock_clear(&past);
}

check_block *check_holder_of(check_block *b, uint64_t address) {
  const ir_cta *cta = b->cta;
  if (address - (uintptr_t)cta->shared < cta->shared_end) return b;
  const uint32_t *size = cta->grid->cluster;
  for (uint32_t rank = 0; cta->peers && rank < size[0] * size[1] * size[2]; rank++)
    if (address - (uintptr_t)cta->peers[rank]->shared < cta->shared_end)
      return cta->peers[rank]->watcher;
  return NULL;
}

// Visits each lane whose address is not that of the lane before, with the word that it is in.
#define EACH_FLAG(key, event)                                                                      \
  for (uint64_t rest = (event)->active, key = 0, last = 0; rest; rest &= rest - 1, last = key)     \
    if ((key = ir_event_address(event, (unsigned)__builtin_ctzll(rest)) &                          \
               -(uint64_t)sizeof(uint32_t)) != last)

// The barriers in memory have phases too: an mbarrier, and the grid's, whose top bit flips when all
// have arrived. Returns the key of the phase in progress, or 0 for any other flag. Its neighbour,
// `key ^ 1`, is that of the phase that ended last.
static uint64_t phase_key(const check_block *b, const ir_site *site, uint64_t word,
                          bool is_shared) {
  const ir_grid *grid = b->cta->grid;
  uint64_t workspace = (uint64_t)grid->envreg[1] << 32 | grid->envreg[2];
  if (site->is_mbarrier && is_shared) return word + ir_mbarrier_parity((const void *)word);
  return workspace && word == workspace + sizeof(uint32_t)
             ? word + (*(const _Atomic uint32_t *)word >> 31)
             : 0;
}

static void release(check_signals *signals, uint64_t word, uint64_t phase, vector_clock *clock) {
  check_signal_release(signals, phase ? phase : word, clock);
  if (phase) check_signal_release(signals, phase, check_signal_get(signals, phase ^ 1));
}

void check_order_release(check_block *b, const ir_event *event, const ir_site *site) {
  if (site->releases || site->point == IR_AT_RELEASE)
    check_order_fence(b, event->first_thread, site->scope);
  const check_knowledge *k = &check_warp_of(b, event->first_thread)->knowledge;
  if (!k->fenced[FOR_BLOCK]) return;
  EACH_FLAG(key, event) {
    check_block *holder = check_holder_of(b, key);
    uint64_t phase = phase_key(b, site, key, holder);
    if (holder || site->scope == IR_SCOPE_BLOCK || k->fenced[FOR_BLOCK] != k->fenced[FOR_DEVICE])
      release(&(holder ? holder : b)->signals, key, phase, k->fenced[FOR_BLOCK]);
    if (holder || site->scope == IR_SCOPE_BLOCK || !k->fenced[FOR_DEVICE]) continue;
    pthread_mutex_lock(&lock);
    has_device_signals = true;
    release(&device_signals, key, phase, k->fenced[FOR_DEVICE]);
    pthread_mutex_unlock(&lock);
  }
}

// What is acquired has been fenced already, so it is passed on without another fence.
void check_order_acquire(check_block *b, const ir_event *event, const ir_site *site) {
  check_knowledge *k = &check_warp_of(b, event->first_thread)->knowledge;
  if (!has_device_signals && !b->signals.all.count && !b->cta->peers) return;
  EACH_FLAG(key, event) {
    const check_block *holder = check_holder_of(b, key);
    uint64_t phase = phase_key(b, site, key, holder), seen = phase ? phase ^ 1 : key;
    vector_clock *clock = check_signal_get(&(holder ? holder : b)->signals, seen);
    learn(k, &(check_knowledge){clock, {clock, NULL}});
    if (holder || !has_device_signals) continue;
    clock = NULL;
    pthread_mutex_lock(&lock);
    clock_merge(&clock, check_signal_get(&device_signals, seen));
    pthread_mutex_unlock(&lock);
    learn(k, &(check_knowledge){clock, {clock, clock}});
    clock_clear(&clock);
  }
}

void check_order_forget(void) {
  check_signals_clear(&device_signals);
  has_device_signals = false;
}
