// The end of a launch: the exact counts go to their lines, and what the samples show is scaled to
// them.
#include <math.h>
#include <string.h>

#include "profile/launch.h"
#include "profile/processor.h"

enum { MOST_REPLAYED_BLOCKS = 32 };

// A warp that no sample saw sets the time if it is this much heavier than any that one did.
#define OUTLIER 1.25

typedef struct ending {
  profile_launch *launch;
  const profile_kernel *kernel;
  const model_gpu *gpu;
  const profile_counter *counters;
  arena arena;
  profile_totals totals;
  profile_firsts *firsts;
  profile_simulation simulation;
  double outcomes[MODEL_OUTCOMES], sampled; // of all the sites together
  double *node_costs;       // the cycles of issue and of the L1 that each took in all
  double seconds_per_cycle; // of a simulated warp
} ending;

static double ratio(double part, double whole) {
  return whole > 0 ? part / whole : 0;
}

static double sum_of(const double *numbers, size_t count) {
  double sum = 0;
  for (size_t i = 0; i < count; i++) sum += numbers[i];
  return sum;
}

// A wave of blocks that all read the same data waits for it together, and later waves find it in
// the L2.
static const double *find_far_chances(ending *e) {
  uint32_t count = e->kernel->site_count;
  double *chances = ARENA_ARRAY(&e->arena, double, count), fetches = 0, waves = 0;
  for (uint32_t i = 0; i < count; i++) fetches += e->firsts[i].fetches, waves += e->firsts[i].waves;
  for (uint32_t i = 0; i < count; i++)
    chances[i] =
        e->firsts[i].waves > 0 ? e->firsts[i].fetches / e->firsts[i].waves : ratio(fetches, waves);
  return chances;
}

// The cycles of the slowest processor.
static double simulate(ending *e, const profile_tally *tally) {
  const profile_launch *l = e->launch;
  double cycles = 0, traced = 0, slowest = 0, heaviest = 0;
  for (const profile_sample *s = l->samples; s < l->samples + l->sample_count; s++) {
    double own = profile_simulate(&e->simulation, s->blocks, l->sample_rounds), part = 0, whole = 0;
    for (const profile_block_trace *b = s->blocks; b < s->blocks + l->sample_rounds; b++) {
      for (uint32_t w = 0; b->warps && w < l->shape.warps; w++) {
        part += (double)b->warps[w].traced_weight;
        whole += (double)b->warps[w].weight;
        heaviest = fmax(heaviest, (double)b->warps[w].weight);
      }
    }
    cycles += own;
    traced += part;
    slowest = fmax(slowest, own * fmax(ratio(whole, part), 1));
  }
  double even = ratio(cycles, traced) * (double)tally->weight / l->shape.busy;
  double outlier =
      (double)tally->heaviest_warp > OUTLIER * heaviest ? (double)tally->heaviest_warp : 0;
  // With several waves, a processor that has drawn slow blocks is given fewer.
  if (l->waves > 1) return fmax(even, fmax(outlier, heaviest));
  return fmax(slowest, l->sample_count < l->shape.busy ? fmax(even, outlier) : 0);
}

static void add_node_demand(ending *e, const profile_node *node, const profile_counter *c,
                            double *code_size) {
  profile_totals *t = &e->totals;
  for (unsigned p = 0; p < MODEL_PIPES; p++)
    t->demand.cycles[p] += (double)c->visits * node->cycles[p];
  t->flops += (double)c->lanes * node->flops;
  t->double_flops += (double)c->lanes * node->double_flops;
  t->matrix_flops += (double)c->lanes * node->matrix_flops;
  *code_size += c->visits ? node->cycles[MODEL_PIPE_ISSUE] : 0;
  VEC_EACH (part, &node->parts)
    e->node_costs[node - e->kernel->nodes.items] += (double)c->visits * part->cycles;
}

static double l1_cycles_of(const profile_counter *c) {
  return (double)c->quarters / 4 + (double)c->near_cycles;
}

// The share of a site's sectors that had an outcome. One that no sample reached is like the rest.
static double share_of(const ending *e, uint32_t site, model_outcome outcome) {
  const double *own = e->simulation.sites[site].outcomes;
  double sampled = sum_of(own, MODEL_OUTCOMES);
  if (sampled > 0) return own[outcome] / sampled;
  if (e->kernel->sites[site].skips_l1) return outcome == MODEL_BYPASS;
  return e->sampled > 0 ? e->outcomes[outcome] / e->sampled : outcome == MODEL_COLD;
}

static double hottest_slot(const uint64_t *rounds) {
  uint64_t most = 0, sum = 0;
  for (unsigned i = 0; rounds && i < PROFILE_ATOMIC_SLOTS; i++)
    most = MAX_OF(most, rounds[i]), sum += rounds[i];
  return fmax((double)most - (double)(sum - most) / (PROFILE_ATOMIC_SLOTS - 1), 0);
}

static void find_demand(ending *e, const profile_tally *tally, double cycles) {
  const model_gpu *gpu = e->gpu;
  const model_occupancy *shape = &e->launch->shape;
  profile_totals *t = &e->totals;
  model_demand *d = &t->demand;
  double hertz = gpu->core_mhz * 1e6, code_size = 0, stored = 0, stored_lines = 0, far_rounds = 0;
  for (uint32_t i = 0; i < e->kernel->site_count; i++) {
    const profile_site *site = &e->kernel->sites[i];
    const profile_counter *c = &e->counters[i];
    if (site->is_node) {
      add_node_demand(e, &e->kernel->nodes.items[site->node], c, &code_size);
      continue;
    }
    d->cycles[MODEL_PIPE_L1] += l1_cycles_of(c);
    e->node_costs[site->node] += MODEL_SCHEDULERS * l1_cycles_of(c);
    far_rounds += (double)c->far_rounds;
    stored += site->deed == PROFILE_LOAD ? 0 : (double)c->sectors;
    stored_lines += site->deed == PROFILE_LOAD ? 0 : (double)c->lines;
    for (unsigned o = 0; c->sectors && site->deed == PROFILE_LOAD && o < MODEL_OUTCOMES; o++)
      t->l1_outcomes[o] += (double)c->sectors * share_of(e, i, o);
  }
  double loaded = sum_of(t->l1_outcomes, MODEL_OUTCOMES);
  profile_add(t->l1_distances, e->simulation.distances, sizeof t->l1_distances,
              ratio(loaded, e->sampled));
  t->l2_reads = fmax(loaded - t->l1_outcomes[MODEL_HIT] - t->l1_outcomes[MODEL_PENDING], 0);
  t->l2_misses = fmin(t->l2_misses, t->l2_reads);
  t->l2_first_misses = fmin(t->l2_first_misses, t->l2_misses);
  t->hottest_atomic = hottest_slot(tally->atomic_rounds);

  for (unsigned p = 0; p < MODEL_PIPES; p++)
    d->seconds[p] =
        d->cycles[p] / (p == MODEL_PIPE_L1 ? 1 : MODEL_SCHEDULERS) / shape->busy / hertz;
  d->l2_sectors = t->l2_reads + stored;
  d->memory_sectors = t->memory_reads + t->memory_writes;
  double read_lines = t->l2_reads * ratio(e->simulation.missed_lines, e->simulation.missed_sectors);
  double reading =
      fmax(t->l2_reads * MODEL_SECTOR_BYTES / gpu->l2_read_bytes, read_lines / gpu->l2_read_lines);
  double writing =
      fmax(stored * MODEL_SECTOR_BYTES / gpu->l2_write_bytes, stored_lines / gpu->l2_write_lines);
  d->seconds[MODEL_BY_L2] = hypot(reading, writing) / hertz;
  d->seconds[MODEL_BY_MEMORY] = d->memory_sectors * MODEL_SECTOR_BYTES / (gpu->memory_gb_s * 1e9);
  if (t->memory_reads > 0) d->seconds[MODEL_BY_MEMORY] += gpu->memory_latency / hertz;
  d->seconds[MODEL_BY_ATOMICS] =
      fmax(far_rounds / gpu->atomic_sectors, t->hottest_atomic * gpu->atomic_cycles) / hertz;
  d->seconds[MODEL_BY_BLOCKS] = (double)shape->blocks * gpu->block_cycles / hertz;
  d->seconds[MODEL_BY_LATENCY] = (cycles + code_size * gpu->fetch_cycles) / hertz;
  d->seconds[MODEL_BY_LAUNCH] =
      gpu->launch_us * 1e-6 + (d->l2_sectors > 0 ? gpu->first_access_cycles / hertz : 0);
  d->memory_waits = cycles / hertz * ratio(e->simulation.memory_cycles, e->simulation.warp_cycles);
  t->counts.seconds = model_seconds(d, MODEL_FULL_CLOCKS);
}

static void compare_schemes(ending *e) {
  const profile_launch *l = e->launch;
  double own = 0, issued[PROFILE_SCHEMES] = {0};
  uint32_t stride =
      (uint32_t)divide_up((uint64_t)l->sample_count * l->sample_rounds, MOST_REPLAYED_BLOCKS);
  for (const profile_sample *s = l->samples; s < l->samples + l->sample_count; s++) {
    for (uint32_t i = 0; i < l->sample_rounds; i += stride)
      if (s->blocks[i].warps)
        own += profile_reconverge(e->kernel, &s->blocks[i], l->shape.warps, issued);
  }
  if (own <= 0) return;
  e->totals.compared = e->totals.counts.instructions;
  profile_add(e->totals.issued, issued, sizeof issued, e->totals.compared / own);
}

static void count_row(ending *e, uint32_t row, const profile_counts *counts) {
  profile_add(&e->kernel->record->rows[row], counts, sizeof *counts, 1);
  profile_add(&e->totals.counts, counts, offsetof(profile_counts, seconds), 1);
}

// A node's time is split among its instructions by what they cost.
static double seconds_of(const ending *e, uint32_t node, double cost) {
  return e->seconds_per_cycle * e->simulation.node_cycles[node] * ratio(cost, e->node_costs[node]);
}

static void count_node(ending *e, uint32_t id, const profile_counter *c) {
  const profile_node *node = &e->kernel->nodes.items[id];
  profile_counts *total = &e->totals.counts;
  double visits = (double)c->visits;
  VEC_EACH (part, &node->parts) {
    profile_counts *both[] = {&e->kernel->record->rows[part->row], total};
    both[0]->seconds += seconds_of(e, id, visits * part->cycles);
    for (unsigned i = 0; i < COUNT_OF(both); i++) {
      both[i]->instructions += visits * part->count;
      both[i]->thread_instructions += (double)c->lanes * part->count;
      both[i]->mix[part->kind] += visits * part->count;
    }
  }
  if (node->branches || node->ends_in_barrier)
    count_row(e, node->ending_row,
              &(profile_counts){.branches = visits * node->branches,
                                .divergent_branches = (double)c->divergences,
                                .barriers = visits * node->ends_in_barrier});
}

static void count_access(ending *e, uint32_t index, const profile_counter *c) {
  const profile_site *site = &e->kernel->sites[index];
  const profile_firsts *firsts = &e->firsts[index];
  profile_counts n = {.sectors_touched = firsts->touched,
                      .sectors_shared_by_warps = firsts->shared_by_warps,
                      .sectors_shared_by_blocks = firsts->shared_by_blocks,
                      .shared_reads = (double)c->reads,
                      .shared_reads_from_other_threads = (double)c->reads_from_others,
                      .atomic_updates = (double)c->updates,
                      .atomic_rounds = (double)c->rounds};
  n.seconds = e->seconds_per_cycle * e->simulation.sites[index].cycles +
              seconds_of(e, site->node, MODEL_SCHEDULERS * l1_cycles_of(c));
  if (site->deed == PROFILE_LOAD) {
    n.global_load_requests = (double)c->requests;
    n.global_load_sectors = (double)c->sectors;
    n.global_load_least_sectors = (double)c->least_sectors;
    n.l1_load_hits =
        (double)c->sectors * (share_of(e, index, MODEL_HIT) +
                              e->gpu->l1_pending_hits * share_of(e, index, MODEL_PENDING));
  } else if (site->deed == PROFILE_STORE) {
    n.global_store_requests = (double)c->requests;
    n.global_store_sectors = (double)c->sectors;
    n.global_store_least_sectors = (double)c->least_sectors;
  } else {
    n.atomic_requests = (double)(c->requests + c->near_requests);
  }
  if (site->reach == IR_REACH_CONSTANT) {
    n.constant_requests = (double)c->near_requests;
    n.constant_passes = (double)c->passes;
  } else {
    n.shared_requests = (double)c->near_requests;
    n.shared_passes = (double)c->passes;
    n.shared_least_passes = (double)c->least_passes;
  }
  count_row(e, site->row, &n);
}

static void run_models(ending *e, const profile_tally *tally) {
  const profile_launch *l = e->launch;
  const profile_kernel *kernel = e->kernel;
  profile_totals *t = &e->totals;
  e->firsts = ARENA_ARRAY(&e->arena, profile_firsts, kernel->site_count);
  e->node_costs = ARENA_ARRAY(&e->arena, double, kernel->nodes.count);
  profile_footprint_judge(&tally->footprint, e->gpu, l->waves, e->firsts, t);
  e->simulation =
      (profile_simulation){kernel,
                           e->gpu,
                           l->shape,
                           find_far_chances(e),
                           ARENA_ARRAY(&e->arena, profile_site_times, kernel->site_count),
                           .node_cycles = ARENA_ARRAY(&e->arena, double, kernel->nodes.count)};
  double cycles = simulate(e, tally);
  for (uint32_t i = 0; i < kernel->site_count; i++)
    profile_add(e->outcomes, e->simulation.sites[i].outcomes, sizeof e->outcomes, 1);
  e->sampled = sum_of(e->outcomes, MODEL_OUTCOMES);
  find_demand(e, tally, cycles);

  double seconds = t->counts.seconds, room = e->gpu->processor_threads / IR_WARP_SIZE;
  e->seconds_per_cycle = ratio(seconds, e->simulation.warp_cycles);
  t->blocks = (double)l->shape.blocks;
  t->warps = t->blocks * l->shape.warps;
  t->longest_block = (double)tally->longest_block;
  t->longest_warp = (double)tally->longest_warp;
  t->room_for_warps = seconds * fmin(l->shape.resident * l->shape.warps / room, 1);

  t->l1_bytes = seconds * l->shape.l1_lines * MODEL_LINE_BYTES;
}

// Warps that end early leave their room empty.
static void note_filling(ending *e) {
  profile_totals *t = &e->totals;
  const model_gpu *gpu = e->gpu;
  double warps = ratio(t->counts.instructions, t->longest_warp),
         room = gpu->processors * gpu->processor_threads / IR_WARP_SIZE;
  double blocks = fmin(ratio(t->counts.instructions, t->longest_block), e->launch->shape.busy);
  t->resident_warps = fmin(t->room_for_warps, t->counts.seconds * warps / room);
  t->demand.processor_seconds = blocks * (t->counts.seconds - t->demand.seconds[MODEL_BY_LAUNCH]);
}

void profile_finish(profile_launch *launch) {
  profile_kernel *kernel = launch->kernel;
  const profile_tally *tally = profile_merge_tallies(launch);
  if (!kernel->record) return;
  ending e = {launch, kernel, launch->gpu, tally ? tally->counters : NULL,
              .totals = {.launches = 1, .faults = launch->has_faulted}};
  if (tally) run_models(&e, tally);

  pthread_mutex_lock(&kernel->lock);
  for (uint32_t i = 0; tally && i < kernel->site_count; i++) {
    const profile_counter *c = &e.counters[i];
    if (kernel->sites[i].is_node && c->visits) count_node(&e, kernel->sites[i].node, c);
    if (!kernel->sites[i].is_node && (c->requests || c->near_requests)) count_access(&e, i, c);
  }
  note_filling(&e);
  if (launch->is_thorough) compare_schemes(&e);
  if (!launch->number) kernel->record->first = e.totals;
  profile_add(&kernel->record->total, &e.totals, sizeof e.totals, 1);
  pthread_mutex_unlock(&kernel->lock);
  arena_free(&e.arena);
}
