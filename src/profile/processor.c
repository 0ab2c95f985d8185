#include "profile/processor.h"

#include <math.h>

#include "base/shuffle.h"

// How far, in cycles, a warp can run ahead of the L1's queue and of its stores.
enum { L1_SLACK = 32, STORE_SLACK = 512 };

typedef struct resident resident;

typedef struct warp {
  double time, born;
  double loaded; // when all its loads will have arrived
  uint32_t slowest_site;
  bool is_owing; // it has put off a wait
  bool slowest_is_far, is_sending, is_at_barrier;
  const profile_event *first, *node, *end; // its current node's events, and its trace's end
  uint32_t phase, turn;
  resident *block;
} warp;

struct resident {
  warp *warps;
  uint32_t living, waiting;
  double time; // of the latest arrival at its barrier, or end of a warp
};

typedef struct processor {
  profile_simulation *s;
  const model_gpu *gpu;
  const profile_block_trace *next_block, *last_block;
  warp *warps;
  warp **queue; // a heap, by time
  uint32_t queued;
  model_cache cache;
  // When each will be free.
  double pipes[MODEL_SCHEDULERS][MODEL_PIPE_L1], l1, read_port, write_port;
  double *misses; // a ring
  uint32_t miss_count;
  uint64_t miss_number;
  double end;
} processor;

static bool is_sooner(const warp *a, const warp *b) {
  return a->time < b->time || (a->time == b->time && a < b);
}

static void enqueue(processor *p, warp *w) {
  uint32_t at = p->queued++;
  for (; at && is_sooner(w, p->queue[(at - 1) / 2]); at = (at - 1) / 2)
    p->queue[at] = p->queue[(at - 1) / 2];
  p->queue[at] = w;
}

static warp *dequeue(processor *p) {
  warp *first = p->queue[0], *last = p->queue[--p->queued];
  uint32_t at = 0;
  for (uint32_t child = 1; child < p->queued; at = child, child = 2 * child + 1) {
    child += child + 1 < p->queued && is_sooner(p->queue[child + 1], p->queue[child]);
    if (!is_sooner(p->queue[child], last)) break;
    p->queue[at] = p->queue[child];
  }
  p->queue[at] = last;
  return first;
}

static void find_node(warp *w, const profile_event *from) {
  for (w->first = w->node = from; w->node < w->end && !w->node->is_node;) w->node++;
  w->phase = 0;
}

static void start_block(processor *p, resident *block, double time) {
  while (p->next_block < p->last_block && !p->next_block->warps) p->next_block++;
  if (p->next_block == p->last_block) return;
  const profile_warp_trace *traces = p->next_block++->warps;
  *block = (resident){block->warps, .living = p->s->shape.warps};
  for (uint32_t i = 0; i < block->living; i++) {
    warp *w = &block->warps[i];
    const profile_event *events = traces[i].events;
    *w = (warp){time, time, .end = events ? events + traces[i].count : NULL, .block = block};
    find_node(w, events);
    enqueue(p, w);
  }
}

static void open_barrier(processor *p, resident *block) {
  if (!block->waiting || block->waiting < block->living) return;
  block->time += block->waiting * p->gpu->barrier_cycles;
  block->waiting = 0;
  for (warp *w = block->warps; w < block->warps + p->s->shape.warps; w++) {
    if (!w->is_at_barrier) continue;
    p->s->node_cycles[w->first[-1].id] += block->time - w->time;
    w->is_at_barrier = false;
    w->time = block->time;
    enqueue(p, w);
  }
}

static void end_warp(processor *p, const warp *w) {
  resident *block = w->block;
  block->time = fmax(block->time, w->time);
  p->end = fmax(p->end, fmax(w->time, w->loaded));
  p->s->warp_cycles += w->time - w->born;
  if (--block->living)
    open_barrier(p, block);
  else
    start_block(p, block, block->time + p->gpu->refill_cycles);
}

static double occupy(double *free_at, double now, double cycles) {
  return *free_at = MAX_OF(*free_at, now) + cycles;
}

static void compute(processor *p, warp *w, const profile_node *node, const model_phase *phase) {
  double *pipes = p->pipes[(w - p->warps) % MODEL_SCHEDULERS], end = w->time + phase->latency;
  for (unsigned pipe = 0; pipe < MODEL_PIPE_L1; pipe++) {
    if (phase->cycles[pipe] <= 0) continue;
    double done = occupy(&pipes[pipe], w->time, phase->cycles[pipe]);
    end = MAX_OF(end, done);
  }
  double share =
      node->shared_accesses > 0 ? phase->shared_accesses / node->shared_accesses : !w->phase;
  double l1_cycles = phase->cycles[MODEL_PIPE_L1] + share * (double)w->node->line;
  if (l1_cycles > 0) end = fmax(end, occupy(&p->l1, w->time, l1_cycles));
  if (phase->fetches) w->loaded = fmax(w->loaded, end + p->gpu->l2_latency);
  p->s->node_cycles[w->node->id] += end - w->time;
  w->time = end;
}

// A number from 0 to 1, the same on every run.
static double chance(processor *p) {
  return (double)(mix_bits(++p->miss_number) >> 11) * 0x1p-53;
}

// Asks the L2 for some sectors of a line. Returns when they arrive.
static double fetch(processor *p, double now, unsigned sectors, bool is_far) {
  const model_gpu *gpu = p->gpu;
  double *slot = &p->misses[p->miss_count++ % (uint32_t)gpu->l1_misses];
  double bytes = __builtin_popcount(sectors) * MODEL_SECTOR_BYTES;
  double sent = occupy(&p->read_port, fmax(now, *slot),
                       fmax(bytes / gpu->port_read_bytes, gpu->port_line_cycles));
  double latency = is_far ? gpu->memory_latency : gpu->l2_latency;
  return *slot = sent + latency * (1 + gpu->latency_spread * (2 * chance(p) - 1));
}

static void await(warp *w, double time, uint32_t site, bool is_far) {
  if (time <= w->loaded) return;
  w->loaded = time;
  w->slowest_site = site;
  w->slowest_is_far = is_far;
}

static void load(processor *p, warp *w, const profile_event *event, double now) {
  const profile_site *site = &p->s->kernel->sites[event->id];
  model_reading r = model_cache_read(&p->cache, event->line, event->sectors, now);
  unsigned cold = r.sectors[MODEL_COLD];
  if (site->skips_l1) r = (model_reading){{[MODEL_BYPASS] = event->sectors}, r.seen, 0, r.line};
  for (unsigned outcome = 0; outcome < MODEL_OUTCOMES; outcome++)
    if (r.sectors[outcome])
      p->s->sites[event->id].outcomes[outcome] += __builtin_popcount(r.sectors[outcome]);
  double done = fmax(now + p->gpu->l1_latency, r.arrives);
  unsigned missing = event->sectors & ~(r.sectors[MODEL_HIT] | r.sectors[MODEL_PENDING]);
  // The other sector of a pair has been brought to the L2 with the first.
  unsigned partners = (r.seen >> 1 & 5) | (r.seen & 5) << 1;
  bool is_far = cold & ~partners && chance(p) < p->s->far_chances[event->id];
  if (missing) {
    double arrives = fetch(p, now, missing, is_far);
    model_cache_delay(r.line, missing, arrives);
    p->s->missed_lines++;
    p->s->missed_sectors += __builtin_popcount(missing);
    done = fmax(done, arrives);
  }
  await(w, done, event->id, is_far || done - now > p->gpu->l2_latency * 2);
}

static void store(processor *p, warp *w, const profile_event *event, double now) {
  const profile_site *site = &p->s->kernel->sites[event->id];
  const model_gpu *gpu = p->gpu;
  double bytes = __builtin_popcount(event->sectors) * MODEL_SECTOR_BYTES;
  double sent =
      occupy(&p->write_port, now,
             event->repeats * fmax(bytes / gpu->port_write_bytes, 2 * gpu->port_line_cycles));
  // A store to a sector that is still on its way holds up the whole L1.
  if (site->deed == PROFILE_STORE)
    p->l1 = fmax(p->l1, model_cache_write(&p->cache, event->line, event->sectors));
  else
    model_cache_drop(&p->cache, event->line, event->sectors);
  if (site->is_awaited) await(w, sent + gpu->l2_latency, event->id, false);
  w->time = fmax(w->time, sent - STORE_SLACK);
}

static void send(processor *p, warp *w) {
  const profile_site *sites = p->s->kernel->sites;
  double now = w->time;
  for (const profile_event *event = w->first; event < w->node; event++) {
    if (sites[event->id].phase != w->phase) continue;
    if (event->quarters) now = occupy(&p->l1, now, event->quarters / 4.0);
    // The L1's queue is the fault of all the node's accesses, and not of the one that stands in it.
    double before = fmax(w->time, now - L1_SLACK);
    p->s->node_cycles[w->node->id] += before - w->time;
    w->time = before;
    (sites[event->id].deed == PROFILE_LOAD ? load : store)(p, w, event, now);
    p->s->sites[event->id].cycles += w->time - before;
  }
}

static void wait_for_loads(processor *p, warp *w) {
  w->is_owing = false;
  double wait = w->loaded - w->time;
  if (wait <= 0) return;
  p->s->sites[w->slowest_site].cycles += wait;
  p->s->memory_cycles += w->slowest_is_far ? wait : 0;
  w->time = w->loaded;
}

// Returns whether the warp can go on.
static bool end_phase(processor *p, warp *w, const profile_node *node) {
  if (++w->phase < node->phase_count) {
    w->is_owing = true;
    if (node->turns == 1 || ++w->turn % node->turns == 0) wait_for_loads(p, w);
    return true;
  }
  find_node(w, w->node + 1);
  const profile_node *next = w->node == w->end ? NULL : &p->s->kernel->nodes.items[w->node->id];
  if (w->is_owing &&
      (!next || (next->turns == 1 && (next->has_far_accesses || next->waits_for_block))))
    wait_for_loads(p, w);
  if (!node->waits_for_block) return true;
  w->is_at_barrier = true;
  w->block->waiting++;
  w->block->time = fmax(w->block->time, w->time);
  open_barrier(p, w->block);
  return false;
}

static void step(processor *p, warp *w) {
  if (w->node == w->end) {
    end_warp(p, w);
    return;
  }
  const profile_node *node = &p->s->kernel->nodes.items[w->node->id];
  if (w->is_sending)
    send(p, w);
  else
    compute(p, w, node, &node->phases[w->phase]);
  w->is_sending = !w->is_sending && node->phases[w->phase].has_far_accesses && w->first < w->node;
  if (w->is_sending || end_phase(p, w, node)) enqueue(p, w);
}

double profile_simulate(profile_simulation *s, const profile_block_trace *blocks, uint32_t count) {
  processor p = {s, s->gpu, .next_block = blocks, .last_block = blocks + count};
  uint32_t residents = MIN_OF(s->shape.resident, count), warps = residents * s->shape.warps;
  p.cache = model_cache_new(s->shape.l1_lines, (uint32_t)s->gpu->l1_ways);
  p.warps = ARENA_ARRAY(&p.cache.arena, warp, warps);
  p.queue = ARENA_ARRAY(&p.cache.arena, warp *, warps);
  p.misses = ARENA_ARRAY(&p.cache.arena, double, s->gpu->l1_misses);
  resident *all = ARENA_ARRAY(&p.cache.arena, resident, residents);
  for (uint32_t i = 0; i < residents; i++) {
    all[i].warps = p.warps + i * s->shape.warps;
    start_block(&p, &all[i], i * s->shape.busy * s->gpu->block_cycles);
  }
  while (p.queued) step(&p, dequeue(&p));
  profile_add(s->distances, p.cache.histogram, sizeof s->distances, 1);
  model_cache_free(&p.cache);
  return fmax(p.end, p.write_port);
}
