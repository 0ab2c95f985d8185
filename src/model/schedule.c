#include "model/schedule.h"

#include "ir/opcode.h"

enum {
  BUSY_REGISTERS = 14, // that hold other things than loads
  LEAST_SPARE = 8,
  VECTOR_BYTES = 16,
  MERGE_WINDOW = 64,   // instructions
  UNROLLED_SIZE = 160, // machine instructions
  MOST_TURNS = 4,
  PREDICATED_TURNS = 3,
  PREDICATED_SIZE = 10,  // a branch round a block of no more instructions becomes their guard
  TEXTURE_LATENCY = 100, // beyond that of the memory behind it
};

// When something is ready: a time within a phase. It counts only in the block that set it.
typedef struct model_moment {
  const ir_block *block;
  uint32_t phase;
  float time;
} moment;

typedef struct placing {
  const model_scheduler *s;
  const ir_block *block;
  model_schedule result;
  moment far_store, shared_store; // the latest of each
  moment slow_end; // of the latest instruction with a slow path, whose branch the next must follow
  moment stop;     // the latest instruction that no load is moved above
  uint32_t far_load;       // the phase in which all loads have arrived
  uint32_t floor;          // the earliest phase that has room for a load
  uint32_t filling, words; // the latest with one, and how much it loads
  uint32_t loaded_words;
  bool is_in_order; // it has something that unrolling cannot move a load past
} placing;

model_scheduler model_scheduler_new(arena *a, const model_gpu *gpu, const ir_function *function,
                                    uint32_t registers) {
  return (model_scheduler){a, gpu, model_find_values(a, function),
                           MAX_OF(registers, BUSY_REGISTERS + LEAST_SPARE) - BUSY_REGISTERS,
                           ARENA_ARRAY(a, moment, function->registers.count)};
}

static moment later(moment a, moment b) {
  return b.phase > a.phase || (b.phase == a.phase && b.time > a.time) ? b : a;
}

static moment ready_at(const placing *p, ir_operand x) {
  if (x.kind != IR_REG) return (moment){0};
  if (p->s->ready[x.id].block == p->block) return p->s->ready[x.id];
  return (moment){.phase = p->s->values.is_awaited[x.id]};
}

static bool is_scalar_shared(const ir_instr *instr) {
  const ir_form *form = &instr->form;
  return (form->op == IR_OP_LD || form->op == IR_OP_ST) && ir_reach_of(form) == IR_REACH_SHARED &&
         form->dst_count + form->src_count == 2 && !ir_is_ordered(form) &&
         ir_type_bits(form->types[0]) >= 32;
}

// The later access of the same kind that is `distance` bytes on, or NULL.
static model_step *neighbour(const model_schedule *schedule, model_step *first, int64_t distance) {
  ir_operand wanted = first->instr->src[0];
  wanted.value += distance;
  const model_step *end = schedule->steps.items + schedule->steps.count;
  unsigned passed = 0;
  for (model_step *step = first + 1; step < end && passed < MERGE_WINDOW; step++) {
    const ir_instr *instr = step->instr;
    passed += instr->form.op != IR_OP_PROBE;
    if (step->cost.kind != MODEL_IS_SHARED && step->cost.kind != MODEL_IS_ATOMIC) continue;
    if (instr->form.op != first->instr->form.op) return NULL;
    if (step->widening == 1 && is_scalar_shared(instr) && ir_same_operand(instr->src[0], wanted) &&
        instr->form.types[0] == first->instr->form.types[0])
      return step;
  }
  return NULL;
}

static void merge_shared(const model_values *values, const model_schedule *schedule) {
  VEC_EACH (step, &schedule->steps) {
    if (!step->widening || !is_scalar_shared(step->instr)) continue;
    unsigned bytes = ir_type_bits(step->instr->form.types[0]) / 8, found = 1;
    unsigned aligned = 1U << MIN_OF(model_zero_bits(values, step->instr->src[0]), 4U);
    model_step *parts[VECTOR_BYTES / 4] = {step};
    while (found < aligned / bytes && (parts[found] = neighbour(schedule, step, found * bytes)))
      found++;
    step->widening = found == 3 ? 2 : found;
    for (unsigned i = 1; i < step->widening; i++) {
      parts[i]->widening = 0;
      parts[i]->cost.uses[MODEL_PIPE_ISSUE] = 0;
    }
  }
}

static model_phase *phase_at(placing *p, uint32_t index) {
  while (p->result.phases.count <= index)
    VEC_PUSH(p->s->arena, &p->result.phases, (model_phase){0});
  return &p->result.phases.items[index];
}

static void charge(placing *p, moment start, const model_cost *cost) {
  model_phase *phase = phase_at(p, start.phase);
  for (unsigned pipe = 0; pipe < MODEL_PIPES; pipe++)
    phase->cycles[pipe] += cost->uses[pipe] * (float)model_pipe_cycles(p->s->gpu, pipe);
  phase->latency = MAX_OF(phase->latency, start.time + cost->latency);
}

static moment place_load(placing *p, const ir_instr *instr, moment start) {
  bool is_fixed = ir_has(&instr->form, IR_W_NC) || instr->form.op == IR_OP_TEX;
  start = later(later(start, p->stop), is_fixed ? start : p->far_store);
  uint32_t words = 0;
  for (const ir_operand *x = instr->dst; x < instr->dst + instr->form.dst_count; x++)
    if (x->kind == IR_REG && p->s->values.uses[x->id])
      words += divide_up(ir_register_bits(p->s->values.function, *x), 32);
  p->loaded_words += words;
  if (start.phase > p->filling) p->filling = start.phase, p->words = 0;
  if (p->words && p->words + words > p->s->spare_registers) p->floor = ++p->filling, p->words = 0;
  start = later(start, (moment){.phase = p->floor});
  if (start.phase == p->filling) p->words += words;
  p->far_load = MAX_OF(p->far_load, start.phase + 1);
  return start;
}

static void place(placing *p, model_step *step) {
  const ir_instr *instr = step->instr;
  ir_op op = instr->form.op;
  moment start = ready_at(p, instr->guard);
  for (unsigned i = 0; i < instr->form.src_count; i++)
    start = later(start, ready_at(p, instr->src[i]));
  model_kind kind = step->cost.kind;
  bool is_load = model_is_far_load(instr);
  bool is_shared = kind == MODEL_IS_SHARED || (kind == MODEL_IS_ATOMIC && !is_load &&
                                               ir_reach_of(&instr->form) == IR_REACH_SHARED);
  bool is_far = !is_shared && (kind == MODEL_IS_GLOBAL || kind == MODEL_IS_ATOMIC);
  bool is_wait = op == IR_OP_CP_ASYNC_WAIT_ALL || op == IR_OP_MEMBAR || op == IR_OP_FENCE ||
                 (op == IR_OP_CP_ASYNC_WAIT && !instr->src[0].value);
  if (is_load) start = place_load(p, instr, start);
  if (is_wait) start = later(start, (moment){.phase = MAX_OF(p->far_load, 1)});
  if (op == IR_OP_CP_ASYNC) start = later(start, p->stop);
  if (op == IR_OP_CP_ASYNC) p->far_load = MAX_OF(p->far_load, start.phase + 1);
  bool stops = is_wait || step->cost.has_slow_path;
  if (step->cost.has_slow_path) {
    start = later(start, p->slow_end);
    p->slow_end = (moment){p->block, start.phase, start.time + step->cost.latency};
  }
  if (stops) p->stop = later(p->stop, start);
  if (is_shared || kind == MODEL_IS_BARRIER) start = later(start, p->shared_store);
  if (is_shared && instr->form.dst_count) step->cost.latency = (float)p->s->gpu->shared_latency;
  if (is_shared && op != IR_OP_LD && op != IR_OP_LDMATRIX) p->shared_store = start;
  if (is_far && op != IR_OP_LD && op != IR_OP_WMMA_LOAD) p->far_store = later(p->far_store, start);
  p->is_in_order |= stops || kind == MODEL_IS_BARRIER || op == IR_OP_CALL ||
                    (is_far && op != IR_OP_LD) || (op == IR_OP_LD && ir_is_ordered(&instr->form));

  step->phase = start.phase;
  charge(p, start, &step->cost);
  phase_at(p, start.phase)->shared_accesses += is_shared;
  phase_at(p, start.phase)->has_far_accesses |= is_far || is_load;
  phase_at(p, start.phase)->fetches |= is_load && kind == MODEL_IS_TEXTURE;
  moment end = {p->block, start.phase, start.time + step->cost.latency};
  if (is_load)
    end = (moment){p->block, start.phase + 1, kind == MODEL_IS_TEXTURE ? TEXTURE_LATENCY : 0};
  for (const ir_operand *x = instr->dst; x < instr->dst + instr->form.dst_count; x++)
    if (x->kind == IR_REG) p->s->ready[x->id] = end;
}

// Whether `side` is a short block between a branch and the branch's other target.
static bool is_predicated(const ir_block *side, const ir_block *other) {
  if (side->ending != IR_JUMP) return false;
  unsigned size = 0;
  IR_EACH_INSTR (instr, side) size += instr->form.op != IR_OP_PROBE;
  const ir_block *next = side->succs.items[0];
  return size <= PREDICATED_SIZE &&
         (next == other || (other->ending == IR_JUMP && next == other->succs.items[0]));
}

static void place_ending(placing *p) {
  const ir_block *block = p->block;
  model_cost cost = model_ending_cost(block);
  if (block->ending != IR_BRANCH) {
    charge(p, (moment){.phase = p->result.phases.count - 1}, &cost);
    return;
  }
  ir_block *const *to = block->succs.items;
  if (is_predicated(to[0], to[1]) || is_predicated(to[1], to[0])) cost = (model_cost){.uses = {1}};
  moment start =
      later(ready_at(p, block->condition), (moment){.phase = p->result.phases.count - 1});
  charge(p, start, &cost);
}

static bool counts_evenly(const placing *p) {
  const ir_block *block = p->block;
  const ir_instr *test =
      block->condition.kind == IR_REG ? p->s->values.def[block->condition.id] : NULL;
  if (!test || test->form.op != IR_OP_SETP) return false;
  IR_EACH_INSTR (instr, block) {
    if (instr->form.op == IR_OP_ADD && instr->src[1].kind == IR_IMM &&
        (ir_same_operand(instr->dst[0], test->src[0]) ||
         ir_same_operand(instr->dst[0], test->src[1])))
      return true;
  }
  return false;
}

static bool is_guarded_side(const ir_block *block) {
  const ir_block *from = block->preds.count == 1 ? block->preds.items[0] : NULL;
  return from && from->ending == IR_BRANCH &&
         is_predicated(block, from->succs.items[from->succs.items[0] == block]);
}

// A loop of one block that counts by a constant is unrolled further.
static uint32_t turns_of(const placing *p) {
  const ir_block *block = p->block;
  if (!p->is_in_order && p->far_load == 1 && is_guarded_side(block)) return PREDICATED_TURNS;
  if (block->ending != IR_BRANCH ||
      (block->succs.items[0] != block && block->succs.items[1] != block) || !counts_evenly(p))
    return 1;
  if (p->is_in_order || p->far_load != 1 || ready_at(p, block->condition).phase) return 1;
  float size = 0;
  VEC_EACH (phase, &p->result.phases) size += phase->cycles[MODEL_PIPE_ISSUE];
  uint32_t turns = MOST_TURNS;
  while (turns > 1 &&
         ((float)turns * size > UNROLLED_SIZE || turns * p->loaded_words > p->s->spare_registers))
    turns /= 2;
  return turns;
}

model_schedule model_schedule_block(const model_scheduler *s, const ir_block *block) {
  placing p = {s, block, .floor = 0};
  IR_EACH_INSTR (instr, block)
    VEC_PUSH(s->arena, &p.result.steps,
             (model_step){instr, model_cost_of(&s->values, instr), 0, 1});
  merge_shared(&s->values, &p.result);
  phase_at(&p, 0);
  VEC_EACH (step, &p.result.steps) {
    if (step->instr->form.op != IR_OP_PROBE) place(&p, step);
  }
  place_ending(&p);
  p.result.turns = turns_of(&p);
  VEC_EACH (phase, &p.result.phases) {
    for (unsigned pipe = 0; pipe < MODEL_PIPES; pipe++)
      phase->latency = MAX_OF(phase->latency, phase->cycles[pipe]);
  }
  return p.result;
}
