#include "model/walk.h"

#include <math.h>

#include "base/bitset.h"
#include "ir/analysis/values.h"
#include "ir/opcode.h"

enum {
  MOST_STEPS = 30000, // instructions, after which loops are no longer looked into
  MOST_OPERANDS = 8,
  MOST_TURNS = 34, // of a loop that does not count evenly, such as one that halves
  ASSUMED_TURNS = 8,
  LEAST_SKIP = 3,
};

#define RARE 0.001F // the chance of a branch to a slow path

// How likely each lane is to come.
typedef struct flow {
  float lanes[IR_WARP_SIZE];
} flow;

struct model_walk {
  const model_walker *walker;
  arena arena;
  model_value *registers;
  model_value *gaps; // for a predicate: the difference of the integers that were compared
  flow *arriving;    // by block
  uint32_t steps;
};

// What one turn of a loop has found out about its end.
typedef struct turn {
  const ir_loop *loop;
  bool must_leave;
  bool has_blind_exit;
  model_value gap; // at its last exit that is known
  uint32_t lanes;  // that stayed there
} turn;

static uint32_t lanes_of(const flow *f, float *most) {
  uint32_t lanes = 0;
  *most = 0;
  for (unsigned l = 0; l < IR_WARP_SIZE; l++) {
    lanes |= (uint32_t)(f->lanes[l] > 0) << l;
    *most = MAX_OF(*most, f->lanes[l]);
  }
  return lanes;
}

model_value model_walk_value(const model_walk *w, ir_operand x) {
  model_value value = {.is_known = true};
  if (x.kind == IR_REG) value = w->registers[x.id];
  if (x.kind == IR_SPECIAL && ir_specials[x.id].variation == IR_VARIES_WITH_TIME)
    return (model_value){0};
  // Variables get addresses far from each other and from any that is real.
  uint64_t offset =
      x.kind == IR_SYMBOL ? ((x.id + 1ULL) << 48) + (uint64_t)x.value : (uint64_t)x.value;
  for (unsigned l = 0; l < IR_WARP_SIZE; l++)
    value.lanes[l] += x.kind == IR_SPECIAL
                          ? ir_special_value(w->walker->cta, w->walker->first_thread + l, x.id)
                          : offset;
  return value;
}

static bool load_parameter(const model_walk *w, const ir_instr *instr, model_value *results) {
  const uint8_t *params = w->walker->cta->grid->params;
  if (!params || instr->src[0].kind != IR_PARAMS) return false;
  unsigned bits = MIN_OF(ir_type_bits(instr->form.types[0]), 64U);
  uint64_t at = (uint64_t)instr->src[0].value, limit = w->walker->param_bytes;
  if (at > limit || at + instr->form.dst_count * bits / 8 > limit) return false;
  for (unsigned i = 0; i < instr->form.dst_count; i++) {
    uint64_t word = 0;
    memcpy(&word, params + at + i * bits / 8, bits / 8);
    if (ir_type_is_signed(instr->form.types[0])) word = (uint64_t)sign_extend(word, bits);
    for (unsigned l = 0; l < IR_WARP_SIZE; l++) results[i].lanes[l] = word;
  }
  return true;
}

static void note_gap(model_walk *w, const ir_instr *instr, const model_value *sources) {
  if (instr->dst[0].kind != IR_REG) return;
  model_value *gap = &w->gaps[instr->dst[0].id];
  unsigned bits = ir_type_bits(instr->form.types[0]);
  gap->is_known = instr->form.op == IR_OP_SETP && ir_type_is_integer(instr->form.types[0]) &&
                  sources[0].is_known && sources[1].is_known;
  for (unsigned l = 0; gap->is_known && l < IR_WARP_SIZE; l++)
    gap->lanes[l] = (uint64_t)sign_extend(sources[0].lanes[l] - sources[1].lanes[l], bits);
  for (unsigned i = 0; instr->form.types[0] == IR_PRED && i < instr->form.src_count; i++)
    if (instr->src[i].kind == IR_REG && w->gaps[instr->src[i].id].is_known)
      *gap = w->gaps[instr->src[i].id];
}

// Floats seldom decide a path or an address before data is loaded, so they are not computed.
static bool compute(model_walk *w, const ir_instr *instr, uint32_t lanes, model_value *results) {
  const ir_form *form = &instr->form;
  if (form->dst_count > MOST_OPERANDS || form->src_count > MOST_OPERANDS) return false;
  if (form->op == IR_OP_LD) return load_parameter(w, instr, results);
  if (form->op == IR_OP_CALL ||
      (form->op != IR_OP_CVTA && form->op != IR_OP_MOV && !ir_is_pure(instr)))
    return false;
  if (ir_types[form->types[0]].kind == IR_KIND_FLOAT) return false;
  model_value sources[MOST_OPERANDS];
  const uint64_t *src[MOST_OPERANDS];
  uint64_t *dst[MOST_OPERANDS];
  bool is_known = true;
  for (unsigned i = 0; i < form->src_count; i++) {
    sources[i] = model_walk_value(w, instr->src[i]);
    src[i] = sources[i].lanes;
    is_known &= sources[i].is_known;
  }
  note_gap(w, instr, sources);
  if (!is_known || !form->src_count) return false;
  if (form->op == IR_OP_CVTA) return results[0] = sources[0], true;
  if (ir_effects(form)) return false;
  for (unsigned i = 0; i < form->dst_count; i++) dst[i] = results[i].lanes;
  ir_meaning_of(form)(&(ir_step){form, NULL, w->walker->first_thread, lanes, dst, src});
  return true;
}

static void execute(model_walk *w, const ir_instr *instr, uint32_t lanes) {
  model_value results[MOST_OPERANDS];
  if (!instr->form.dst_count) return;
  if (instr->dst[0].kind == IR_REG && ir_types[instr->form.types[0]].kind == IR_KIND_FLOAT)
    w->gaps[instr->dst[0].id].is_known = false;
  bool is_known = compute(w, instr, lanes, results);
  for (unsigned i = 0; i < instr->form.dst_count; i++) {
    if (instr->dst[i].kind != IR_REG) continue;
    model_value *to = &w->registers[instr->dst[i].id];
    to->is_known = is_known;
    IR_EACH_LANE (l, is_known ? lanes : 0) to->lanes[l] = results[i].lanes[l];
  }
}

static uint32_t true_lanes(const model_value *predicate) {
  uint32_t lanes = 0;
  for (unsigned l = 0; l < IR_WARP_SIZE; l++) lanes |= (uint32_t)(predicate->lanes[l] & 1) << l;
  return lanes;
}

// The maths library keeps its rare cases in local memory, in calls, or behind a few blocks.
static bool looks_rare(const model_walk *w, const ir_block *block) {
  const ir_cfg *cfg = w->walker->cfg;
  const ir_function *function = w->walker->function;
  for (uint32_t i = block->index; i < MIN_OF(block->index + 4, function->blocks.count); i++) {
    if (block->preds.count > 1 || !ir_dominates(cfg, block, function->blocks.items[i])) break;
    IR_EACH_INSTR (instr, function->blocks.items[i]) {
      ir_op op = instr->form.op;
      if (op == IR_OP_CALL || op == IR_OP_TRAP ||
          (op == IR_OP_ST && ir_has(&instr->form, IR_W_LOCAL)))
        return true;
    }
  }
  return false;
}

static void send(model_walk *w, const ir_block *to, const flow *from, uint32_t lanes, float share) {
  IR_EACH_LANE (l, lanes) w->arriving[to->index].lanes[l] += share * from->lanes[l];
}

static void branch(model_walk *w, const ir_block *block, const flow *f, uint32_t lanes, turn *t) {
  ir_block *const *to = block->succs.items;
  model_value condition = model_walk_value(w, block->condition);
  bool stays[] = {ir_loop_contains(t->loop, to[0]), ir_loop_contains(t->loop, to[1])};
  uint32_t taken = true_lanes(&condition);
  if (stays[0] != stays[1]) {
    if (t->must_leave || !condition.is_known) taken = stays[0] != t->must_leave ? lanes : 0;
    t->has_blind_exit |= !condition.is_known;
    if (block->condition.kind == IR_REG && w->gaps[block->condition.id].is_known) {
      t->gap = w->gaps[block->condition.id];
      t->lanes = lanes & (stays[0] ? taken : ~taken);
    }
  } else if (!condition.is_known) {
    float share = looks_rare(w, to[0]) ? RARE : looks_rare(w, to[1]) ? 1 - RARE : 0.5F;
    send(w, to[0], f, lanes, share);
    send(w, to[1], f, lanes, 1 - share);
    return;
  }
  send(w, to[0], f, lanes & taken, 1);
  send(w, to[1], f, lanes & ~taken, 1);
}

static void walk_block(model_walk *w, const ir_block *block, double times, turn *t) {
  flow f = w->arriving[block->index];
  w->arriving[block->index] = (flow){0};
  float chance = 0;
  uint32_t lanes = lanes_of(&f, &chance);
  if (!lanes) return;
  const model_walker *walker = w->walker;
  IR_EACH_INSTR (instr, block) {
    if (instr->form.op == IR_OP_PROBE) continue;
    uint32_t own = lanes;
    if (instr->guard.kind == IR_REG && w->registers[instr->guard.id].is_known)
      own &= true_lanes(&w->registers[instr->guard.id]) ^ (instr->guard_negated ? UINT32_MAX : 0);
    if (!own) continue;
    walker->visit(walker->context, w, block, instr, own, times * chance);
    execute(w, instr, own);
    w->steps++;
  }
  walker->visit(walker->context, w, block, NULL, lanes, times * chance);
  if (block->ending == IR_BRANCH) branch(w, block, &f, lanes, t);
  if (block->ending == IR_JUMP) send(w, block->succs.items[0], &f, lanes, 1);
}

static void walk_loop(model_walk *w, const ir_loop *loop, double times);

static turn walk_turn(model_walk *w, const ir_loop *loop, double times, bool must_leave) {
  const ir_function *function = w->walker->function;
  turn t = {loop, .must_leave = must_leave};
  for (uint32_t i = loop ? loop->first : 0; i <= (loop ? loop->last : function->blocks.count - 1);
       i++) {
    const ir_loop *inner = w->walker->cfg->loop_of[i];
    if (inner == loop)
      walk_block(w, function->blocks.items[i], times, &t);
    else
      walk_loop(w, inner, times), i = inner->last;
  }
  return t;
}

// How many more turns the longest lane takes, if the gap closes evenly; otherwise 0.
static double turns_left(const turn history[3]) {
  double most = 0;
  if (!history[0].gap.is_known || !history[1].gap.is_known || !history[2].gap.is_known) return 0;
  IR_EACH_LANE (l, history[2].lanes) {
    uint64_t step = history[2].gap.lanes[l] - history[1].gap.lanes[l];
    if (!step || step != history[1].gap.lanes[l] - history[0].gap.lanes[l]) return 0;
    most = fmax(most, ceil(-(double)(int64_t)history[2].gap.lanes[l] / (double)(int64_t)step));
  }
  return most;
}

// The registers that a loop sets, with what a turn adds to each.
typedef struct drift {
  uint32_t id;
  model_value step;
} drift;

typedef VEC(drift) drifts;

static drifts note_registers(const model_walk *w, arena *scratch, const ir_loop *loop) {
  const ir_function *function = w->walker->function;
  bitset noted = bitset_new(scratch, function->registers.count);
  drifts all = {0};
  for (uint32_t i = loop->first; i <= loop->last; i++) {
    IR_EACH_INSTR (instr, function->blocks.items[i]) {
      ir_operand x = instr->form.dst_count ? instr->dst[0] : (ir_operand){0};
      if (x.kind != IR_REG || !w->registers[x.id].is_known || bitset_has(noted, x.id)) continue;
      bitset_add(noted, x.id);
      VEC_PUSH(scratch, &all, (drift){x.id, w->registers[x.id]});
    }
  }
  return all;
}

static void advance(model_walk *w, const drifts *all, uint64_t turns) {
  VEC_EACH (d, all) {
    for (unsigned l = 0; l < IR_WARP_SIZE; l++)
      w->registers[d->id].lanes[l] += turns * d->step.lanes[l];
  }
}

// Walks one turn to see how values move, and one from the middle for all but the last.
static void skip_turns(model_walk *w, const ir_loop *loop, double times, double left,
                       bool is_blind) {
  arena scratch = {0};
  drifts all = note_registers(w, &scratch, loop);
  walk_turn(w, loop, times, false);
  VEC_EACH (d, &all) {
    for (unsigned l = 0; l < IR_WARP_SIZE; l++)
      d->step.lanes[l] = w->registers[d->id].lanes[l] - d->step.lanes[l];
  }
  uint64_t skipped = (uint64_t)fmin(left, 1e15) - 2;
  advance(w, &all, skipped / 2);
  // A loop that can also end on its data seldom runs to its bound.
  walk_turn(w, loop, times * (is_blind ? pow((double)skipped, 0.75) : (double)skipped), false);
  advance(w, &all, skipped - skipped / 2 - 1);
  arena_free(&scratch);
}

static void walk_loop(model_walk *w, const ir_loop *loop, double times) {
  turn history[3] = {0};
  float chance = 0;
  bool has_skipped = false;
  for (unsigned count = 0; lanes_of(&w->arriving[loop->first], &chance); count++) {
    bool is_blind = count && history[2].has_blind_exit && !history[2].gap.is_known;
    if (is_blind || count >= MOST_TURNS || w->steps > MOST_STEPS || chance < 2 * RARE) {
      walk_turn(w, loop, times * (has_skipped ? 1 : ASSUMED_TURNS - 1), true);
      break;
    }
    double left = has_skipped ? 0 : turns_left(history);
    if (left >= LEAST_SKIP) skip_turns(w, loop, times, left, history[2].has_blind_exit);
    has_skipped |= left >= LEAST_SKIP;
    memmove(history, history + 1, 2 * sizeof *history);
    history[2] = walk_turn(w, loop, times, false);
  }
  w->arriving[loop->first] = (flow){0};
}

void model_walk_warp(const model_walker *walker) {
  model_walk w = {.walker = walker};
  w.registers = ARENA_ARRAY(&w.arena, model_value, walker->function->registers.count);
  w.gaps = ARENA_ARRAY(&w.arena, model_value, walker->function->registers.count);
  w.arriving = ARENA_ARRAY(&w.arena, flow, walker->function->blocks.count);
  IR_EACH_LANE (l, walker->lanes) w.arriving[0].lanes[l] = 1;
  walk_turn(&w, NULL, 1, false);
  arena_free(&w.arena);
}
