#include "device/cpu/compiler/pressure.h"

#include "ir/build.h"

enum { SHORTEST_STRETCH = 32, MOST_REGISTERS = 128, NEVER = INT32_MAX };

// Rough cycles for one vector.
#define STEP_COST 0.4
#define RELOAD_COST 0.25
#define SPILL_COST 0.8
#define ITERATIONS 8.0

typedef VEC(ir_instr *) order;

typedef struct scheduler {
  arena scratch;
  const ir_shapes *shapes;
  uint32_t *uses;     // by register, in the whole function
  uint32_t *inside;   // by register: in the stretch at hand
  uint32_t *next_use; // by register: a position, during a simulation
  bool *unplaced; // by register: defined by an instruction of the stretch that is not yet ordered
} scheduler;

static bool is_vector(const scheduler *s, ir_operand operand) {
  return operand.kind == IR_REG && !ir_has_base(ir_shape_of(s->shapes, operand));
}

typedef struct register_file {
  struct resident {
    uint32_t id;
    bool is_dirty;
  } residents[MOST_REGISTERS];
  unsigned count, size;
  double cost;
} register_file;

// Belady's rule: the value that is needed last makes room.
static void bring_in(const scheduler *s, register_file *file, uint32_t id, bool is_new) {
  unsigned victim = 0;
  for (unsigned i = 0; i < file->count; i++) {
    if (file->residents[i].id == id) return;
    if (s->next_use[file->residents[i].id] > s->next_use[file->residents[victim].id]) victim = i;
  }
  if (!is_new) file->cost += RELOAD_COST;
  if (file->count < file->size) {
    victim = file->count++;
  } else if (file->residents[victim].is_dirty) {
    uint32_t old = file->residents[victim].id;
    if (s->next_use[old] != NEVER || s->uses[old] > s->inside[old]) file->cost += SPILL_COST;
  }
  file->residents[victim] = (struct resident){id, is_new};
}

static double spill_cost(scheduler *s, const order *instrs, unsigned registers) {
  VEC(uint32_t) later = {0}; // for each mention of a vector, from the last: the next use after it
  VEC_EACH (instr, instrs) {
    for (unsigned i = 0; i < (*instr)->form.dst_count + (*instr)->form.src_count; i++) {
      ir_operand operand = i < (*instr)->form.dst_count
                               ? (*instr)->dst[i]
                               : (*instr)->src[i - (*instr)->form.dst_count];
      if (is_vector(s, operand)) s->next_use[operand.id] = NEVER;
    }
  }
  for (uint32_t at = instrs->count; at-- > 0;) {
    const ir_instr *instr = instrs->items[at];
    for (unsigned i = instr->form.src_count; i-- > 0;) {
      if (!is_vector(s, instr->src[i])) continue;
      VEC_PUSH(&s->scratch, &later, s->next_use[instr->src[i].id]);
      s->next_use[instr->src[i].id] = at;
    }
  }
  register_file file = {.size = MIN_OF(registers, (unsigned)MOST_REGISTERS)};
  VEC_EACH (place, instrs) {
    const ir_instr *instr = *place;
    for (unsigned i = 0; i < instr->form.src_count; i++)
      if (is_vector(s, instr->src[i])) bring_in(s, &file, instr->src[i].id, false);
    for (unsigned i = 0; i < instr->form.src_count; i++)
      if (is_vector(s, instr->src[i])) s->next_use[instr->src[i].id] = later.items[--later.count];
    for (unsigned i = 0; i < instr->form.dst_count; i++)
      if (is_vector(s, instr->dst[i])) bring_in(s, &file, instr->dst[i].id, true);
  }
  return file.cost;
}

static void set_unplaced(const scheduler *s, const ir_instr *instr, bool unplaced) {
  for (unsigned i = 0; i < instr->form.dst_count; i++)
    if (instr->dst[i].kind == IR_REG) s->unplaced[instr->dst[i].id] = unplaced;
}

// Appends `root` after whatever it needs. Later sources go first: an fma's is the running sum.
static void place_tree(scheduler *s, order *placed, ir_instr *root) {
  order path = {0};
  VEC_PUSH(&s->scratch, &path, root);
  while (path.count) {
    ir_instr *instr = path.items[path.count - 1], *needed = NULL;
    for (unsigned i = 0; i < instr->form.src_count; i++)
      if (instr->src[i].kind == IR_REG && s->unplaced[instr->src[i].id])
        needed = s->shapes->defs.of[instr->src[i].id];
    if (needed) {
      VEC_PUSH(&s->scratch, &path, needed);
      continue;
    }
    set_unplaced(s, instr, false);
    VEC_PUSH(&s->scratch, placed, instr);
    path.count--;
  }
}

// Finishes each result of the stretch before it starts on the next.
static order depth_first(scheduler *s, const order *written) {
  order placed = {0};
  VEC_EACH (instr, written) set_unplaced(s, *instr, true);
  VEC_EACH (instr, written) {
    for (unsigned i = 0; i < (*instr)->form.dst_count; i++) {
      ir_operand result = (*instr)->dst[i];
      if (result.kind == IR_REG && s->unplaced[result.id] &&
          s->uses[result.id] > s->inside[result.id])
        place_tree(s, &placed, *instr);
    }
  }
  return placed;
}

static void count_inside(const scheduler *s, const order *stretch, int change) {
  VEC_EACH (instr, stretch) {
    for (unsigned i = 0; i < (*instr)->form.src_count; i++)
      if ((*instr)->src[i].kind == IR_REG) s->inside[(*instr)->src[i].id] += (uint32_t)change;
  }
}

typedef struct estimate {
  double now, with_twice;
} estimate;

// `b` is at the end of the stretch.
static estimate schedule(scheduler *s, ir_builder *b, const order *written, unsigned registers) {
  if (written->count < SHORTEST_STRETCH) return (estimate){0, 0};
  count_inside(s, written, 1);
  order other = depth_first(s, written);
  const order *best = written;
  estimate cost = {spill_cost(s, written, registers), 0};
  double other_cost = spill_cost(s, &other, registers);
  // Depth first leaves fewer independent steps side by side, so it must win clearly.
  if (other.count == written->count && other_cost + 0.25 * STEP_COST * other.count < cost.now) {
    best = &other;
    cost.now = other_cost;
    VEC_EACH (instr, best) ir_move(b, *instr);
  }
  cost.with_twice = spill_cost(s, best, 2 * registers + 1);
  count_inside(s, written, -1);
  return cost;
}

static bool is_movable(const ir_instr *instr) {
  return ir_is_pure(instr) || (instr->form.op == IR_OP_LD && ir_is_removable(instr));
}

double cpu_relieve_pressure(ir_program *program, ir_function *function, const ir_shapes *shapes,
                            unsigned registers) {
  scheduler s = {.shapes = shapes};
  s.uses = ir_count_uses(&s.scratch, function);
  s.inside = ARENA_ARRAY(&s.scratch, uint32_t, function->registers.count);
  s.next_use = ARENA_ARRAY(&s.scratch, uint32_t, function->registers.count);
  s.unplaced = ARENA_ARRAY(&s.scratch, bool, function->registers.count);
  double total = 1, saved = 0;
  VEC_EACH (block, &function->blocks) {
    double weight = 1;
    for (const ir_loop *loop = shapes->cfg.loop_of[(*block)->index]; loop; loop = loop->parent)
      weight *= ITERATIONS;
    for (ir_instr *instr = (*block)->first; instr; instr = instr ? instr->next : NULL) {
      order stretch = {0};
      for (; instr && is_movable(instr); instr = instr->next) VEC_PUSH(&s.scratch, &stretch, instr);
      ir_builder b = {program, function, *block, instr, {0}};
      estimate cost = schedule(&s, &b, &stretch, registers);
      total += weight * (STEP_COST * (stretch.count + 1) + cost.now);
      saved += weight * (cost.now - cost.with_twice);
    }
  }
  arena_free(&s.scratch);
  return saved / total;
}
