#include "model/survey.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "model/order.h"
#include "model/request.h"
#include "model/schedule.h"
#include "model/walk.h"

enum {
  WARPS = 4,
  BLIND_LINES = 4, // of an access whose address comes from memory
  BLIND_SECTORS = 8,
  BLIND_PASSES = 2,
  ROWS_IN_WARP = 4,
};

// The addresses of one instruction.
typedef struct span {
  uint64_t low, high;
  double bytes; // that the walked warps ask for
} span;

typedef struct surveyor {
  arena arena;
  const ir_program *program;
  model_scheduler scheduler;
  model_schedule *schedules; // by block; made when first reached
  span **spans;              // by block and step
  uint32_t step;
  model_metrics metrics;
  double waits, latency; // of this warp
} surveyor;

static void count_cost(model_metrics *m, const model_cost *cost, double times) {
  m->kinds[cost->kind] += times;
  for (unsigned p = 0; p < MODEL_PIPES; p++) m->uses[p] += times * cost->uses[p];
}

// A call is not followed: it stands for half of its callee's instructions.
static void count_call(surveyor *s, const ir_instr *call, double times) {
  enum { CYCLES_EACH = 4 };
  const ir_function *callee = ir_find_function(s->program, call->src[0].id);
  if (!callee) return;
  double size = 0;
  IR_EACH_IN_FUNCTION (instr, callee) size += 0.5;
  s->metrics.kinds[MODEL_IS_INTEGER] += times * size;
  s->metrics.uses[MODEL_PIPE_ISSUE] += times * size;
  s->latency += times * size * CYCLES_EACH;
}

static unsigned bytes_of(const model_step *step) {
  const ir_form *form = &step->instr->form;
  unsigned count = ir_has(form, IR_W_V4) ? 4 : ir_has(form, IR_W_V2) ? 2 : 1;
  unsigned bytes = count * step->widening * ir_type_bits(form->types[0]) / 8;
  return is_power_of_two(bytes) && bytes <= 16 && form->op < IR_OP_MEMBAR ? bytes : 16;
}

static bool is_orderly(const model_access *access) {
  unsigned breaks = 0;
  IR_EACH_LANE (l, access->active & access->active << 1) {
    uint64_t step = (uint64_t)access->offsets[l] - (uint64_t)access->offsets[l - 1];
    breaks += step && step != access->bytes;
  }
  return breaks < ROWS_IN_WARP;
}

static void count_access(surveyor *s, const model_walk *walk, const model_step *step, span *own,
                         uint32_t lanes, double times) {
  const ir_instr *instr = step->instr;
  model_metrics *m = &s->metrics;
  bool is_copy = instr->form.op == IR_OP_CP_ASYNC;
  model_value at = model_walk_value(walk, instr->src[is_copy]);
  model_access access = {0, (const int64_t *)at.lanes, lanes, bytes_of(step)};
  bool updates = step->cost.kind == MODEL_IS_ATOMIC;
  m->scattered += at.is_known && is_orderly(&access) ? 0 : times;
  if (!is_copy && ir_reach_of(&instr->form) == IR_REACH_SHARED) {
    model_banking banking = updates ? MODEL_SHARED_UPDATE : MODEL_SHARED_ACCESS;
    m->passes += times * (at.is_known ? model_bank_passes(&access, banking).taken : BLIND_PASSES);
    return;
  }
  unsigned count = (unsigned)__builtin_popcount(lanes);
  model_request request = {.line_count = MIN_OF(count, BLIND_LINES),
                           .sector_count = MIN_OF(count, BLIND_SECTORS)};
  if (at.is_known) model_coalesce(&access, false, &request);
  m->lines += times * request.line_count;
  m->passes +=
      times * (at.is_known ? model_bank_passes(&access, MODEL_GLOBAL_ACCESS).taken : BLIND_PASSES);
  m->stored_lines += model_is_far_load(instr) ? 0 : times * request.line_count;
  m->sectors += times * request.sector_count;
  m->far_updates += updates ? times * count : 0;
  own->bytes += times * request.sector_count * MODEL_SECTOR_BYTES;
  IR_EACH_LANE (l, at.is_known ? lanes : 0) {
    own->low = own->high ? MIN_OF(own->low, at.lanes[l]) : at.lanes[l];
    own->high = MAX_OF(own->high, at.lanes[l] + access.bytes);
  }
}

static bool varies(const model_walk *walk, ir_operand x, uint32_t lanes, bool allows_steps) {
  if (x.kind != IR_REG) return false;
  model_value value = model_walk_value(walk, x);
  uint32_t step = allows_steps ? (uint32_t)(value.lanes[1] - value.lanes[0]) : 0, breaks = 0;
  IR_EACH_LANE (l, lanes & lanes << 1)
    breaks += (uint32_t)(value.lanes[l] - value.lanes[l - 1]) != step;
  return !value.is_known || breaks > (allows_steps ? ROWS_IN_WARP - 1 : 0);
}

static void count_varying(surveyor *s, const model_walk *walk, const model_step *step,
                          uint32_t lanes, double times) {
  const ir_instr *instr = step->instr;
  bool is_linear = step->cost.kind == MODEL_IS_INTEGER && step->cost.uses[MODEL_PIPE_SPECIAL] == 0;
  bool is_varying = false;
  for (unsigned i = 0; i < instr->form.src_count && !is_varying; i++)
    is_varying = varies(walk, instr->src[i], lanes, is_linear);
  s->metrics
      .varying[step->cost.uses[MODEL_PIPE_SPECIAL] > 0 ? MODEL_IS_SPECIAL : step->cost.kind] +=
      is_varying ? times : 0;
}

static void count_ending(surveyor *s, const ir_block *block, double times) {
  const model_schedule *schedule = &s->schedules[block->index];
  model_cost cost = model_ending_cost(block);
  count_cost(&s->metrics, &cost, times);
  s->waits += times * (schedule->phases.count - 1) / schedule->turns;
  VEC_EACH (phase, &schedule->phases) s->latency += times * phase->latency;
  s->step = 0;
}

static void visit(void *context, const model_walk *walk, const ir_block *block,
                  const ir_instr *instr, uint32_t lanes, double times) {
  surveyor *s = context;
  model_schedule *schedule = &s->schedules[block->index];
  if (!schedule->phases.count) {
    *schedule = model_schedule_block(&s->scheduler, block);
    s->spans[block->index] = ARENA_ARRAY(&s->arena, span, schedule->steps.count);
    s->metrics.code_size += schedule->steps.count;
  }
  if (!instr) {
    if (varies(walk, block->condition, lanes, false)) s->metrics.varying[MODEL_IS_BRANCH] += times;
    count_ending(s, block, times);
    return;
  }
  while (schedule->steps.items[s->step].instr != instr) s->step++;
  const model_step *step = &schedule->steps.items[s->step];
  model_kind kind = step->cost.kind;
  count_cost(&s->metrics, &step->cost, times);
  count_varying(s, walk, step, lanes, times);
  if (instr->form.op == IR_OP_CALL) count_call(s, instr, times);
  if (step->widening &&
      (kind == MODEL_IS_GLOBAL || kind == MODEL_IS_SHARED || kind == MODEL_IS_ATOMIC))
    count_access(s, walk, step, &s->spans[block->index][s->step], lanes, times);
}

static int by_address(const void *a, const void *b) {
  const span *x = a, *y = b;
  return (x->low > y->low) - (x->low < y->low);
}

// Spans that overlap are one array, of which no more is touched than is asked for.
static double footprint(surveyor *s, uint32_t blocks, double scale) {
  VEC(span) all = {0};
  double known = 0, blind = 0;
  for (uint32_t b = 0; b < blocks; b++) {
    for (uint32_t i = 0; i < s->schedules[b].steps.count; i++) {
      if (s->spans[b][i].high) VEC_PUSH(&s->arena, &all, s->spans[b][i]);
      blind += s->spans[b][i].high ? 0 : scale * s->spans[b][i].bytes;
    }
  }
  if (all.count) qsort(all.items, all.count, sizeof *all.items, by_address);
  for (uint32_t i = 0; i < all.count;) {
    span whole = all.items[i++];
    for (; i < all.count && all.items[i].low <= whole.high; i++) {
      whole.high = MAX_OF(whole.high, all.items[i].high);
      whole.bytes += all.items[i].bytes;
    }
    known += fmin((double)(whole.high - whole.low), scale * whole.bytes);
  }
  return known + fmin(blind, known);
}

// The first and last warps, and two between them, each at another place along every axis.
static void walk_one(surveyor *s, model_walker walker, ir_cta *cta, unsigned which) {
  static const double places[WARPS][4] = {{0, 0, 0, 0},
                                          {0.3, 0.6, 0.4, 0.6},
                                          {0.7, 0.4, 0.6, 0.3},
                                          {0.999999, 0.999999, 0.999999, 0.999}};
  const uint32_t *block = cta->grid->block;
  uint32_t threads = block[0] * block[1] * block[2];
  for (unsigned d = 0; d < 3; d++) cta->id[d] = (uint32_t)(places[which][d] * cta->grid->size[d]);
  walker.first_thread = (uint32_t)(places[which][3] * threads) / IR_WARP_SIZE * IR_WARP_SIZE;
  walker.lanes = (uint32_t)low_mask(MIN_OF(threads - walker.first_thread, (uint32_t)IR_WARP_SIZE));
  s->waits = s->latency = 0;
  model_walk_warp(&walker);
  s->metrics.waits = fmax(s->metrics.waits, s->waits);
  s->metrics.latency = fmax(s->metrics.latency, s->latency);
}

model_metrics model_survey(const ir_program *program, const model_launch *launch) {
  surveyor s = {.program = program, .metrics = {*launch}};
  const model_gpu *gpu = model_gpu_like("h100");
  ir_cfg cfg;
  const ir_function *function = model_ordered_copy(&s.arena, program->functions.items[0], &cfg);
  s.scheduler = model_scheduler_new(&s.arena, gpu, function, model_registers(launch));
  s.schedules = ARENA_ARRAY(&s.arena, model_schedule, function->blocks.count);
  s.spans = ARENA_ARRAY(&s.arena, span *, function->blocks.count);
  ir_grid grid = {.cluster = {1, 1, 1}, .params = launch->params};
  memcpy(grid.size, launch->grid, sizeof grid.size);
  memcpy(grid.block, launch->block, sizeof grid.block);
  ir_cta cta = {.grid = &grid};
  uint32_t param_bytes = program->module->symbols.items[function->symbol].kernel.param_bytes;
  model_walker walker = {function, &cfg, &cta, param_bytes, .visit = visit, .context = &s};
  for (unsigned which = 0; which < WARPS; which++) walk_one(&s, walker, &cta, which);

  model_metrics m = s.metrics;
  model_occupancy shape = model_occupy(gpu, launch);
  m.launch.params = NULL;
  m.bytes = footprint(&s, function->blocks.count, (double)shape.blocks * shape.warps / WARPS);
  double *sums[] = {&m.lines, &m.stored_lines, &m.sectors, &m.scattered, &m.passes, &m.far_updates};
  for (size_t i = 0; i < COUNT_OF(sums); i++) *sums[i] /= WARPS;
  for (unsigned k = 0; k < MODEL_KINDS; k++) m.kinds[k] /= WARPS, m.varying[k] /= WARPS;
  for (unsigned p = 0; p < MODEL_PIPES; p++) m.uses[p] /= WARPS;
  arena_free(&s.arena);
  return m;
}
