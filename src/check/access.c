// Cuts a warp's access into runs, finds the memory of each, and hands it to the checks.
#include "check/access.h"

#include "check/order.h"

const char *check_access_noun(const ir_site *site) {
  if (site->reads == site->writes) return site->reads ? "atomic update" : "barrier operation";
  return site->reads ? "read" : "write";
}

static bool holds(const check_view *view, const check_run *run) {
  return run->bytes <= view->bytes && run->address - view->first <= view->bytes - run->bytes &&
         !view->shadow->is_freed;
}

static inline void inspect(check_run *run, check_shadow *shadow) {
  const ir_site *site = run->site;
  run->shadow = shadow;
  if (!site->reads && !site->writes) return;
  if (site->writes
          ? site->mark_count || check_has_states(shadow)
          : check_has_states(shadow) && !check_are_defined(shadow, run->address, run->bytes))
    check_undefined(run);
  if (shadow->cells && run->block->has_stamps) check_races(run);
}

static bool is_aligned(const check_run *run) {
  return !(run->address & (run->site->alignment - 1));
}

static void visit_slowly(check_run *run) {
  check_block *b = run->block;
  uint32_t site = run->event->site;
  check_view *view = &b->views[site];
  if (is_aligned(run) && (holds(view, run) || check_find_view(run, view))) {
    if (run->site->may_skip)
      b->skips[site] = (ir_skip){view->first, view->bytes - run->lane_bytes + 1};
    else
      inspect(run, view->shadow);
  } else if (run->lanes > 1) {
    for (uint32_t lane = run->lane; lane < run->lane + run->lanes; lane++)
      visit_slowly(&(check_run){b, run->event, run->site, NULL, ir_event_address(run->event, lane),
                                run->lane_bytes, run->lane_bytes, lane, 1});
  } else if (!is_aligned(run)) {
    check_report_misaligned(run);
  }
}

static inline void visit(check_run *run) {
  const check_view *view = &run->block->views[run->event->site];
  if (!run->site->may_skip && is_aligned(run) && holds(view, run))
    inspect(run, view->shadow);
  else
    visit_slowly(run);
}

static void find_neighbours(ir_event *event, int64_t bytes) {
  uint32_t pairs = event->active & event->active << 1;
  IR_EACH_LANE (lane, pairs) {
    int64_t step = (int64_t)((uint64_t)event->offsets[lane] - (uint64_t)event->offsets[lane - 1]);
    event->following |= (uint32_t)(step == bytes) << lane;
    event->repeating |= (uint32_t)(step == 0) << lane;
  }
}

// How many lanes after `lane` are in `mask`, without a gap.
static uint32_t count_after(uint32_t mask, uint32_t lane) {
  return (uint32_t)__builtin_ctzll(~((uint64_t)mask >> (lane + 1)));
}

static void visit_runs(check_run *run) {
  ir_event *event = run->event;
  run->lane_bytes = run->site->bytes;
  if (!(event->following | event->repeating)) find_neighbours(event, (int64_t)run->lane_bytes);
  uint32_t following = event->following & event->active,
           repeating = event->repeating & event->active;
  for (uint64_t rest = event->active; rest; rest &= -1ULL << (run->lane + run->lanes)) {
    run->lane = (uint32_t)__builtin_ctzll(rest);
    run->address = ir_event_address(event, run->lane);
    uint32_t followers = count_after(following, run->lane);
    run->lanes = 1 + followers + count_after(repeating, run->lane);
    run->bytes = (1 + followers) * run->lane_bytes;
    visit(run);
  }
}

static void visit_counted(check_run *run) {
  IR_EACH_LANE (lane, run->event->active) {
    run->lane = lane;
    run->address = ir_event_address(run->event, lane);
    run->bytes = run->lane_bytes = run->event->words[0][lane];
    if (run->bytes) visit(run);
  }
}

// The first lane stands for the warp.
static void visit_matrix(check_run *run) {
  run->lane = (uint32_t)__builtin_ctz(run->event->active);
  run->bytes = run->lane_bytes = run->site->bytes;
  for (uint64_t row = 0; row < run->site->rows; row++) {
    run->address = ir_event_address(run->event, run->lane) + row * run->event->words[0][run->lane];
    visit(run);
  }
}

void check_access(check_block *b, ir_event *event, const ir_site *site) {
  check_run run = {b, event, site, .lanes = 1};
  for (unsigned i = 0; i < IR_MAX_PROBE_MARKS; i++) event->results[i] = 0;
  bool is_ordering = b->has_stamps && !site->may_skip;
  if (is_ordering && site->is_collective)
    check_order_lanes(b, event->first_thread, event->active, UINT32_MAX);
  if (site->extent == IR_EXTENT_FIXED)
    visit_runs(&run);
  else
    (site->extent == IR_EXTENT_COUNT ? visit_counted : visit_matrix)(&run);
  if (is_ordering && site->scope && site->writes) check_order_release(b, event, site);
}
