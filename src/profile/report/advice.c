// What to fix. Each finding has a rough share of the kernel's time that fixing it could save, which
// ranks them and keeps out those that do not matter.
#include <math.h>
#include <stdarg.h>
#include <stdlib.h>

#include "profile/report/parts.h"

enum { MOST_FINDINGS = 12, WARP = 32 };

#define LEAST_GAIN 0.03
#define WASTEFUL 1.5 // times what would do

typedef struct finding {
  const char *kind;
  const profile_row *row; // or NULL, for the whole kernel
  double gain;
  uint32_t order;
  char text[256];
} finding;

typedef struct adviser {
  arena arena;
  const model_gpu *gpu;
  const profile_entry *entry;
  const profile_totals *total;
  const profile_row *row;
  VEC(finding) findings;
} adviser;

__attribute__((format(printf, 4, 5))) static void note(adviser *a, const char *kind, double gain,
                                                       const char *format, ...) {
  if (!(gain >= LEAST_GAIN)) return;
  finding f = {kind, a->row, fmin(gain, 0.99), a->findings.count, ""};
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(f.text, sizeof f.text, format, arguments);
  va_end(arguments);
  VEC_PUSH(&a->arena, &a->findings, f);
}

// A short launch is mostly overhead, and its lines are judged by the rest.
static double busy(const adviser *a, model_limit limit) {
  const profile_totals *t = a->total;
  return profile_ratio(t->demand.seconds[limit],
                       t->counts.seconds - t->demand.seconds[MODEL_BY_LAUNCH]);
}

static double own_share(const adviser *a) {
  return profile_ratio(a->row->counts.seconds, a->total->counts.seconds);
}

// To one decimal.
static double each(double amount, double requests) {
  return round(10 * profile_ratio(amount, requests)) / 10;
}

static void judge_sectors(adviser *a, const char *deed, double requests, double sectors,
                          double least) {
  if (sectors <= WASTEFUL * least || sectors - least < requests) return;
  const profile_counts *all = &a->total->counts;
  double traffic = fmax(busy(a, MODEL_BY_L1), fmax(busy(a, MODEL_BY_L2), busy(a, MODEL_BY_MEMORY)));
  double gain =
      fmax(own_share(a) * (1 - least / sectors) / 2,
           traffic * (sectors - least) / (all->global_load_sectors + all->global_store_sectors));
  note(
      a, "coalescing", gain,
      "%g sectors a request where %g would do; have neighbouring threads %s neighbouring addresses",
      each(sectors, requests), each(least, requests), deed);
}

static void judge_near_memory(adviser *a, const profile_counts *c) {
  double l1 = busy(a, MODEL_BY_L1) / fmax(a->total->demand.cycles[MODEL_PIPE_L1], 1);
  if (c->shared_passes >= WASTEFUL * c->shared_least_passes)
    note(a, "bank-conflict", l1 * (c->shared_passes - c->shared_least_passes),
         "bank conflicts: %g passes a request where %g would do; pad the rows of the shared array",
         each(c->shared_passes, c->shared_requests),
         each(c->shared_least_passes, c->shared_requests));
  if (c->constant_passes >= WASTEFUL * c->constant_requests)
    note(a, "constant", 2 * l1 * (c->constant_passes - c->constant_requests),
         "%g different constants a request, which are read one by one; keep them in global or "
         "shared memory",
         each(c->constant_passes, c->constant_requests));
  note(a, "local-memory", own_share(a) * profile_ratio(c->mix[MODEL_IS_LOCAL], c->instructions),
       "an array is in local memory; with constant indices it could be in registers");
}

static void judge_atomics(adviser *a, const profile_counts *c) {
  const profile_totals *t = a->total;
  if (c->atomic_requests <= 0) return;
  double gain = c->shared_requests >= c->atomic_requests
                    ? 0
                    : busy(a, MODEL_BY_ATOMICS) * c->atomic_rounds / t->counts.atomic_rounds;
  if (c->atomic_rounds >= WASTEFUL * c->atomic_requests)
    note(a, "atomics", fmax(gain, own_share(a) * (1 - c->atomic_requests / c->atomic_rounds) / 2),
         "atomic contention: %g lanes of a warp update one address; combine them in the warp or "
         "the block first",
         each(c->atomic_rounds, c->atomic_requests));
  else if (gain >= 0.3)
    note(a, "atomics", gain,
         "atomic contention: %.0f updates queue for one line of the L2; combine them in shared "
         "memory first",
         t->hottest_atomic / t->launches);
}

// The blame for idle lanes goes to the branches that split warps.
static void judge_branches(adviser *a, const profile_counts *c) {
  const profile_counts *all = &a->total->counts;
  if (c->divergent_branches <= 0) return;
  double lanes = all->thread_instructions / all->instructions, pipes = 0;
  for (model_limit limit = 0; limit < MODEL_BY_L1; limit++) pipes = fmax(pipes, busy(a, limit));
  if (lanes < 0.85 * WARP)
    note(a, "divergence",
         pipes * (1 - lanes / WARP) * c->divergent_branches / all->divergent_branches,
         "this branch splits the warp %.3g%% of the time, and %.1f of 32 lanes work on average; "
         "group threads that go the same way",
         100 * c->divergent_branches / c->branches, lanes);
}

static void judge_line(adviser *a, const profile_counts *c) {
  const profile_counts *all = &a->total->counts;
  judge_sectors(a, "load", c->global_load_requests, c->global_load_sectors,
                c->global_load_least_sectors);
  judge_sectors(a, "store to", c->global_store_requests, c->global_store_sectors,
                c->global_store_least_sectors);
  judge_near_memory(a, c);
  judge_atomics(a, c);
  judge_branches(a, c);
  // A few doubles among floats are usually a constant without its f.
  if (all->mix[MODEL_IS_DOUBLE] < all->mix[MODEL_IS_FLOAT] && c->mix[MODEL_IS_DOUBLE] > 0)
    note(a, "double",
         own_share(a) * (c->mix[MODEL_IS_DOUBLE] + c->mix[MODEL_IS_SPECIAL]) / c->instructions,
         "double arithmetic in a kernel of floats; write constants as 0.5f, and call the float "
         "functions");
}

static void judge_shape(adviser *a) {
  const profile_totals *t = a->total;
  const model_launch *launch = &a->entry->metrics.launch;
  model_occupancy shape = model_occupy(a->gpu, launch);
  double seconds = t->counts.seconds,
         overhead = profile_ratio(t->demand.seconds[MODEL_BY_LAUNCH], seconds);
  double blocks = t->blocks / t->launches, room = profile_ratio(t->room_for_warps, seconds);
  uint32_t threads = launch->block[0] * launch->block[1] * launch->block[2];
  model_limit limit = model_limit_of(&t->demand);
  if (overhead > 0.4 && t->launches >= 10)
    note(a, "launches", overhead,
         "%.0f launches that are mostly overhead; do more in each, or put them in a graph",
         t->launches);
  if (limit == MODEL_BY_LAUNCH) return;
  if (blocks < 0.75 * a->gpu->processors)
    note(a, "grid", (1 - overhead) * (1 - blocks / a->gpu->processors) / 2,
         "%.0f block%s for %.0f processors; split the work among more threads or smaller blocks",
         blocks, blocks < 1.5 ? "" : "s", a->gpu->processors);
  else if (limit == MODEL_BY_LATENCY && room < 0.5 && shape.limit != MODEL_ROOM_BLOCKS &&
           shape.rounds > shape.resident)
    note(a, "occupancy", (1 - room) / 2,
         "room for only %.0f%% of a processor's warps, too few to hide latency; a %s", 100 * room,
         shape.limit == MODEL_ROOM_REGISTERS ? "thread needs fewer registers"
                                             : "block needs less shared memory");
  double spread = profile_ratio(t->counts.instructions, t->longest_block);
  if (limit == MODEL_BY_LATENCY && spread < fmin(blocks, a->gpu->processors) / 4)
    note(a, "imbalance", (1 - overhead) / 2,
         "one block of %.0f runs %.3g%% of the instructions; share the work out more evenly",
         blocks, 100 / spread);
  if (threads < 0.85 * WARP * shape.warps)
    note(a, "block", (1 - (double)threads / (WARP * shape.warps)) / 2,
         "blocks of %u thread%s leave lanes idle; use a multiple of 32", threads,
         threads == 1 ? "" : "s");
  else if (limit == MODEL_BY_BLOCKS)
    note(a, "block", busy(a, MODEL_BY_BLOCKS) / 2,
         "%.0f blocks end as fast as they can be started; give each more work", blocks);
  double lost = t->l1_outcomes[MODEL_CAPACITY] + t->l1_outcomes[MODEL_CONFLICT];
  note(a, "l1-capacity",
       lost > 0.3 * t->counts.global_load_sectors ? lost / t->counts.global_load_sectors / 4 : 0,
       "%.0f%% of loaded sectors were in the L1 before and have been pushed out; work on smaller "
       "tiles",
       100 * profile_ratio(lost, t->counts.global_load_sectors));
}

static int by_gain(const void *a, const void *b) {
  const finding *x = a, *y = b;
  long first = lround(1000 * x->gain), second = lround(1000 * y->gain);
  return first != second ? (int)(second - first) : (int)x->order - (int)y->order;
}

json_t *profile_advise(const model_gpu *gpu, const profile_entry *entry) {
  adviser a = {.gpu = gpu, .entry = entry, .total = &entry->total};
  json_t *all = json_array();
  if (entry->total.counts.seconds <= 0) return all;
  VEC_EACH (row, &entry->rows) judge_line(&a, &(a.row = row)->counts);
  a.row = NULL;
  judge_shape(&a);
  if (a.findings.count) qsort(a.findings.items, a.findings.count, sizeof(finding), by_gain);
  for (uint32_t i = 0; i < MIN_OF(a.findings.count, (uint32_t)MOST_FINDINGS); i++) {
    const finding *f = &a.findings.items[i];
    json_t *one =
        json_pack("{ssssso}", "kind", f->kind, "message", f->text, "gain", profile_number(f->gain));
    if (f->row)
      json_object_update_new(one, json_pack("{sssi}", "file", f->row->file, "line", f->row->line));
    json_array_append_new(all, one);
  }
  arena_free(&a.arena);
  return all;
}
