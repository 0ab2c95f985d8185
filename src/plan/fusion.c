#include "plan/fusion.h"

#include "base/bits.h"

enum {
  MOST_ROUNDS = 16,
  MOST_BUFFERS = 12,    // with more streams at once, caches and registers give out
  LEAST_RESIDENT = 128, // items on a processor, if their words pass through shared memory
  WELL_RESIDENT = 384,  // enough to hide the latency of arithmetic
  CPU_MOST_WORDS = 170,
};

typedef VEC(plan_group *) groups;

struct plan_group {
  void *kernel;
  groups sources;
  plan_group *merged_into; // or NULL
  uint64_t changed, visited;
};

typedef struct pass {
  plan_fusion *f;
  uint64_t clock;
  groups stack;
} pass;

uint32_t plan_widest_item(const model_gpu *gpu) {
  if (!gpu) return CPU_MOST_WORDS;
  return (uint32_t)MIN_OF(gpu->processor_registers / WELL_RESIDENT,
                          gpu->shared_kib * 256 / LEAST_RESIDENT);
}

bool plan_fits(const model_gpu *gpu, plan_demand demand) {
  return demand.operations <= PLAN_MOST_OPERATIONS && demand.words <= plan_widest_item(gpu) &&
         demand.buffers <= MOST_BUFFERS;
}

plan_group *plan_new_group(plan_fusion *f, void *kernel) {
  return arena_copy(f->arena, &(plan_group){kernel, .changed = 1}, sizeof(plan_group));
}

void plan_add_feed(plan_fusion *f, plan_group *from, plan_group *to) {
  VEC_PUSH(f->arena, &to->sources, from);
  VEC_PUSH(f->arena, &f->feeds, (plan_pair){from, .to = to});
}

void plan_add_siblings(plan_fusion *f, plan_group *one, plan_group *other) {
  VEC_PUSH(f->arena, &f->siblings, (plan_pair){one, .to = other});
}

static plan_group *whole_of(plan_group *group) {
  for (; group->merged_into; group = group->merged_into)
    if (group->merged_into->merged_into) group->merged_into = group->merged_into->merged_into;
  return group;
}

void *plan_kernel_of(plan_group *group) {
  return whole_of(group)->kernel;
}

// Whether `to` also waits for something else that waits for `from`.
static bool has_detour(pass *p, const plan_group *from, plan_group *to) {
  to->visited = ++p->clock;
  p->stack.count = 0;
  VEC_PUSH(p->f->arena, &p->stack, to);
  while (p->stack.count) {
    const plan_group *group = p->stack.items[--p->stack.count];
    VEC_EACH (source, &group->sources) {
      plan_group *earlier = whole_of(*source);
      if (earlier == from && group != to) return true;
      if (earlier == from || earlier->visited == p->clock) continue;
      earlier->visited = p->clock;
      VEC_PUSH(p->f->arena, &p->stack, earlier);
    }
  }
  return false;
}

static void merge(pass *p, plan_group *from, plan_group *to, void *kernel) {
  plan_fusion *f = p->f;
  from->kernel = f->keep ? f->keep(f->context, from->kernel, kernel) : kernel;
  from->changed = ++p->clock;
  to->merged_into = from;
  VEC_EACH (source, &to->sources)
    if (whole_of(*source) != from) VEC_PUSH(f->arena, &from->sources, *source);
}

// If `from` feeds `to` it cannot also wait for it, which saves a search of all that is upstream.
static bool try_pair(pass *p, plan_pair *pair, bool feeds) {
  plan_group *from = whole_of(pair->from), *to = whole_of(pair->to);
  if (from == to || MAX_OF(from->changed, to->changed) < pair->tried) return false;
  pair->tried = ++p->clock;
  arena scratch = {0};
  plan_merger merger = p->f->propose(p->f->context, &scratch, from->kernel, to->kernel);
  bool merges = merger.kernel && plan_fits(p->f->gpu, merger.demand) && !has_detour(p, from, to) &&
                (feeds || !has_detour(p, to, from));
  if (merges) merge(p, from, to, merger.kernel);
  arena_free(&scratch);
  return merges;
}

// Neighbours in the list that are siblings of each other are merged in one round.
static bool try_siblings(pass *p) {
  bool has_merged = false;
  const plan_group *last = NULL;
  VEC_EACH (pair, &p->f->siblings) {
    if (has_merged && pair->from != last) break;
    has_merged |= try_pair(p, pair, false);
    last = pair->to;
  }
  return has_merged;
}

// One merge can make another possible, by closing a detour or by narrowing a kernel.
void plan_fuse(plan_fusion *f) {
  pass p = {f, .clock = 1};
  bool has_merged = true;
  for (int round = 0; round < MOST_ROUNDS && has_merged; round++) {
    has_merged = false;
    VEC_EACH (pair, &f->feeds) has_merged |= try_pair(&p, pair, true);
    has_merged = has_merged || try_siblings(&p);
  }
}
