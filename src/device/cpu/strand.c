#include "device/cpu/strand.h"

#include <string.h>

#include "base/bits.h"
#include "device/cpu/fibre.h"
#include "device/cpu/support.h"
#include "device/host/rendezvous.h"
#include "device/host/sanitizer.h"

enum {
  MOST_WARPS = IR_MAX_BLOCK_THREADS / IR_WARP_SIZE,
  STACK_RESERVE = 128 * 1024, // for meanings, built-in functions and the C library
  STACK_STAGGER = 5 * 64,     // keeps the tops of the stacks in different cache sets
  // A copy of the fibre is never merged back, so short retry loops should end before one is made.
  TURNS_BEFORE_SPLIT = 16,
  TURNS_OF_WORK = 64,       // between yields of a loop that does more than spin
  ROUNDS_BEFORE_TURN = 256, // of a block that polls but moves, before other blocks get their turn
};

typedef enum strand_state { READY, POLLING, AT_BARRIER, MEETING, SPLITTING, FINISHED } strand_state;

typedef struct strand {
  struct strand *next;
  void *stack_pointer;
  uint8_t *saved; // its stack, while another strand has the warp's
  strand_state state;
  uint32_t lanes;

  host_ticket ticket;
} strand;

typedef struct warp {
  cpu_warp view; // first; it describes `current`
  struct crew *crew;
  strand *strands, *current; // the current one's stack is in place
  strand first;
  uint32_t alive;   // as last reported to the barriers
  uint32_t leaving; // the lanes for the new strand, while SPLITTING
  uint8_t *stack_top;
  host_rendezvous rendezvous;
} warp;

// A block's warps. It is at the start of the scratch memory, and the stacks follow.
typedef struct crew {
  host_block *block;
  cpu_entry *entry;
  void *scheduler; // its stack pointer
  uint32_t count, unfinished, stacks_used;
  uint8_t *spare_stack; // of a warp that has finished, and so likely in the cache
  bool moved;           // in this round, something other than a repeated poll happened
  warp warps[MOST_WARPS];
} crew;

static size_t stack_pitch(size_t stack_bytes) {
  return align_up(stack_bytes + STACK_RESERVE, 4096) + STACK_STAGGER;
}

size_t cpu_strands_scratch_bytes(uint32_t warps, size_t stack_bytes) {
  return sizeof(crew) + warps * stack_pitch(stack_bytes);
}

// On a fibre:

static void suspend(warp *w, strand_state state) {
  w->current->state = state;
  cpu_fibre_switch(&w->current->stack_pointer, w->crew->scheduler);
}

// Tells the barriers about the lanes that compiled code has cleared.
static void report_exits(warp *w) {
  uint32_t gone = w->current->lanes & ~w->view.live;
  if (!gone) return;
  w->current->lanes = w->view.live;
  w->alive &= ~gone;
  w->crew->moved = true;
  host_barriers_exit(&w->crew->block->cta, w->view.index * IR_WARP_SIZE, gone);
  if (w->rendezvous.waiting) host_rendezvous_exit(&w->rendezvous, w->alive);
}

// Lets the lanes that are not active go on alone. Returns twice if there are any: false for them.
static bool split_off(warp *w, uint32_t active) {
  w->leaving = w->view.live & ~active;
  if (w->leaving) suspend(w, SPLITTING);
  return w->view.live & active;
}

static void run_warp(void *argument) {
  warp *w = argument;
  w->crew->entry(&w->crew->block->cta, &w->view);
  w->view.live = 0;
  report_exits(w);
  suspend(w, FINISHED);
}

static ir_step step_of(warp *w, const ir_form *form, uint32_t active) {
  return (ir_step){.form = form,
                   .cta = &w->crew->block->cta,
                   .first_thread = w->view.index * IR_WARP_SIZE,
                   .active = active};
}

void cpu_barrier(cpu_warp *view, const ir_form *form, uint32_t active, cpu_lanes *operands) {
  warp *w = (warp *)view;
  uint64_t *pointers[form->dst_count + form->src_count + 1];
  ir_step step = step_of(w, form, active);
  cpu_point_at_operands(&step, pointers, operands);
  report_exits(w);
  w->crew->moved = true;
  host_ticket ticket = host_barrier_arrive(&step);
  if (!host_barrier_passed(step.cta, ticket)) {
    if (!split_off(w, active)) return;
    w->current->ticket = ticket;
    suspend(w, AT_BARRIER);
  }
  if (form->dst_count) host_barrier_leave(&step, ticket);
}

void cpu_sync_threads(cpu_warp *view, uint32_t active) {
  static const ir_form form = {
      .op = IR_OP_BAR, .words = {IR_W_SYNC, IR_W_ALIGNED}, .src_count = 1, .groups = {1}};
  static cpu_lanes barrier_zero;
  cpu_barrier(view, &form, active, &barrier_zero);
}

// An arrival, kept off the stack because another strand may have that when it is answered.
typedef struct meeting {
  ir_step step;
  cpu_lanes operands[];
} meeting;

void cpu_meet(cpu_warp *view, const ir_form *form, uint32_t active, cpu_lanes *operands) {
  warp *w = (warp *)view;
  report_exits(w);
  w->crew->moved = true;
  if (!split_off(w, active)) return;
  size_t count = (size_t)form->dst_count + form->src_count;
  meeting *m = host_block_allocate(w->crew->block,
                                   sizeof *m + count * (sizeof(cpu_lanes) + sizeof(uint64_t *)));
  if (!m) cpu_fault(&w->crew->block->cta, IR_FAULT_STACK);
  memcpy(m->operands, operands, count * sizeof(cpu_lanes));
  m->step = step_of(w, form, active);
  cpu_point_at_operands(&m->step, (uint64_t **)(m->operands + count), m->operands);
  host_rendezvous_arrive(&w->rendezvous, &m->step, w->alive);
  // Lanes with different masks are let go at different times, and those may be needed by the rest.
  for (uint32_t waiting = 0; (waiting = w->rendezvous.waiting & w->view.live);) {
    if (!split_off(w, waiting)) {
      memcpy(operands, m->operands, form->dst_count * sizeof(cpu_lanes));
      return;
    }
    suspend(w, MEETING);
  }
  memcpy(operands, m->operands, form->dst_count * sizeof(cpu_lanes));
  host_block_free(m);
}

// A loop's state is how many lanes went round it last, and above that how often as many have.
uint32_t cpu_poll(cpu_warp *view, uint32_t active, uint32_t state, uint32_t works) {
  enum { LANE_COUNTS = 64 };
  warp *w = (warp *)view;
  report_exits(w);
  uint32_t lanes = (uint32_t)__builtin_popcount(active);
  uint32_t turns = state % LANE_COUNTS == lanes ? state / LANE_COUNTS : 0;
  w->crew->moved |= turns == 0 || works;
  turns++;
  if (w->view.live & ~active) {
    if (turns >= TURNS_BEFORE_SPLIT) split_off(w, active);
  } else if (!works || turns % TURNS_OF_WORK == 0) {
    suspend(w, POLLING);
  }
  return turns * LANE_COUNTS + lanes;
}

// On the scheduler's stack:

static size_t stack_depth(const warp *w, const strand *s) {
  return (size_t)(w->stack_top - (uint8_t *)s->stack_pointer);
}

static void save_stack(warp *w, strand *s) {
  host_sanitizer_forget(s->stack_pointer, stack_depth(w, s));
  s->saved = host_block_allocate(w->crew->block, stack_depth(w, s));
  if (!s->saved) cpu_fault(&w->crew->block->cta, IR_FAULT_STACK);
  memcpy(s->saved, s->stack_pointer, stack_depth(w, s));
}

// The new strand comes right after the current one, and so runs next.
static void copy_strand(warp *w) {
  strand *old = w->current, *copy = host_block_allocate(w->crew->block, sizeof *copy);
  if (!copy) cpu_fault(&w->crew->block->cta, IR_FAULT_STACK);
  old->state = READY;
  *copy = *old;
  copy->lanes = w->leaving;
  old->lanes &= ~w->leaving;
  old->next = copy;
  w->crew->moved = true;
  save_stack(w, copy);
}

static void resume(warp *w, strand *s) {
  if (w->current != s) {
    if (w->current) save_stack(w, w->current);
    host_sanitizer_forget(s->stack_pointer, stack_depth(w, s));
    memcpy(s->stack_pointer, s->saved, stack_depth(w, s));
    host_block_free(s->saved);
    w->current = s;
  }
  for (;;) {
    w->view.live = s->lanes;
    w->view.others = w->alive & ~s->lanes;
    host_sanitizer_enter_fibre(w->crew, (size_t)(w->stack_top - (uint8_t *)w->crew));
    cpu_fibre_switch(&w->crew->scheduler, s->stack_pointer);
    host_sanitizer_leave_fibre();
    if (s->state != SPLITTING) return;
    copy_strand(w);
  }
}

static void give_stack(crew *c, warp *w, size_t stack_bytes) {
  size_t pitch = stack_pitch(stack_bytes);
  w->stack_top = c->spare_stack ? c->spare_stack : (uint8_t *)(c + 1) + ++c->stacks_used * pitch;
  c->spare_stack = NULL;
  host_sanitizer_forget(w->stack_top - pitch, pitch);
  w->view.stack_limit = (uintptr_t)w->stack_top - stack_bytes / 2;
  w->first.stack_pointer = cpu_fibre_prepare(w->stack_top, run_warp, w);
}

static bool can_run(const warp *w, const strand *s) {
  if (s->state == AT_BARRIER) return host_barrier_passed(&w->crew->block->cta, s->ticket);
  return s->state != MEETING || (s->lanes & ~w->rendezvous.waiting);
}

// Gives each strand a turn. Returns whether one waits for something outside the block.
static bool run_strands(crew *c, warp *w) {
  bool looks_outside = false;
  for (strand **link = &w->strands; *link;) {
    strand *s = *link;
    if (can_run(w, s)) {
      c->moved |= s->state != POLLING;
      resume(w, s);
    }
    looks_outside |=
        s->state == POLLING || (s->state == AT_BARRIER && s->ticket.barrier == HOST_TICKET_CLUSTER);
    if (s->state != FINISHED) {
      link = &s->next;
      continue;
    }
    *link = s->next;
    w->current = NULL;
    if (s != &w->first) host_block_free(s);
  }
  if (!w->strands) {
    c->unfinished--;
    c->spare_stack = w->stack_top;
  }
  return looks_outside;
}

static void start_crew(crew *c, host_block *block, cpu_entry *entry) {
  const uint32_t *size = block->cta.grid->block;
  uint32_t threads = size[0] * size[1] * size[2];
  c->block = block;
  c->entry = entry;
  c->count = c->unfinished = (uint32_t)divide_up(threads, IR_WARP_SIZE);
  c->stacks_used = 0;
  c->spare_stack = NULL;
  host_barriers_start(&block->cta);
  for (uint32_t i = 0; i < c->count; i++) {
    warp *w = &c->warps[i];
    w->view.index = i;
    w->crew = c;
    w->alive = (uint32_t)low_mask(threads - i * IR_WARP_SIZE);
    w->first = (strand){.lanes = w->alive};
    w->strands = w->current = &w->first;
    w->stack_top = NULL;
    w->rendezvous.waiting = 0;
  }
}

host_outcome cpu_strands_run(host_block *block, cpu_entry *entry, size_t stack_bytes) {
  crew *c = (crew *)block->scratch;
  if (!block->started) start_crew(c, block, entry);
  for (unsigned polling_rounds = 0; c->unfinished;) {
    bool looks_outside = c->moved = false;
    for (uint32_t turn = 0; turn < c->count; turn++) {
      warp *w = &c->warps[host_warp_at(block, turn, c->count)];
      if (!w->stack_top) give_stack(c, w, stack_bytes);
      if (w->strands) looks_outside |= run_strands(c, w);
    }
    if (!looks_outside && !c->moved) cpu_fault(&block->cta, IR_FAULT_DEADLOCK);
    if (looks_outside && (!c->moved || ++polling_rounds == ROUNDS_BEFORE_TURN)) {
      block->idle = !c->moved && !polling_rounds;
      return HOST_WAITING;
    }
  }
  return HOST_DONE;
}
