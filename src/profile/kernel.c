#include "profile/kernel.h"

#include <stdlib.h>
#include <string.h>

#include "base/fatal.h"
#include "base/map.h"
#include "ir/opcode.h"
#include "model/order.h"

typedef struct describer {
  profile_kernel *kernel;
  const ir_program *program;
  const model_gpu *gpu;
  arena scratch;
  model_scheduler scheduler;
  map rows;        // from a place to 1 + its row
  uint32_t source; // the latest that had a line
} describer;

// With line information there is a row for each position in the source, and otherwise one for each
// line of PTX. What the compiler has given no line goes with the instruction before.
static uint32_t row_of(describer *d, ir_place place) {
  uint32_t at = place.source;
  while (at && !d->program->sources.items[at - 1].line)
    at = d->program->sources.items[at - 1].inlined_at;
  place.source = d->source = at ? at : d->source;
  ir_place key = {place.source ? 0 : place.ptx_line, place.source};
  uintptr_t known = map_get(&d->rows, &key, sizeof key);
  if (known) return (uint32_t)known - 1;
  VEC_PUSH(&d->kernel->arena, &d->kernel->places, place);
  *map_insert(&d->scratch, &d->rows, arena_copy(&d->scratch, &key, sizeof key), sizeof key) =
      d->kernel->places.count;
  return d->kernel->places.count - 1;
}

static void add_instruction(describer *d, profile_node *node, ir_place place,
                            const model_cost *cost) {
  profile_part part = {row_of(d, place), 1, cost->kind, 0};
  for (unsigned p = 0; p < MODEL_PIPES; p++)
    part.cycles = MAX_OF(part.cycles, cost->uses[p] * (float)model_pipe_cycles(d->gpu, p));
  node->instructions++;
  node->flops += cost->flops;
  if (cost->uses[MODEL_PIPE_DOUBLE] > 0) node->double_flops += cost->flops;
  if (cost->kind == MODEL_IS_MATRIX) node->matrix_flops += cost->flops;
  profile_part *last = node->parts.count ? &node->parts.items[node->parts.count - 1] : NULL;
  if (last && last->row == part.row && last->kind == part.kind) {
    last->count++;
    last->cycles += part.cycles;
  } else {
    VEC_PUSH(&d->kernel->arena, &node->parts, part);
  }
}

// Lowering and probing add simple instructions of their own, which have no written operands.
static bool was_written(const ir_instr *instr) {
  const ir_form *form = &instr->form;
  if (form->op == IR_OP_PROBE) return false;
  return form->groups[0] || form->op == IR_OP_FMA || form->op == IR_OP_CALL || !ir_is_pure(instr);
}

// A guard has become a branch, which is on the line of the instruction that it goes round.
static bool has_written_ending(const ir_block *block) {
  uint32_t line = block->ending_place.ptx_line;
  if (!line || !block->succs.count) return false;
  VEC_EACH (succ, &block->succs) {
    const ir_instr *first = (*succ)->first;
    if (block->ending == IR_BRANCH && *succ != block && first && first->next &&
        first->place.ptx_line == line)
      return false;
  }
  return true;
}

static void describe_access(describer *d, uint32_t index, const model_step *step) {
  const ir_site *from = &d->program->sites.items[index];
  const ir_instr *instr = step->instr;
  const ir_form *form = &instr->form;
  profile_site *site = &d->kernel->sites[index];
  site->row = row_of(d, instr->place);
  site->phase = step->phase;
  site->is_ignored = from->point != IR_AT_ACCESS || from->is_mbarrier || !step->widening;
  site->deed = !from->writes ? PROFILE_LOAD : from->reads ? PROFILE_UPDATE : PROFILE_STORE;
  site->reach = from->is_shared     ? IR_REACH_SHARED
                : from->is_constant ? IR_REACH_CONSTANT
                : ir_has(form, IR_W_GLOBAL) && !IR_WHICH(form, IR_W_SHARED_CLUSTER)
                    ? IR_REACH_GLOBAL
                    : IR_REACH_GENERIC;
  site->extent = from->extent;
  site->rows = from->rows;
  site->bytes = from->extent == IR_EXTENT_MATRIX ? from->bytes : from->alignment * step->widening;
  site->skips_l1 = site->deed == PROFILE_UPDATE || IR_WHICH(form, IR_W_CG, IR_W_CV) ||
                   form->op == IR_OP_CP_BULK ||
                   (form->op == IR_OP_LD && ir_is_ordered(form) && !ir_has(form, IR_W_CTA));
  site->is_awaited = site->deed == PROFILE_LOAD;
  for (const ir_operand *x = instr->dst; x < instr->dst + form->dst_count; x++)
    site->is_awaited |= x->kind == IR_REG && d->scheduler.values.uses[x->id];
  bool is_integer = ir_type_is_integer(form->types[0]);
  bool combines = is_integer && !IR_WHICH(form, IR_W_CAS, IR_W_EXCH, IR_W_INC, IR_W_DEC);
  site->is_combined = combines && model_is_uniform(&d->scheduler.values, instr->src[0]);
  site->is_float = !is_integer;
  site->is_retried = !is_integer || (combines && ir_type_bits(form->types[0]) == 64);
  site->only_counts =
      site->is_combined || (combines && ir_has(form, IR_W_ADD) && !site->is_awaited &&
                            instr->src[1].kind == IR_IMM && instr->src[1].value == 1);
  d->kernel->has_atomics |= site->deed == PROFILE_UPDATE;
}

static uint32_t site_of(const ir_instr *probe) {
  return (uint32_t)probe->src[IR_PROBE_SITE].value;
}

// The probes of an access come just before it.
static void describe_steps(describer *d, profile_node *node, const model_schedule *schedule) {
  const model_step *undescribed = schedule->steps.items;
  VEC_EACH (step, &schedule->steps) {
    const ir_instr *instr = step->instr;
    if (instr->form.op == IR_OP_PROBE) {
      profile_site *site = &d->kernel->sites[site_of(instr)];
      site->node = d->kernel->nodes.count;
      site->is_node = d->program->sites.items[site_of(instr)].point == IR_AT_BLOCK;
      site->is_ignored = !site->is_node;
    }
    if (!was_written(instr)) continue;
    add_instruction(d, node, instr->place, &step->cost);
    for (; undescribed < step; undescribed++) {
      const ir_instr *probe = undescribed->instr;
      if (probe->form.op == IR_OP_PROBE && !d->kernel->sites[site_of(probe)].is_node)
        describe_access(d, site_of(probe), step);
    }
  }
}

static void describe_ending(describer *d, profile_node *node, const ir_block *block) {
  const ir_instr *last = block->last;
  const ir_form *form = &last->form;
  node->calls = form->op == IR_OP_CALL;
  node->returns = block->ending == IR_RETURN;
  node->ends_in_barrier = form->op == IR_OP_BAR || form->op == IR_OP_BARRIER_CLUSTER;
  node->waits_for_block = node->ends_in_barrier && !ir_has(form, IR_W_ARRIVE) &&
                          form->src_count <= 1U + ir_has(form, IR_W_RED);
  if (node->ends_in_barrier) node->ending_row = row_of(d, last->place);
  if (!has_written_ending(block)) return;
  model_cost cost = model_ending_cost(block);
  add_instruction(d, node, block->ending_place, &cost);
  node->branches = block->ending == IR_BRANCH;
  node->ending_row = row_of(d, block->ending_place);
}

static void describe_block(describer *d, const ir_block *block) {
  profile_kernel *kernel = d->kernel;
  model_schedule schedule = model_schedule_block(&d->scheduler, block);
  profile_node node = {.phases = arena_copy(&kernel->arena, schedule.phases.items,
                                            schedule.phases.count * sizeof(model_phase)),
                       .phase_count = schedule.phases.count,
                       .turns = schedule.turns};
  describe_steps(d, &node, &schedule);
  describe_ending(d, &node, block);
  double weight = 1 + (node.phase_count - 1) * d->gpu->l1_latency * 4 / node.turns;
  VEC_EACH (phase, &schedule.phases) {
    for (unsigned p = 0; p < MODEL_PIPES; p++) node.cycles[p] += phase->cycles[p];
    node.shared_accesses += phase->shared_accesses;
    node.has_far_accesses |= phase->has_far_accesses;
    weight += phase->latency;
  }
  node.weight = (uint32_t)weight;
  VEC_PUSH(&kernel->arena, &kernel->nodes, node);
}

static void describe_function(describer *d, const ir_function *original, uint32_t registers) {
  ir_cfg cfg;
  const ir_function *function = model_ordered_copy(&d->scratch, original, &cfg);
  uint32_t *node_of = ARENA_ARRAY(&d->scratch, uint32_t, function->blocks.count);
  d->source = 0;
  d->scheduler = model_scheduler_new(&d->scratch, d->gpu, function, registers);
  VEC_EACH (block, &function->blocks) {
    node_of[(*block)->index] = (*block)->first ? d->kernel->nodes.count : PROFILE_NO_NODE;
    if ((*block)->first) describe_block(d, *block);
  }
  profile_find_flow(d->kernel->nodes.items, function, &cfg, node_of);
}

profile_kernel *profile_describe(const ir_program *program, const model_gpu *gpu,
                                 uint32_t registers) {
  profile_kernel *kernel = calloc(1, sizeof *kernel);
  if (!kernel) fatal_no_memory();
  pthread_mutex_init(&kernel->lock, NULL);
  kernel->site_count = program->sites.count;
  kernel->sites = ARENA_ARRAY(&kernel->arena, profile_site, kernel->site_count);
  describer d = {kernel, program, gpu, .scratch = {0}};
  VEC_EACH (function, &program->functions) describe_function(&d, *function, registers);
  for (profile_site *site = kernel->sites; site < kernel->sites + kernel->site_count; site++)
    site->spins = kernel->nodes.items[site->node].spins;
  arena_free(&d.scratch);
  return kernel;
}
