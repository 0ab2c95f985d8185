#include "check/barrier.h"

#include "base/bitset.h"
#include "check/order.h"

enum { IN_WARP_INSTRUCTION, IN_BARRIER };

static uint32_t first_thread_in(const ir_event *event, uint32_t lanes) {
  return event->first_thread + (uint32_t)__builtin_ctz(lanes);
}

// Whether a path leads from `from` to `to`, or to an exit if that is NULL, without passing
// `avoided`.
static bool has_path(const ir_function *function, const ir_block *from, const ir_block *to,
                     const ir_block *avoided) {
  arena scratch = {0};
  bitset seen = bitset_new(&scratch, function->blocks.count);
  VEC(const ir_block *) work = {0};
  VEC_PUSH(&scratch, &work, from);
  bool is_found = false;
  while (work.count && !is_found) {
    const ir_block *block = work.items[--work.count];
    if (block == avoided || bitset_has(seen, block->index)) continue;
    bitset_add(seen, block->index);
    is_found = to ? block == to : !block->succs.count;
    VEC_EACH (succ, &block->succs) VEC_PUSH(&scratch, &work, *succ);
  }
  arena_free(&scratch);
  return is_found;
}

// Of two barriers at which threads wait together, the one that some have skipped. That is the
// earlier in the code, unless all must pass it and the later is under a condition, as in a loop.
static bool is_earlier_skipped(const ir_site *earlier, const ir_site *later) {
  const ir_function *function = earlier->function;
  if (function != later->function || earlier->block == later->block) return true;
  return has_path(function, function->blocks.items[0], later->block, earlier->block) ||
         !has_path(function, earlier->block, NULL, later->block);
}

static void report_divergence(check_block *b, uint32_t site, uint32_t thread) {
  uint32_t sites[] = {b->gathering_site, site}, threads[] = {b->gathering_thread, thread};
  const ir_site *all = b->work->kernel->sites;
  unsigned earlier = sites[1] < sites[0];
  check_finding f;
  b->has_diverged = true; // the barriers after this one are out of step too
  if (!check_finding_start(&f, CHECK_BARRIER, (uintptr_t)&all[sites[earlier]], sites[!earlier]))
    return;
  unsigned skipped =
      is_earlier_skipped(&all[sites[earlier]], &all[sites[!earlier]]) ? earlier : !earlier;
  check_place here = check_place_of(b, threads[skipped], sites[skipped]);
  check_place there = check_place_of(b, threads[!skipped], sites[!skipped]);
  check_say(&f, &here, "only some threads of the block reach this __syncthreads");
  check_say(&f, &there, "others wait at this one instead");
  check_finding_send(&f);
}

static void stop(check_block *b, const ir_event *event, unsigned which) {
  check_warp *w = check_warp_of(b, event->first_thread);
  w->stopped_in[which] |= event->active;
  w->stopped_sites[which] = event->site;
}

void check_arrival(check_block *b, const ir_event *event, const ir_site *site) {
  check_warp *w = check_warp_of(b, event->first_thread);
  if (site->waits) stop(b, event, IN_BARRIER);
  if (!site->is_whole_barrier) {
    if (b->has_stamps) check_order_barrier(b, event, site);
    return;
  }
  w->waiting |= event->active;
  if (b->has_stamps) check_order_arrive(b, w);
  if (!site->must_converge) return;
  if (!b->is_gathering) {
    b->is_gathering = true;
    b->gathering_site = event->site;
    b->gathering_thread = first_thread_in(event, event->active);
  } else if (b->gathering_site != event->site && !b->has_diverged) {
    report_divergence(b, event->site, first_thread_in(event, event->active));
  }
}

// The first to leave a barrier for the whole block shows that it has opened.
void check_departure(check_block *b, const ir_event *event, const ir_site *site) {
  check_warp *w = check_warp_of(b, event->first_thread);
  w->stopped_in[IN_BARRIER] &= ~event->active;
  if (!site->is_whole_barrier) {
    if (b->has_stamps) check_order_barrier(b, event, site);
    return;
  }
  if (!(w->waiting & event->active)) return;
  for (uint32_t i = 0; i < divide_up(b->threads, IR_WARP_SIZE); i++) b->warps[i].waiting = 0;
  b->is_gathering = false;
  if (b->has_stamps) check_order_open(b);
}

// A lane's mask must name the lane itself, and the lanes that it names must have the same mask.
void check_warp_mask(check_block *b, const ir_event *event) {
  const uint32_t *masks = event->words[0];
  for (uint32_t rest = event->active; rest;) {
    uint32_t lane = (uint32_t)__builtin_ctz(rest), mask = masks[lane], odd = lane;
    IR_EACH_LANE (other, mask & event->active) odd = masks[other] != mask ? other : odd;
    rest &= ~mask;
    if (mask >> lane & 1 && odd == lane) continue;
    if (!(masks[odd] >> odd & 1)) lane = odd;
    check_finding f;
    if (!check_finding_start(&f, CHECK_BARRIER, (uintptr_t)b->work->kernel, event->site)) return;
    check_place here = check_place_of(b, event->first_thread + lane, event->site);
    if (odd == lane)
      check_say(&f, &here,
                "lane %u takes part in a warp instruction whose mask, 0x%08x, leaves it out", lane,
                masks[lane]);
    else
      check_say(&f, &here, "lane %u has the mask 0x%08x, but lane %u, which that names, has 0x%08x",
                lane, mask, odd, masks[odd]);
    check_finding_send(&f);
    return;
  }
  // Lanes that the masks name are elsewhere, and may never come.
  uint32_t absent = masks[__builtin_ctz(event->active)] & ~event->active;
  if (absent) stop(b, event, IN_WARP_INSTRUCTION);
}

void check_warp_sync(check_block *b, const ir_event *event) {
  check_warp_of(b, event->first_thread)->stopped_in[IN_WARP_INSTRUCTION] &= ~event->active;
  for (uint32_t rest = event->active; rest && b->has_stamps;) {
    uint32_t lane = (uint32_t)__builtin_ctz(rest), members = event->words[0][lane] | 1U << lane;
    check_order_lanes(b, event->first_thread, rest, members);
    rest &= ~members;
  }
}

void check_deadlock(check_block *b) {
  enum { MOST_PLACES = 8 };
  check_finding f = {0};
  uint32_t told[MOST_PLACES];
  for (uint32_t i = 0; i < divide_up(b->threads, IR_WARP_SIZE); i++) {
    const check_warp *w = &b->warps[i];
    for (unsigned which = 0; which < 2 && f.parts < MOST_PLACES; which++) {
      uint32_t lanes = w->stopped_in[which], site = w->stopped_sites[which];
      for (unsigned j = 0; j < f.parts; j++) lanes = told[j] == site ? 0 : lanes;
      if (!lanes) continue;
      if (!f.parts &&
          !check_finding_start(&f, CHECK_BARRIER, (uintptr_t)b->work->kernel, ~(uint64_t)site))
        return;
      check_place place =
          check_place_of(b, i * IR_WARP_SIZE + (uint32_t)__builtin_ctz(lanes), site);
      told[f.parts] = site;
      check_say(&f, &place,
                f.parts ? "others wait here"
                        : "deadlock: threads wait here for others that will never come");
    }
  }
  if (f.parts) check_finding_send(&f);
}
