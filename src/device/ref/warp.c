#include "device/ref/warp.h"

#include <string.h>

// How often lanes go round polling loops before they let others run. It is more than 32, so that a
// warp that contends with itself in a compare-and-swap loop leaves the loop together.
enum { PATIENCE = 64 };

// How often a warp goes round other loops in one turn. A GPU's warps keep roughly in step, and
// programs that lack a barrier after a long loop depend on that.
enum { ROUNDS_PER_TURN = 8 };

static const uint32_t all_lanes = UINT32_MAX;

// The lanes that are running.
typedef struct group {
  ref_warp *warp;
  uint32_t lanes;
  uint32_t pc;
  uint32_t base;  // the function's first register
  uint64_t rival; // the earliest position of any other ready lane
} group;

// Lanes in a deeper call come first, so that a call returns before its callers' other lanes go on.
static uint64_t position_of(uint32_t base, uint32_t pc) {
  return (uint64_t)~base << 32 | pc;
}

static uint32_t base_of(uint64_t position) {
  return ~(uint32_t)(position >> 32);
}

static uint64_t *array_at(const ref_warp *warp, uint32_t base, ref_operand operand) {
  return operand >= REF_CONSTANT ? warp->program->constants[operand - REF_CONSTANT]
                                 : warp->registers[base + operand];
}

static uint64_t *array_of(const group *g, ref_operand operand) {
  return array_at(g->warp, g->base, operand);
}

static void fill(uint64_t *to, uint32_t lanes, uint64_t value) {
  if (lanes == all_lanes)
    for (unsigned lane = 0; lane < IR_WARP_SIZE; lane++) to[lane] = value;
  else
    IR_EACH_LANE (lane, lanes) to[lane] = value;
}

static void offset(uint64_t *restrict to, const uint64_t *restrict from, uint32_t lanes,
                   uint64_t mask, uint64_t value) {
  if (lanes == all_lanes)
    for (unsigned lane = 0; lane < IR_WARP_SIZE; lane++) to[lane] = (from[lane] & mask) + value;
  else
    IR_EACH_LANE (lane, lanes) to[lane] = (from[lane] & mask) + value;
}

static const ir_step *bind(const group *g, const ref_op *op, ref_step *bound) {
  for (unsigned i = 0; i < op->dst_count + op->src_count; i++)
    bound->arrays[i] = array_of(g, op->operands[i]);
  bound->step = (ir_step){.form = op->form,
                          .cta = g->warp->cta,
                          .first_thread = g->warp->first_thread,
                          .active = g->lanes,
                          .dst = bound->arrays,
                          .src = (const uint64_t *const *)bound->arrays + op->dst_count};
  return &bound->step;
}

static void read_special(const group *g, const ref_op *op) {
  const ref_warp *warp = g->warp;
  uint64_t *result = array_of(g, op->operands[0]);
  if (ir_specials[op->id].variation != IR_VARIES_BY_THREAD)
    fill(result, g->lanes, ir_special_value(warp->cta, warp->first_thread, op->id));
  else
    IR_EACH_LANE (lane, g->lanes)
      result[lane] = ir_special_value(warp->cta, warp->first_thread + lane, op->id);
}

// The functions below say whether the group goes on. If not, its lanes' positions have been saved.

static bool stop_at(const group *g, uint32_t pc) {
  fill(g->warp->positions, g->lanes, position_of(g->base, pc));
  return false;
}

static bool go_to(group *g, uint32_t pc) {
  g->pc = pc;
  return position_of(g->base, pc) < g->rival || stop_at(g, pc);
}

static bool branch(group *g, const ref_op *op) {
  const uint64_t *condition = array_of(g, op->operands[0]);
  uint32_t taken = 0;
  IR_EACH_LANE (lane, g->lanes) taken |= (uint32_t)(condition[lane] & 1) << lane;
  if (taken == g->lanes || !taken) return go_to(g, op->targets[!taken]);
  fill(g->warp->positions, taken, position_of(g->base, op->targets[0]));
  fill(g->warp->positions, g->lanes & ~taken, position_of(g->base, op->targets[1]));
  return false;
}

static bool repeat(group *g, const ref_op *op) {
  if (++g->warp->repeats < PATIENCE) return go_to(g, op->targets[0]);
  g->warp->repeats = 0;
  g->warp->yielded |= g->lanes;
  return stop_at(g, op->targets[0]);
}

// A turn in which some lanes have yielded is not cut short, so that all the others get to run.
static bool jump(group *g, const ref_op *op) {
  ref_warp *warp = g->warp;
  if (op->targets[0] > g->pc || warp->yielded || ++warp->rounds < ROUNDS_PER_TURN)
    return go_to(g, op->targets[0]);
  warp->has_worked = true;
  return stop_at(g, op->targets[0]);
}

// There is always one, as some lane is not waiting.
static ref_step *unused_arrival(ref_warp *warp) {
  uint32_t used = 0;
  IR_EACH_LANE (lane, warp->rendezvous.waiting)
    used |= 1U << ((const ref_step *)warp->rendezvous.steps[lane] - warp->arrivals);
  return &warp->arrivals[__builtin_ctz(~used)];
}

static bool sync_warp(group *g, const ref_op *op) {
  host_rendezvous *rendezvous = &g->warp->rendezvous;
  uint32_t waiting = rendezvous->waiting;
  host_rendezvous_arrive(rendezvous, bind(g, op, unused_arrival(g->warp)), g->warp->alive);
  return rendezvous->waiting == waiting ? go_to(g, g->pc + 1) : stop_at(g, g->pc + 1);
}

static bool arrive_at_barrier(const group *g, const ref_op *op) {
  ref_step bound;
  host_ticket ticket = host_barrier_arrive(bind(g, op, &bound));
  IR_EACH_LANE (lane, g->lanes) g->warp->tickets[lane] = ticket;
  g->warp->at_barrier |= g->lanes;
  return stop_at(g, g->pc + 1);
}

static void clear_registers(ref_warp *warp, uint32_t base, const ref_function *f, uint32_t lanes) {
  for (uint32_t i = REF_FIRST_REGISTER; i < f->zeroed_end; i++)
    fill(warp->registers[base + i], lanes, 0);
}

static void check_stack(const ref_warp *warp, uint32_t lane, uint64_t frame_end) {
  const ir_grid *grid = warp->cta->grid;
  if (frame_end > (warp->first_thread + lane + 1ULL) * grid->stack_bytes)
    grid->fault(warp->cta, IR_FAULT_STACK);
}

static bool call(group *g, const ref_op *op) {
  ref_warp *warp = g->warp;
  const ref_function *callee = op->callee;
  uint32_t base = g->base + op->caller->register_count;
  if (base + callee->register_count > warp->register_capacity)
    warp->cta->grid->fault(warp->cta, IR_FAULT_STACK);
  ref_lanes *frame = warp->registers + base;
  offset(frame[REF_FRAME_ADDRESS], array_of(g, REF_FRAME_ADDRESS), g->lanes, UINT64_MAX,
         op->caller->frame_bytes);
  IR_EACH_LANE (lane, g->lanes)
    check_stack(warp, lane, frame[REF_FRAME_ADDRESS][lane] + callee->frame_bytes);
  fill(frame[REF_RETURN_POSITION], g->lanes, position_of(g->base, g->pc));
  clear_registers(warp, base, callee, g->lanes);
  for (unsigned i = 0; i < op->src_count && i < callee->param_count; i++) {
    const uint64_t *argument = array_of(g, op->operands[op->dst_count + i]);
    offset(frame[callee->params[i]], argument, g->lanes, UINT32_MAX, 0);
  }
  g->base = base;
  return go_to(g, callee->entry);
}

// Lanes that met inside a function may have come from different calls.
static bool return_to_callers(const group *g, const ref_op *op) {
  ref_warp *warp = g->warp;
  IR_EACH_LANE (lane, g->lanes) {
    uint64_t position = array_of(g, REF_RETURN_POSITION)[lane];
    const ref_op *site = &warp->program->ops.items[(uint32_t)position];
    for (unsigned i = 0; i < site->dst_count; i++)
      array_at(warp, base_of(position), site->operands[i])[lane] =
          i < op->src_count ? array_of(g, op->operands[i])[lane] : 0;
    warp->positions[lane] = position + 1;
  }
  return false;
}

static bool exit_lanes(const group *g) {
  ref_warp *warp = g->warp;
  warp->alive &= ~g->lanes;
  host_rendezvous_exit(&warp->rendezvous, warp->alive);
  host_barriers_exit(warp->cta, warp->first_thread, g->lanes);
  return false;
}

static bool execute(group *g, const ref_op *op) {
  const ir_grid *grid = g->warp->cta->grid;
  ref_step bound;
  switch (op->kind) {
  case REF_MEANING: op->meaning(bind(g, op, &bound)); break;
  case REF_OFFSET:
    offset(array_of(g, op->operands[0]), array_of(g, op->operands[1]), g->lanes, op->mask,
           op->value);
    break;
  case REF_SYMBOL:
    fill(array_of(g, op->operands[0]), g->lanes, grid->symbols[op->id] + op->value);
    break;
  case REF_PARAMS:
    fill(array_of(g, op->operands[0]), g->lanes, (uint64_t)grid->params + op->value);
    break;
  case REF_SPECIAL: read_special(g, op); break;
  case REF_BARRIER_RESULT:
    host_barrier_leave(bind(g, op, &bound), g->warp->tickets[__builtin_ctz(g->lanes)]);
    break;
  case REF_WARP_SYNC: return sync_warp(g, op);
  case REF_BARRIER: return arrive_at_barrier(g, op);
  case REF_JUMP: return jump(g, op);
  case REF_BRANCH: return branch(g, op);
  case REF_REPEAT: return repeat(g, op);
  case REF_CALL: return call(g, op);
  case REF_RETURN: return return_to_callers(g, op);
  case REF_EXIT: return exit_lanes(g);
  }
  g->pc++;
  return true;
}

static void pass_barriers(ref_warp *warp) {
  host_ticket known = {HOST_TICKET_NONE, 0};
  bool has_passed = true;
  IR_EACH_LANE (lane, warp->at_barrier) {
    if (memcmp(&known, &warp->tickets[lane], sizeof known) != 0) {
      known = warp->tickets[lane];
      has_passed = host_barrier_passed(warp->cta, known);
    }
    if (has_passed) warp->at_barrier &= ~(1U << lane);
  }
}

// The ready lanes at the earliest position, if there are any.
static bool choose_group(ref_warp *warp, group *g) {
  pass_barriers(warp);
  uint32_t ready = warp->alive & ~(warp->at_barrier | warp->yielded | warp->rendezvous.waiting);
  uint64_t earliest = UINT64_MAX;
  *g = (group){.warp = warp, .rival = UINT64_MAX};
  IR_EACH_LANE (lane, ready) {
    uint64_t position = warp->positions[lane];
    if (position < earliest) {
      g->rival = earliest;
      g->lanes = 0;
      earliest = position;
    }
    if (position == earliest)
      g->lanes |= 1U << lane;
    else if (position < g->rival)
      g->rival = position;
  }
  g->base = base_of(earliest);
  g->pc = (uint32_t)earliest;
  return ready;
}

void ref_warp_run(ref_warp *warp) {
  const ref_op *ops = warp->program->ops.items;
  warp->yielded = warp->rounds = 0;
  warp->has_run = warp->has_worked = false;
  for (group g; warp->rounds < ROUNDS_PER_TURN && choose_group(warp, &g);) {
    warp->has_run = true;
    do warp->has_worked |= ops[g.pc].is_work;
    while (execute(&g, &ops[g.pc]));
  }
}

void ref_warp_start(ref_warp *warp, uint32_t lanes) {
  const ref_function *kernel = warp->program->functions;
  warp->alive = lanes;
  warp->at_barrier = warp->repeats = warp->rendezvous.waiting = 0;
  fill(warp->positions, lanes, position_of(0, kernel->entry));
  IR_EACH_LANE (lane, lanes)
    warp->registers[REF_FRAME_ADDRESS][lane] =
        (uint64_t)(warp->first_thread + lane) * warp->cta->grid->stack_bytes;
  clear_registers(warp, 0, kernel, lanes);
}
