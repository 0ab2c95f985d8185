#include "device/host/dispatch.h"

#include "base/bits.h"
#include "device/host/monitored.h"

// What an H100 holds at once. Programs that make blocks wait for each other count on it.
enum { SM_COUNT = 132, SM_BLOCKS = 32, SM_WARPS = 64 };

// One call of host_dispatch_work.
typedef struct turn {
  host_launch *launch;
  host_visit *visit;
  host_slot *unit;     // in hand, and to be given up after a fault
  host_block *running; // the block of it that a fault is in
  bool is_resident;    // `unit` has waited before
  host_progress progress;
} turn;

static uint32_t volume(const uint32_t size[3]) {
  return size[0] * size[1] * size[2];
}

unsigned host_blocks_per_sm(uint32_t threads, uint64_t shared_end) {
  if (threads > IR_MAX_BLOCK_THREADS) return 0;
  uint64_t by_warps = SM_WARPS / divide_up(threads, IR_WARP_SIZE);
  uint64_t by_shared = HOST_MAX_SHARED_END / MAX_OF(shared_end, 1);
  return (unsigned)MIN_OF(MIN_OF(by_warps, by_shared), SM_BLOCKS);
}

static unsigned resident_limit(const host_launch *launch) {
  return host_blocks_per_sm(volume(launch->grid.block), launch->shared_end) * SM_COUNT /
         launch->unit_blocks;
}

void host_dispatch_start(host_launch *launch, bool is_cooperative) {
  const ir_grid *grid = &launch->grid;
  // nvcc reads the last words of an array with a whole vector.
  launch->shared_end =
      align_up(launch->kernel->view.program->dynamic_shared + grid->dynamic_shared, 16);
  uint64_t units = 1;
  for (unsigned i = 0; i < 3; i++) units *= launch->units[i] = grid->size[i] / grid->cluster[i];
  launch->unit_blocks = volume(grid->cluster);
  launch->is_ordered = launch->kernel->may_wait;
  unsigned width = (unsigned)MAX_OF(MIN_OF(units, launch->host->base.threads), 1);
  launch->job.width = width;
  host_share_start(&launch->share, launch->ranges, launch->is_ordered ? 1 : width, units);
  host_residents_start(&launch->residents, resident_limit(launch), is_cooperative);
}

static host_slot *member(host_slot *unit, uint32_t rank) {
  return (host_slot *)unit->peers[rank];
}

// Gives back the slots of a unit from `rank` on.
static void release_from(host_launch *launch, host_slot *unit, uint32_t rank) {
  for (uint32_t i = launch->unit_blocks; i-- > rank;) {
    if (!member(unit, i)) continue;
    if (launch->has_failed) host_slot_abandon(member(unit, i));
    host_slot_give(&launch->host->slots, member(unit, i));
  }
}

// The first slot of a unit stays with the seat, if that has none.
static void release_unit(turn *t) {
  host_seat *seat = &t->launch->host->seats[t->visit->seat];
  if (t->is_resident) host_residents_remove(&t->launch->residents, t->unit);
  bool keeps = !seat->slot && !t->launch->has_failed;
  if (keeps) seat->slot = t->unit;
  release_from(t->launch, t->unit, keeps);
  t->unit = NULL;
}

static bool acquire_unit(turn *t) {
  host_launch *launch = t->launch;
  host_seat *seat = &launch->host->seats[t->visit->seat];
  const host_code *code = host_launch_code(launch);
  host_slot_needs needs = {code->scratch_bytes,
                           (size_t)launch->grid.stack_bytes *
                               align_up(volume(launch->grid.block), IR_WARP_SIZE),
                           launch->shared_end};
  for (uint32_t rank = 0; rank < launch->unit_blocks; rank++) {
    host_slot *slot = host_slot_take(&launch->host->slots, &needs, seat->slot);
    seat->slot = NULL;
    if (!slot) {
      while (t->unit && rank < launch->unit_blocks) t->unit->peers[rank++] = NULL;
      host_launch_fail(launch, NULL, (host_fault){0});
      return false;
    }
    if (rank == 0) t->unit = slot;
    slot->code = code;
    t->unit->peers[rank] = &slot->block.cta;
    slot->block.cta.grid = &launch->grid;
    slot->block.cta.peers = launch->grid.explicit_cluster ? t->unit->peers : NULL;
  }
  return true;
}

static void unflatten(uint64_t index, const uint32_t size[3], uint32_t id[3]) {
  id[0] = (uint32_t)(index % size[0]);
  id[1] = (uint32_t)(index / size[0] % size[1]);
  id[2] = (uint32_t)(index / size[0] / size[1]);
}

// Units that may wait for earlier ones change places only with those that can be resident with
// them.
static uint64_t shuffled(const host_launch *launch, uint64_t index) {
  enum { LARGEST_WINDOW = 64 };
  uint64_t count = (uint64_t)launch->units[0] * launch->units[1] * launch->units[2];
  uint64_t window =
      launch->is_ordered ? MAX_OF(MIN_OF(launch->residents.limit, LARGEST_WINDOW), 1) : count;
  uint64_t first = index - index % window;
  return first + shuffle_index(index - first, MIN_OF(window, count - first), launch->seed + first);
}

static void begin_unit(const host_launch *launch, host_slot *unit, uint64_t index) {
  const uint32_t *shape = launch->grid.cluster;
  uint32_t corner[3], offset[3];
  unflatten(launch->seed ? shuffled(launch, index) : index, launch->units, corner);
  for (uint32_t rank = 0; rank < launch->unit_blocks; rank++) {
    host_block *block = &member(unit, rank)->block;
    unflatten(rank, shape, offset);
    for (unsigned i = 0; i < 3; i++) block->cta.id[i] = corner[i] * shape[i] + offset[i];
    block->cta.processor = (uint32_t)((index * launch->unit_blocks + rank) % SM_COUNT);
    block->started = false;
    block->order = launch->seed ? mix_bits(launch->seed + index * HOST_MAX_CLUSTER + rank) | 1 : 0;
    // A cluster's barrier must know of the blocks that have not run yet.
    if (block->cta.peers) host_barriers_start(&block->cta);
  }
  unit->index = index;
  unit->unfinished = (uint32_t)low_mask(launch->unit_blocks);
}

// Runs each unfinished block of the unit once. Returns whether they all did nothing but poll.
static bool run_blocks(turn *t) {
  const host_code *code = t->unit->code;
  bool is_idle = true;
  IR_EACH_LANE (rank, t->unit->unfinished) {
    host_block *block = t->running = &member(t->unit, rank)->block;
    block->idle = false;
    if ((t->launch->monitor ? host_monitor_run : code->run)(code, block) == HOST_DONE) {
      t->unit->unfinished &= ~(1U << rank);
      if (block->cta.peers) host_barriers_end(&block->cta);
    }
    block->started = true;
    is_idle &= block->idle;
  }
  return is_idle;
}

// The blocks of a cluster go round for as long as they are letting each other through its barrier.
static bool run_unit(turn *t) {
  enum { MAX_ROUNDS = 1024 };
  if (t->launch->unit_blocks == 1) return run_blocks(t);
  const uint32_t *phase = &t->unit->block.barriers.cluster_phase;
  for (unsigned round = 0;; round++) {
    uint32_t before = *phase;
    bool is_idle = run_blocks(t);
    if (!t->unit->unfinished || *phase == before || round == MAX_ROUNDS) return is_idle && !round;
  }
}

static void park_new_unit(turn *t) {
  host_residents_add(&t->launch->residents, t->unit);
  t->unit = NULL;
}

static void start_units(turn *t, uint64_t first, uint64_t count) {
  for (uint64_t index = first; index < first + count && !t->launch->has_failed; index++) {
    if (!t->unit && !acquire_unit(t)) return;
    begin_unit(t->launch, t->unit, index);
    run_unit(t);
    if (t->unit->unfinished) park_new_unit(t);
  }
}

// The usual case, where a block may take only nanoseconds. Returns how many blocks it started,
// which is all of them unless one waits or the launch fails.
static uint64_t start_plain_blocks(turn *t, uint64_t first, uint64_t count) {
  const host_launch *launch = t->launch;
  const host_code *code = t->unit->code;
  host_outcome (*run)(const host_code *, host_block *) =
      launch->monitor ? host_monitor_run : code->run;
  host_block *block = t->running = &t->unit->block;
  uint32_t *id = block->cta.id;
  begin_unit(launch, t->unit, first);
  for (uint64_t started = 1;; started++) {
    if (run(code, block) == HOST_WAITING) {
      block->started = true;
      t->unit->index = first + started - 1;
      park_new_unit(t);
      return started;
    }
    if (started == count || launch->has_failed) return started;
    block->started = false;
    if (++block->cta.processor == SM_COUNT) block->cta.processor = 0;
    if (++id[0] < launch->units[0]) continue;
    id[0] = 0;
    if (++id[1] < launch->units[1]) continue;
    id[1] = 0;
    id[2]++;
  }
}

static bool start_more(turn *t) {
  host_launch *launch = t->launch;
  host_chunk chunk = {.count = 1};
  if (!(launch->is_ordered ? host_share_claim_one(&launch->share, t->visit, &chunk.first)
                           : host_share_claim(&launch->share, t->visit, &chunk)))
    return false;
  uint64_t started = 0;
  if (!launch->grid.explicit_cluster && !launch->seed && acquire_unit(t))
    started = start_plain_blocks(t, chunk.first, chunk.count);
  start_units(t, chunk.first + started, chunk.count - started);
  host_share_finished(&launch->share, &chunk);
  return true;
}

static void resume(turn *t) {
  host_residents *residents = &t->launch->residents;
  t->is_resident = true;
  bool is_idle = run_unit(t);
  if (!t->unit->unfinished) return;
  t->progress = host_residents_put_back(residents, t->unit, is_idle);
  t->unit = NULL;
}

static void take_turn(void *context) {
  turn *t = context;
  host_launch *launch = t->launch;
  if (launch->residents.parked)
    t->unit = host_residents_take(&launch->residents, host_share_has_more(&launch->share));
  if (t->unit)
    resume(t);
  else if (!start_more(t))
    t->progress = HOST_EXHAUSTED;
}

host_progress host_dispatch_work(host_job *job, host_visit *visit) {
  turn t = {.launch = (host_launch *)job, .visit = visit, .progress = HOST_ADVANCED};
  if (t.launch->has_failed) return HOST_EXHAUSTED;
  host_fault fault;
  if (!host_fault_catch(take_turn, &t, &fault)) {
    if (t.running->monitor) t.running->monitor->fault(&t.running->cta, fault.kind);
    host_launch_fail(t.launch, &t.running->cta, fault);
  }
  if (t.unit) release_unit(&t);
  return t.progress;
}

bool host_dispatch_has_work(host_job *job) {
  host_launch *launch = (host_launch *)job;
  return !launch->has_failed && (launch->residents.parked || host_share_has_more(&launch->share));
}

void host_dispatch_end(host_launch *launch) {
  for (host_slot *unit = NULL; (unit = launch->residents.first);) {
    host_residents_remove(&launch->residents, unit);
    release_from(launch, unit, 0);
  }
}
