// Counts what each probe says, and traces the sampled blocks. This is where profiling spends its
// time.
#include <stdlib.h>
#include <string.h>

#include "base/fatal.h"
#include "ir/semantics/address.h"

#include "model/hot.h"
#include "profile/launch.h"

enum {
  MOST_WARPS = IR_MAX_BLOCK_THREADS / IR_WARP_SIZE,
  WIDEST = 16,            // bytes that a lane moves at once
  LONGEST_COPY = 1 << 18, // more than fits in shared memory
  RETRY_CYCLES = 5,       // of the L1, for each round of a compare-and-swap loop
  SLICE_LINES = 4,        // whose atomics wait for each other in the L2
  FLOAT_REPEATS = 5,      // in halves of the time of an integer update
  CONSTANT_CYCLES = 2,    // for each further address
};

typedef struct warp_state {
  uint64_t instructions, weight;
  uint64_t progress;         // lines asked for
  uint64_t near_cycles;      // since the last node
  bool is_spinning;          // it has had its one counted turn
  profile_warp_trace *trace; // NULL if it is not traced, or no longer
} warp_state;

typedef struct block_state {
  profile_launch *launch;
  const profile_kernel *kernel;
  profile_warp_trace *traces;
  uint64_t index, wave;
  uint8_t part;
  uint64_t local_bytes;
  uint16_t *writers; // 1 + the thread that last stored each word of shared memory
  uint32_t words, word_capacity;
  warp_state warps[MOST_WARPS];
} block_state;

// One execution of an access.
typedef struct hearing {
  block_state *block;
  warp_state *warp;
  profile_tally *tally;
  profile_counter *counter;
  const profile_site *site;
  const ir_event *event;
} hearing;

static __thread struct {
  uint64_t launch;
  profile_tally *tally;
} latest;

// A block that has waited may go on in another thread.
static profile_tally *own_tally(profile_launch *launch) {
  __auto_type own = &latest;
  if (own->launch != launch->id) *own = (__typeof__(latest)){launch->id, profile_tally_of(launch)};
  return own->tally;
}

void profile_start_block(ir_cta *cta) {
  const ir_grid *grid = cta->grid;
  profile_launch *launch = grid->watcher;
  if (!cta->watcher && !(cta->watcher = calloc(1, sizeof(block_state)))) fatal_no_memory();
  block_state *b = cta->watcher;
  b->launch = launch;
  b->kernel = launch->kernel;
  b->index = cta->id[0] + grid->size[0] * (cta->id[1] + (uint64_t)grid->size[1] * cta->id[2]);
  b->wave = b->index / launch->shape.busy / launch->shape.resident;
  b->part = profile_processor_of(launch, b->index) / 2 % 2;
  b->traces = profile_traces_of(launch, b->index);
  b->local_bytes = (uint64_t)launch->shape.warps * IR_WARP_SIZE * grid->stack_bytes;
  for (uint32_t w = 0; w < launch->shape.warps; w++)
    b->warps[w] = (warp_state){.trace = b->traces ? &b->traces[w] : NULL};
  b->words = cta->shared_end / 4 + 1;
  if (b->words > b->word_capacity) {
    free(b->writers);
    if (!(b->writers = malloc((b->word_capacity = b->words) * sizeof *b->writers)))
      fatal_no_memory();
  }
  memset(b->writers, 0, b->words * sizeof *b->writers);
}

void profile_end_block(ir_cta *cta) {
  const block_state *b = cta->watcher;
  profile_tally *tally = own_tally(b->launch);
  uint64_t instructions = 0;
  for (uint32_t w = 0; w < b->launch->shape.warps; w++) {
    const warp_state *warp = &b->warps[w];
    instructions += warp->instructions;
    tally->weight += warp->weight;
    tally->heaviest_warp = MAX_OF(tally->heaviest_warp, warp->weight);
    tally->longest_warp = MAX_OF(tally->longest_warp, warp->instructions);
    if (b->traces) b->traces[w].weight = warp->weight;
  }
  tally->longest_block = MAX_OF(tally->longest_block, instructions);
}

void profile_drop_block(void *watcher) {
  if (watcher) free(((block_state *)watcher)->writers);
  free(watcher);
}

static void record(profile_warp_trace *trace, profile_event event) {
  if (trace->count == trace->capacity) {
    trace->capacity = MAX_OF(2 * trace->capacity, 16);
    profile_event *grown = realloc(trace->events, trace->capacity * sizeof event);
    if (!grown) fatal_no_memory();
    trace->events = grown;
  }
  trace->events[trace->count++] = event;
}

static void hear_node(const hearing *h) {
  const profile_node *node = &h->block->kernel->nodes.items[h->site->node];
  warp_state *warp = h->warp;
  uint32_t active = h->event->active, taken = node->branches ? h->event->marks[0] & active : 0;
  h->counter->visits++;
  h->counter->lanes += (unsigned)__builtin_popcount(active);
  h->counter->divergences += taken && taken != active;
  warp->instructions += node->instructions;
  warp->weight += node->weight + warp->near_cycles;
  warp->is_spinning = node->spins;
  if (warp->trace) {
    record(warp->trace, (profile_event){warp->near_cycles, h->site->node, true, {active}});
    warp->trace->traced_weight = warp->weight;
    if (warp->trace->count >= h->block->launch->most_events) warp->trace = NULL;
  }
  warp->near_cycles = 0;
}

static void note_lines(const hearing *h, const model_request *request, unsigned bytes,
                       unsigned quarters, unsigned repeats) {
  const block_state *b = h->block;
  profile_footprint *footprint = &h->tally->footprint;
  profile_touch touch = {h->event->site,
                         (uint32_t)b->index * MOST_WARPS + h->event->first_thread / IR_WARP_SIZE,
                         .part = b->part, .reads = h->site->deed != PROFILE_STORE,
                         .writes = h->site->deed != PROFILE_LOAD};
  for (uint32_t i = 0; i < request->line_count; i++) {
    if (h->warp->trace)
      record(h->warp->trace, (profile_event){request->lines[i], h->event->site, false,
                                             .sectors = request->sectors[i], (uint8_t)repeats,
                                             (uint16_t)(i ? 0 : quarters)});
    if (!profile_is_sampled(footprint, request->lines[i])) continue;
    touch.written = touch.writes ? bytes / request->line_count : 0;
    profile_date_touch(&touch, b->wave, b->launch->waves, h->warp->progress);
    profile_footprint_add(footprint, request->lines[i], request->sectors[i], &touch);
  }
  h->warp->progress += request->line_count;
}

// Returns the rounds that each sector takes in the L2.
static unsigned count_far_updates(const hearing *h, const model_request *request, uint32_t lanes) {
  unsigned rounds = h->site->is_combined ? 1 : request->most_repeats;
  h->counter->updates += (unsigned)__builtin_popcount(lanes);
  h->counter->rounds += request->most_repeats;
  h->counter->far_rounds += request->sector_count + rounds - 1;
  // The busiest sector's repeats are taken for those of one or two. A float's take longer.
  unsigned repeats =
      (rounds - 1) * (h->site->is_float ? FLOAT_REPEATS : 2) / MAX_OF(request->sector_count, 2U);
  for (uint32_t i = 0; i < request->line_count; i++)
    h->tally->atomic_rounds[model_place_of(request->lines[i] & ~(SLICE_LINES - 1ULL)) %
                            PROFILE_ATOMIC_SLOTS] +=
        (unsigned)__builtin_popcount(request->sectors[i]) * (1 + repeats);
  return rounds;
}

static void hear_global(const hearing *h, const model_access *access) {
  model_request request;
  bool updates = h->site->deed == PROFILE_UPDATE;
  const model_pattern *pattern = model_recall(&h->tally->patterns, access);
  if (pattern && pattern->run_count)
    model_coalesce_runs(pattern, access, &request);
  else
    model_coalesce(access, updates, &request);
  // The L1 looks up the lines' tags, and then reads its data through the banks of shared memory.
  unsigned passes =
      (pattern ? pattern->global_passes : model_bank_passes(access, MODEL_GLOBAL_ACCESS)).taken;
  unsigned tags = (unsigned)(4 * h->block->launch->gpu->l1_line_cycles * request.line_count);
  unsigned quarters = MAX_OF(4 * passes, tags);
  h->counter->sectors += request.sector_count;
  bool is_forced = h->site->extent == IR_EXTENT_MATRIX; // the program has no say in it
  h->counter->least_sectors += is_forced ? request.sector_count : request.least_sectors;
  h->counter->quarters += quarters;
  h->counter->lines += request.line_count;
  h->counter->requests++;
  h->warp->weight += quarters / 2;
  note_lines(h, &request, request.addresses * access->bytes, quarters,
             updates ? count_far_updates(h, &request, access->active) : 1);
}

// The lanes that read what another thread stored.
static uint32_t count_foreign(const hearing *h, const model_access *access,
                              const model_pattern *pattern) {
  const block_state *b = h->block;
  uint64_t base = access->base - (uintptr_t)h->event->cta->shared;
  uint32_t first = h->event->first_thread + 1, foreign = 0;
  uint64_t start = base + (uint64_t)access->offsets[__builtin_ctz(access->active)];
  if (access->active == UINT32_MAX && pattern && pattern->run_count && start / 4 < b->words &&
      (start + (uint64_t)pattern->runs[pattern->run_count - 1].last) / 4 < b->words) {
    uint16_t writers[IR_WARP_SIZE], count = 0;
#pragma GCC unroll 32
    for (unsigned l = 0; l < IR_WARP_SIZE; l++)
      writers[l] = b->writers[(start + (uint64_t)pattern->offsets[l]) / 4];
    for (unsigned l = 0; l < IR_WARP_SIZE; l++)
      count += (writers[l] != 0) & (writers[l] != (uint16_t)(first + l));
    return count;
  }
  IR_EACH_LANE (lane, access->active) {
    uint64_t word = (base + (uint64_t)access->offsets[lane]) / 4;
    uint32_t writer = word < b->words ? b->writers[word] : UINT32_MAX; // another block's
    foreign += writer && writer != first + lane;
  }
  return foreign;
}

// Follows values from one thread to another.
static void note_flow(const hearing *h, const model_access *access, const model_pattern *pattern) {
  const block_state *b = h->block;
  if (h->site->deed == PROFILE_LOAD) {
    h->counter->reads += (unsigned)__builtin_popcount(access->active);
    h->counter->reads_from_others += count_foreign(h, access, pattern);
    return;
  }
  uint64_t base = access->base - (uintptr_t)h->event->cta->shared;
  uint32_t first = h->event->first_thread + 1, words = MAX_OF(access->bytes / 4, 1);
  IR_EACH_LANE (lane, access->active) {
    uint64_t word = (base + (uint64_t)access->offsets[lane]) / 4;
    for (uint64_t at = word; at < word + words && at < b->words; at++)
      b->writers[at] = (uint16_t)(first + lane);
  }
}

static void count_near(const hearing *h, model_passes passes, uint32_t cycles) {
  h->counter->near_requests++;
  h->counter->passes += passes.taken;
  h->counter->least_passes += passes.least;
  h->counter->near_cycles += cycles;
  h->warp->near_cycles += cycles;
}

static void hear_shared(const hearing *h, const model_access *access) {
  const model_pattern *pattern = model_recall(&h->tally->patterns, access);
  model_passes passes =
      pattern ? pattern->shared_passes : model_bank_passes(access, MODEL_SHARED_ACCESS);
  uint32_t cycles = passes.taken;
  if (h->site->deed == PROFILE_UPDATE) {
    model_request request;
    model_coalesce(access, true, &request);
    h->counter->updates += (unsigned)__builtin_popcount(access->active);
    h->counter->rounds += request.most_repeats;
    if (!h->site->only_counts) cycles = model_bank_passes(access, MODEL_SHARED_UPDATE).taken;
    cycles *= h->site->is_retried ? RETRY_CYCLES : 1;
  }
  count_near(h, passes, cycles);
  note_flow(h, access, pattern);
}

static void hear_constant(const hearing *h, const model_access *access) {
  const model_pattern *pattern = model_recall(&h->tally->patterns, access);
  model_request request;
  if (!pattern) model_coalesce(access, false, &request);
  uint32_t addresses = pattern ? pattern->addresses : request.addresses;
  count_near(h, (model_passes){addresses, 1}, CONSTANT_CYCLES * (addresses - 1));
}

static void hear_generic(const hearing *h, model_access access) {
  ir_cta *cta = h->event->cta;
  uint32_t shared = 0, local = 0;
  IR_EACH_LANE (lane, access.active) {
    uint64_t address = access.base + (uint64_t)access.offsets[lane];
    bool is_shared = cta->peers ? ir_is_shared(cta, (const uint8_t *)address)
                                : address - (uintptr_t)cta->shared < cta->shared_end;
    shared |= (uint32_t)is_shared << lane;
    local |= (uint32_t)(address - (uintptr_t)cta->local < h->block->local_bytes) << lane;
  }
  uint32_t global = access.active & ~shared & ~local;
  if ((access.active = shared)) hear_shared(h, &access);
  if ((access.active = global)) hear_global(h, &access);
}

static void hear_access(const hearing *h, const model_access *access) {
  switch (h->site->reach) {
  case IR_REACH_GLOBAL: hear_global(h, access); break;
  case IR_REACH_SHARED: hear_shared(h, access); break;
  case IR_REACH_CONSTANT: hear_constant(h, access); break;
  default: hear_generic(h, *access); break;
  }
}

// Rows of bytes that the warp, or a copy engine, moves in pieces of `piece` for each lane.
static void hear_rows(const hearing *h, uint64_t start, uint32_t rows, uint32_t bytes,
                      uint64_t pitch, uint32_t piece) {
  int64_t offsets[IR_WARP_SIZE];
  unsigned lanes = 0;
  for (uint32_t row = 0; row < rows; row++) {
    for (uint32_t at = 0; at < bytes; at += piece) {
      offsets[lanes++] = (int64_t)(row * pitch + at);
      if (lanes < IR_WARP_SIZE && (at + piece < bytes || row + 1 < rows)) continue;
      hear_access(h, &(model_access){start, offsets, (uint32_t)low_mask(lanes), piece});
      lanes = 0;
    }
  }
}

static void hear_counted(const hearing *h, model_access access) {
  const ir_event *event = h->event;
  IR_EACH_LANE (lane, event->active) {
    uint32_t bytes = event->words[0][lane];
    if (!bytes || bytes > WIDEST) access.active &= ~(1U << lane);
    if (bytes > WIDEST)
      hear_rows(h, ir_event_address(event, lane), 1, MIN_OF(bytes, (uint32_t)LONGEST_COPY), 0,
                WIDEST);
  }
  if (access.active) hear_access(h, &access);
}

// A fragment of global memory is loaded in halves of a sector, and one of shared memory by
// ldmatrix.
static void hear_matrix(const hearing *h) {
  const profile_site *site = h->site;
  unsigned lane = (unsigned)__builtin_ctz(h->event->active);
  uint32_t width = site->bytes <= MODEL_SECTOR_BYTES ? MIN_OF(site->bytes, (uint32_t)WIDEST)
                                                     : MODEL_SECTOR_BYTES;
  for (uint32_t at = 0; at < site->bytes; at += width)
    hear_rows(h, ir_event_address(h->event, lane) + at, site->rows, width, h->event->words[0][lane],
              MAX_OF(width / 4, 1));
}

MODEL_HOT void profile_listen(ir_event *event) {
  block_state *b = event->cta->watcher;
  const profile_site *site = &b->kernel->sites[event->site];
  warp_state *warp = &b->warps[event->first_thread / IR_WARP_SIZE];
  if (site->is_ignored || (site->spins && warp->is_spinning) || !event->active) return;
  profile_tally *tally = own_tally(b->launch);
  hearing h = {b, warp, tally, &tally->counters[event->site], site, event};
  if (site->is_node) {
    hear_node(&h);
    return;
  }
  model_access access = {event->base, event->offsets, event->active, site->bytes};
  switch (site->extent) {
  case IR_EXTENT_FIXED: hear_access(&h, &access); break;
  case IR_EXTENT_COUNT: hear_counted(&h, access); break;
  case IR_EXTENT_MATRIX: hear_matrix(&h); break;
  }
}
