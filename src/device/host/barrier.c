#include "device/host/barrier.h"

#include <string.h>

#include "base/bits.h"
#include "device/host/engine.h"

static const host_ticket no_wait = {HOST_TICKET_NONE, 0};

static host_barriers *barriers_of(const ir_cta *cta) {
  return &((host_block *)cta)->barriers;
}

// Without clusters a block is its own cluster.
static host_barriers *peer_barriers(const ir_cta *cta, uint32_t rank) {
  return barriers_of(cta->peers ? cta->peers[rank] : cta);
}

void host_barriers_start(ir_cta *cta) {
  host_barriers *all = barriers_of(cta);
  const uint32_t *shape = cta->grid->block;
  uint32_t threads = shape[0] * shape[1] * shape[2];
  uint32_t warps = (uint32_t)divide_up(threads, IR_WARP_SIZE);
  memset(all, 0, offsetof(host_barriers, named));
  for (uint32_t w = 0; w < warps; w++)
    all->alive[w] = (uint32_t)low_mask(threads - w * IR_WARP_SIZE);
  all->alive_count = threads;
  all->alive_warps = (uint32_t)low_mask(warps);
}

static void open_cluster_if_complete(const ir_cta *cta) {
  const uint32_t *shape = cta->grid->cluster;
  uint32_t blocks = cta->peers ? shape[0] * shape[1] * shape[2] : 1;
  for (uint32_t rank = blocks; rank-- > 0;) {
    const host_barriers *peer = peer_barriers(cta, rank);
    IR_EACH_LANE (warp, peer->alive_warps) {
      if (peer->alive[warp] & ~peer->cluster_arrived[warp]) return;
    }
  }
  for (uint32_t rank = 0; rank < blocks; rank++) {
    host_barriers *peer = peer_barriers(cta, rank);
    memset(peer->cluster_arrived, 0, sizeof peer->cluster_arrived);
  }
  peer_barriers(cta, 0)->cluster_phase++;
}

// Takes note of whatever an arrival or an exit in `warp` has completed.
static void settle(const host_barriers *all, host_barrier *barrier, uint32_t warp) {
  if (barrier->lanes[warp] && !(all->alive[warp] & ~barrier->lanes[warp])) {
    barrier->lanes[warp] = 0;
    barrier->warps |= 1U << warp;
    barrier->count += IR_WARP_SIZE;
  }
  // As on a GPU, warps that have exited never make up a count that was given.
  bool is_complete = barrier->expected ? barrier->count >= barrier->expected
                                       : !(all->alive_warps & ~barrier->warps);
  if (!barrier->count || !is_complete) return;
  memcpy(barrier->last_votes, barrier->votes, sizeof barrier->votes);
  barrier->warps = barrier->count = barrier->votes[0] = barrier->votes[1] = 0;
  barrier->phase++;
}

void host_barriers_exit(ir_cta *cta, uint32_t first_thread, uint32_t lanes) {
  host_barriers *all = barriers_of(cta);
  uint32_t warp = first_thread / IR_WARP_SIZE;
  all->alive_count -= (uint32_t)__builtin_popcount(all->alive[warp] & lanes);
  all->alive[warp] &= ~lanes;
  if (!all->alive[warp]) all->alive_warps &= ~(1U << warp);
  IR_EACH_LANE (id, all->used) settle(all, &all->named[id], warp);
  if (!(all->alive[warp] & ~all->cluster_arrived[warp])) open_cluster_if_complete(cta);
}

void host_barriers_end(ir_cta *cta) {
  barriers_of(cta)->alive_warps = 0;
  open_cluster_if_complete(cta);
}

static uint32_t lanes_in_warp(const ir_step *step) {
  return step->active << step->first_thread % IR_WARP_SIZE;
}

static host_ticket arrive_at_cluster(const ir_step *step) {
  uint32_t *arrived = &barriers_of(step->cta)->cluster_arrived[step->first_thread / IR_WARP_SIZE];
  if (ir_has(step->form, IR_W_ARRIVE)) {
    *arrived |= lanes_in_warp(step);
    open_cluster_if_complete(step->cta);
    return no_wait;
  }
  // Opening forgets all arrivals, so a lane with none on record has nothing to wait for.
  if (!(*arrived & lanes_in_warp(step))) return no_wait;
  return (host_ticket){HOST_TICKET_CLUSTER, peer_barriers(step->cta, 0)->cluster_phase};
}

// bar.sync a{, b}    bar.arrive a, b    bar.red d, a{, b}, {!}c
static host_ticket arrive_at_named(const ir_step *step) {
  const ir_form *form = step->form;
  host_barriers *all = barriers_of(step->cta);
  uint32_t first = (uint32_t)__builtin_ctz(step->active), warp = step->first_thread / IR_WARP_SIZE;
  uint32_t id = step->src[0][first] % HOST_BARRIER_COUNT;
  host_barrier *barrier = &all->named[id];
  if (!(all->used >> id & 1)) *barrier = (host_barrier){0};
  all->used |= 1U << id;

  bool votes = form->dst_count > 0;
  barrier->expected = form->src_count - votes > 1 ? (uint32_t)step->src[1][first] : 0;
  if (votes) {
    const uint64_t *predicate = step->src[form->src_count - 1];
    IR_EACH_LANE (lane, step->active) barrier->votes[(predicate[lane] & 1) ^ !!form->negated]++;
  }
  host_ticket ticket = {id, barrier->phase};
  barrier->lanes[warp] |= lanes_in_warp(step);
  settle(all, barrier, warp);
  return ir_has(form, IR_W_ARRIVE) ? no_wait : ticket;
}

host_ticket host_barrier_arrive(const ir_step *step) {
  return step->form->op == IR_OP_BARRIER_CLUSTER ? arrive_at_cluster(step) : arrive_at_named(step);
}

bool host_barrier_passed(const ir_cta *cta, host_ticket ticket) {
  switch (ticket.barrier) {
  case HOST_TICKET_NONE: return true;
  case HOST_TICKET_CLUSTER: return peer_barriers(cta, 0)->cluster_phase != ticket.phase;
  default: return barriers_of(cta)->named[ticket.barrier].phase != ticket.phase;
  }
}

void host_barrier_leave(const ir_step *step, host_ticket ticket) {
  if (!step->form->dst_count) return;
  const uint32_t *votes = barriers_of(step->cta)->named[ticket.barrier].last_votes;
  uint64_t result = votes[1];
  if (ir_has(step->form, IR_W_AND)) result = votes[0] == 0;
  if (ir_has(step->form, IR_W_OR)) result = votes[1] != 0;
  IR_EACH_LANE (lane, step->active) step->dst[0][lane] = result;
}
