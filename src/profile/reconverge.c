// Replays each thread's path under other ways of bringing a warp's threads back together, and
// counts the cycles in which something issues.
//
// The stack is that of Fung et al. (MICRO 2007), thread frontiers those of Diamos et al. (MICRO
// 2011), and interweaving that of Brunie, Collange and Diamos (ISCA 2012).
#include <string.h>

#include "profile/trace.h"

enum { MOST_VISITS = 4096, MOST_WARPS = IR_MAX_BLOCK_THREADS / IR_WARP_SIZE };

typedef struct visit {
  uint32_t node, lanes;
} visit;

// A thread's path is the visits that have its lane.
typedef struct paths {
  const profile_node *nodes;
  const visit *visits;
  uint32_t count, living;
  uint32_t next[IR_WARP_SIZE];
  int32_t depth[IR_WARP_SIZE]; // of calls
} paths;

static void seek(paths *p, uint32_t lanes) {
  IR_EACH_LANE (l, lanes) {
    while (p->next[l] < p->count && !(p->visits[p->next[l]].lanes >> l & 1)) p->next[l]++;
    if (p->next[l] == p->count) p->living &= ~(1U << l);
  }
}

static paths start_paths(const profile_node *nodes, const visit *visits, uint32_t count) {
  paths p = {nodes, visits, count, .living = UINT32_MAX};
  seek(&p, UINT32_MAX);
  return p;
}

static uint32_t node_at(const paths *p, unsigned lane) {
  return p->visits[p->next[lane]].node;
}

static void pass_node(paths *p, uint32_t lanes, const profile_node *node) {
  IR_EACH_LANE (l, lanes) p->next[l]++, p->depth[l] += node->calls - node->returns;
  seek(p, lanes);
}

// Those of the lanes that are where the first of them is.
static uint32_t together(const paths *p, uint32_t lanes) {
  unsigned first = (unsigned)__builtin_ctz(lanes);
  uint32_t same = 0;
  IR_EACH_LANE (l, lanes)
    same |= (uint32_t)(node_at(p, l) == node_at(p, first) && p->depth[l] == p->depth[first]) << l;
  return same;
}

// One entry of the stack: runs the lanes until they reach `stop` or leave the function.
static double run_until(paths *p, uint32_t lanes, uint32_t stop, int32_t depth) {
  double issued = 0;
  for (uint32_t meeting = PROFILE_NO_NODE;;) {
    IR_EACH_LANE (l, lanes &= p->living)
      if (p->depth[l] < depth || (p->depth[l] == depth && node_at(p, l) == stop)) lanes ^= 1U << l;
    if (!lanes) return issued;
    if (together(p, lanes) == lanes) {
      const profile_node *node = &p->nodes[node_at(p, (unsigned)__builtin_ctz(lanes))];
      issued += node->instructions;
      meeting = node->post_dominator;
      pass_node(p, lanes, node);
      continue;
    }
    for (uint32_t left = lanes, side = 0; left; left &= ~side) {
      side = together(p, left);
      issued += run_until(p, side, meeting, p->depth[__builtin_ctz(side)]);
    }
    meeting = PROFILE_NO_NODE;
  }
}

// Lanes at one place.
typedef struct split {
  uint32_t lanes, node, left; // instructions of the node
  int32_t depth;
  uint32_t priority; // twice the node; or odd, after a loop's last node, on the way to its header
} split;

// Cycles in which the same lanes issue.
typedef struct run {
  uint32_t lanes;
  double cycles;
  bool is_paired, ends_in_barrier;
} run;

typedef VEC(run) runs;

typedef struct frontier {
  paths paths;
  split splits[IR_WARP_SIZE]; // the most urgent first
  unsigned count;
} frontier;

static bool precedes(const split *a, const split *b) {
  if (a->depth != b->depth) return a->depth > b->depth;
  return a->priority != b->priority ? a->priority < b->priority : a->left > b->left;
}

static void join(frontier *f, split s) {
  unsigned at = 0;
  while (at < f->count && precedes(&f->splits[at], &s)) at++;
  if (at < f->count && !precedes(&s, &f->splits[at]) && f->splits[at].node == s.node) {
    f->splits[at].lanes |= s.lanes;
    return;
  }
  memmove(&f->splits[at + 1], &f->splits[at], (f->count++ - at) * sizeof s);
  f->splits[at] = s;
}

static void enter(frontier *f, uint32_t lanes, const split *from) {
  const paths *p = &f->paths;
  for (uint32_t left = lanes & p->living, same = 0; left; left &= ~same) {
    same = together(p, left);
    unsigned lane = (unsigned)__builtin_ctz(same);
    uint32_t id = node_at(p, lane);
    bool goes_back = from && from->depth == p->depth[lane] && id <= from->node;
    join(f, (split){same, id, p->nodes[id].instructions, p->depth[lane],
                    goes_back ? 2 * p->nodes[id].last_pred + 1 : 2 * id});
  }
}

// The second path must not run past a place where the first may join it.
static bool may_pair(const frontier *f) {
  const split *first = &f->splits[0], *second = &f->splits[1];
  if (f->count < 2 || first->depth != second->depth || second->priority % 2) return false;
  return first->node >= second->node || first->node < f->paths.nodes[second->node].awaits_from;
}

static void add_run(arena *a, runs *all, run r) {
  run *last = all->count ? &all->items[all->count - 1] : NULL;
  if (!last || last->ends_in_barrier || last->lanes != r.lanes || last->is_paired != r.is_paired) {
    if (r.cycles > 0 || r.ends_in_barrier) VEC_PUSH(a, all, r);
    return;
  }
  last->cycles += r.cycles;
  last->ends_in_barrier = r.ends_in_barrier;
}

static runs follow_frontiers(arena *a, paths start, bool pairs) {
  frontier f = {.paths = start};
  runs all = {0};
  enter(&f, start.living, NULL);
  while (f.count) {
    unsigned taken = 1 + (pairs && may_pair(&f));
    split going[2];
    memcpy(going, f.splits, taken * sizeof *going);
    memmove(f.splits, f.splits + taken, (f.count -= taken) * sizeof *going);
    uint32_t cycles = MIN_OF(going[0].left, going[taken - 1].left);
    bool meets = going[0].left == cycles && start.nodes[going[0].node].waits_for_block;
    add_run(a, &all, (run){going[0].lanes | going[taken - 1].lanes, cycles, taken == 2, meets});
    for (split *s = going; s < going + taken; s++) {
      if (s->left -= cycles) {
        join(&f, *s);
        continue;
      }
      pass_node(&f.paths, s->lanes, &start.nodes[s->node]);
      enter(&f, s->lanes, s);
    }
  }
  return all;
}

static double cycles_of(const runs *all) {
  double cycles = 0;
  VEC_EACH (r, all) cycles += r->cycles;
  return cycles;
}

// Thread t of warp w sits in lane t ^ reverse(w), so that warps that diverge alike leave different
// lanes idle.
static uint32_t shuffled(uint32_t lanes, unsigned warp) {
  static const uint32_t halves[] = {0x0000ffff, 0x00ff00ff, 0x0f0f0f0f, 0x33333333, 0x55555555};
  for (unsigned bit = 0; bit < COUNT_OF(halves); bit++)
    if (warp >> bit & 1)
      lanes = (lanes & halves[bit]) << (16 >> bit) | (lanes >> (16 >> bit) & halves[bit]);
  return lanes;
}

typedef struct weaver {
  const runs *runs;
  uint32_t next, lanes;
  double left, done;
} weaver;

// Moves on to the warp's next run. Returns whether it can issue.
static bool take_run(weaver *w, unsigned warp) {
  if (w->next == w->runs->count) return false;
  const run *r = &w->runs->items[w->next++];
  w->left = r->cycles;
  w->lanes = r->is_paired ? UINT32_MAX : shuffled(r->lanes, warp);
  return true;
}

// The warp that is furthest behind issues, and with it the fullest one that fits its idle lanes.
static double interweave_warps(const runs *all, uint32_t count) {
  weaver warps[MOST_WARPS] = {0};
  double cycles = 0;
  for (uint32_t ready = 0;;) {
    if (!ready) {
      for (unsigned w = 0; w < count; w++) {
        warps[w] = (weaver){&all[w], .next = warps[w].next};
        ready |= (uint32_t)take_run(&warps[w], w) << w;
      }
      if (!ready) return cycles;
    }
    unsigned first = (unsigned)__builtin_ctz(ready);
    IR_EACH_LANE (w, ready) first = warps[w].done < warps[first].done ? w : first;
    unsigned second = first;
    IR_EACH_LANE (w, ready) {
      if (warps[w].lanes & warps[first].lanes) continue;
      if (second == first ||
          __builtin_popcount(warps[w].lanes) > __builtin_popcount(warps[second].lanes))
        second = w;
    }
    double step = MIN_OF(warps[first].left, warps[second].left);
    cycles += step;
    IR_EACH_LANE (w, 1U << first | 1U << second) {
      weaver *own = &warps[w];
      own->done += step;
      if ((own->left -= step) > 0) continue;
      if (all[w].items[own->next - 1].ends_in_barrier || !take_run(own, w)) ready ^= 1U << w;
    }
  }
}

double profile_reconverge(const profile_kernel *kernel, const profile_block_trace *block,
                          uint32_t warps, double issued[PROFILE_SCHEMES]) {
  arena scratch = {0};
  const profile_node *nodes = kernel->nodes.items;
  runs single[MOST_WARPS] = {0}, paired[MOST_WARPS] = {0};
  double own = 0;
  for (uint32_t w = 0; w < warps; w++) {
    const profile_warp_trace *trace = &block->warps[w];
    visit *visits = ARENA_ARRAY(&scratch, visit, MIN_OF(trace->count, (uint32_t)MOST_VISITS));
    uint32_t count = 0;
    bool diverges = false;
    for (uint32_t i = 0; i < trace->count && count < MOST_VISITS; i++) {
      const profile_event *event = &trace->events[i];
      if (!event->is_node) continue;
      const profile_node *node = &nodes[event->id];
      diverges |= count && event->lanes != visits[0].lanes;
      visits[count++] = (visit){event->id, event->lanes};
      own += node->instructions;
      add_run(&scratch, &single[w],
              (run){event->lanes, node->instructions, false, node->waits_for_block});
    }
    paired[w] = single[w];
    if (diverges) {
      paths start = start_paths(nodes, visits, count), stacked = start;
      issued[PROFILE_STACK] += run_until(&stacked, start.living, PROFILE_NO_NODE, INT32_MIN);
      single[w] = follow_frontiers(&scratch, start, false);
      paired[w] = follow_frontiers(&scratch, start, true);
    } else {
      issued[PROFILE_STACK] += cycles_of(&single[w]);
    }
    issued[PROFILE_FRONTIERS] += cycles_of(&single[w]);
    issued[PROFILE_BRANCHES] += cycles_of(&paired[w]);
  }
  issued[PROFILE_WARPS] += interweave_warps(single, warps);
  issued[PROFILE_BOTH] += interweave_warps(paired, warps);
  arena_free(&scratch);
  return own;
}
