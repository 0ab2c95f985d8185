#include "device/cpu/compiler/plan.h"

#include <stdlib.h>

#include "device/cpu/compiler/prefetch.h"
#include "device/cpu/compiler/pressure.h"
#include "ir/analysis/waits.h"
#include "ir/build.h"
#include "ir/opcode.h"
#include "ir/probe.h"

enum {

  LARGE_KERNEL = 1500, // instructions; enough independent work that one register a value will do
  FEWEST_VECTOR_THREADS = 2,
  LARGE_CODE = 5000, // machine instructions
  LEAST_ROW = 6,     // a shorter row of threads wastes too much of its vector
};

// Two registers for a value hide latency, which is worth some spills.
#define TOO_MUCH_SPILLING 0.15

// What the kernel uses.
typedef struct features {
  bool cross_lane, volatile_shared, other_barriers;
} features;

typedef void function_pass(ir_program *program, ir_function *function);

static void verify(const ir_program *program, const ir_function *function, const char *pass) {
#ifdef MARGAY_VERIFY_PASSES
  diag error;
  if (ir_verify(program, function, &error)) return;
  fprintf(stderr, "margay: after %s: %s\n", pass, error.text);
  abort();
#else
  (void)program, (void)function, (void)pass;
#endif
}

static void run_on_all(ir_program *program, function_pass *pass, const char *name) {
  VEC_EACH (function, &program->functions) {
    pass(program, *function);
    verify(program, *function, name);
  }
}

#define RUN(pass) run_on_all(plan->program, pass, #pass)

static void note_features(cpu_plan *plan, ir_instr *instr, features *f) {
  plan->size++;
  ir_form *form = &instr->form;
  if (form->op == IR_OP_PHI || form->op == IR_OP_CALL) return;
  unsigned effects = ir_effects(form);
  ir_reach reach = ir_reach_of(form);
  f->cross_lane |= effects & (IR_CROSS_LANE | IR_WARP_SYNC);
  f->volatile_shared |=
      ir_has(form, IR_W_VOLATILE) && (reach == IR_REACH_SHARED || reach == IR_REACH_GENERIC);
  plan->has_barriers |= effects & IR_BLOCK_SYNC;
  f->other_barriers |= (effects & IR_BLOCK_SYNC) && !cpu_is_whole_barrier(plan, instr);
}

// In a cluster a generic address may be in another block's shared memory.
static void widen_shared_windows(ir_program *program, ir_function *function) {
  (void)program;
  IR_EACH_IN_FUNCTION (instr, function) {
    for (unsigned i = 0; instr->form.op == IR_OP_CVTA && i < IR_MAX_WORDS; i++)
      if (instr->form.words[i] == IR_W_SHARED) instr->form.words[i] = IR_W_SHARED_CLUSTER;
  }
}

static features survey(cpu_plan *plan) {
  features f = {0};
  VEC_EACH (function, &plan->program->functions) {
    IR_EACH_IN_FUNCTION (instr, *function) note_features(plan, instr, &f);
    ir_cfg cfg = ir_order_blocks(&plan->arena, plan->program, *function);
    const bool *waits = ir_find_waits(&plan->arena, plan->program, *function, &cfg);
    for (uint32_t i = 0; i < cfg.loops.count; i++) plan->polls |= waits[i];
  }
  return f;
}

static ir_layout choose_layout(const cpu_plan *plan) {
  const uint32_t *launched = plan->variant->block;
  ir_layout layout = {.lanes = IR_WARP_SIZE, .row = launched[0]};
  bool is_one_row = !plan->needs_warps && cpu_rows_repeat(plan->program);
  for (unsigned d = 0; d < 3; d++) {
    layout.launched[d] = launched[d];
    layout.block[d] = d && is_one_row ? 1 : launched[d];
  }
  uint32_t threads = ir_layout_threads(&layout);
  if (plan->needs_warps) {
    if (layout.row % IR_WARP_SIZE) layout.row = threads;
    return layout;
  }
  if (plan->most_lanes == 1 || threads <= FEWEST_VECTOR_THREADS) {
    layout.lanes = 1;
    return layout;
  }
  if (layout.row == 1) layout.row = layout.block[1];
  if (layout.row < LEAST_ROW) layout.row = threads;
  uint32_t native = plan->target.vector_bits / 32;
  layout.lanes = plan->size > LARGE_KERNEL ? MAX_OF(native, 8U) : 16;
  if (plan->most_lanes) layout.lanes = plan->most_lanes;
  // Narrower vectors pay when they leave a quarter fewer lanes.
  if (4 * align_up(layout.row, 8) <= 3 * align_up(layout.row, layout.lanes)) layout.lanes = 8;
  return layout;
}

// The frames of the deepest chain of calls, in a program without recursion.
static uint32_t deepest_frames(const ir_program *program, const ir_function *function,
                               uint32_t *known) {
  if (known[function->symbol]) return known[function->symbol] - 1;
  uint32_t deepest = 0;
  IR_EACH_IN_FUNCTION (instr, function) {
    const ir_function *callee =
        instr->form.op == IR_OP_CALL ? ir_find_function(program, instr->src[0].id) : NULL;
    uint32_t depth = callee ? deepest_frames(program, callee, known) : 0;
    deepest = MAX_OF(deepest, depth);
  }
  known[function->symbol] = function->frame_bytes + deepest + 1;
  return function->frame_bytes + deepest;
}

static void place_frames(cpu_plan *plan) {
  ir_program *program = plan->program;
  const ir_function *kernel = program->functions.items[0];
  plan->stack_bytes =
      program->is_recursive
          ? MAX_OF(plan->variant->stack_bytes, kernel->frame_bytes)
          : deepest_frames(program, kernel,
                           ARENA_ARRAY(&plan->arena, uint32_t, program->module->symbols.count));
  plan->frame_slots =
      plan->uses_fibres || plan->has_barriers ? ir_layout_vectors(&plan->layout) : 1;
  ir_place_frames(program, &plan->layout, plan->stack_bytes, plan->frame_slots);
}

static void end_blocks_at_barriers(ir_program *program, ir_function *function) {
  for (uint32_t i = 0; i < function->blocks.count; i++) {
    IR_EACH_INSTR (instr, function->blocks.items[i]) {
      if (instr->form.op != IR_OP_BAR) continue;
      ir_split_block(program, function, instr->block, instr->next);
      break;
    }
  }
}

static ir_shapes *find_shapes(cpu_plan *plan, ir_function *function) {
  ir_build_ssa(plan->program, function);
  verify(plan->program, function, "closing loops");
  return ir_find_shapes(&plan->arena, plan->program, function, plan->layout.lanes,
                        plan->variant->has_huge_memory);
}

static ir_shapes *vectorise(cpu_plan *plan, ir_function *function) {
  ir_program *program = plan->program;
  ir_simplify(program, function);
  const ir_shapes *shapes = find_shapes(plan, function);
  if (ir_reroll_loops(program, function, shapes)) {
    ir_simplify(program, function);
    shapes = find_shapes(plan, function);
  }
  ir_split_inductions(program, function, shapes);
  ir_simplify(program, function);
  if (plan->layout.lanes > 1) {
    cpu_insert_prefetches(program, function, find_shapes(plan, function), &plan->layout);
    ir_simplify(program, function);
  }
  shapes = find_shapes(plan, function);
  ir_merge_accesses(program, function, shapes);
  ir_split_addresses(program, function, shapes);
  ir_remove_dead_code(program, function);
  end_blocks_at_barriers(program, function);
  return find_shapes(plan, function);
}

static bool try_plan(cpu_plan *plan, const ptx_module *source, uint32_t symbol, diag *error) {
  ir_program *program = plan->program = ptx_load_kernel(source, symbol, error);
  if (!program || !ir_lower_with_probes(program, plan->variant->probes, error)) return false;
  if (plan->variant->has_clusters) RUN(widen_shared_windows);
  ir_normalise(program, verify);
  features f = survey(plan);
  plan->uses_fibres |=
      plan->polls || f.other_barriers || plan->variant->is_shuffled || program->functions.count > 1;
  // Old code relies on a warp's accesses to shared memory happening in step.
  plan->needs_warps = plan->uses_fibres || f.cross_lane || f.volatile_shared ||
                      (program->probes & ~IR_PROBE_STRAYS) ||
                      cpu_may_share_unsynchronised(&plan->arena, program->functions.items[0]);
  plan->flushes_always = cpu_can_flush_always(plan);
  plan->layout = choose_layout(plan);

  VEC_EACH (function, &program->functions) ir_specialise(program, *function, &plan->layout);
  place_frames(plan);

  plan->functions = ARENA_ARRAY(&plan->arena, cpu_function_plan, program->functions.count);
  for (uint32_t i = 0; i < program->functions.count; i++) {
    cpu_function_plan *p = &plan->functions[i];
    p->function = program->functions.items[i];
    p->shapes = vectorise(plan, p->function);
    unsigned parts = (unsigned)divide_up(32 * plan->layout.lanes, plan->target.vector_bits);
    p->spilling = cpu_relieve_pressure(program, p->function, p->shapes,
                                       MAX_OF(plan->target.vector_registers / parts - 1, 3U));

    p->regions = cpu_find_regions(plan, p->shapes);
    p->waits = plan->uses_fibres
                   ? ir_find_waits(&plan->arena, program, p->function, &p->shapes->cfg)
                   : ARENA_ARRAY(&plan->arena, bool, p->shapes->cfg.loops.count);
    p->split = cpu_find_splits(plan, p);
  }
  plan->is_large = cpu_code_size(plan) > LARGE_CODE;
  return true;
}

bool cpu_plan_kernel(cpu_plan *plan, const ptx_module *source, uint32_t symbol, diag *error) {
  if (!try_plan(plan, source, symbol, error)) return false;
  if (plan->uses_fibres) return true;
  cpu_plan other = {.variant = plan->variant, .target = plan->target};
  if (!cpu_runs_in_lockstep(plan, plan->functions[0].shapes))
    other.uses_fibres = true;
  else if (plan->needs_warps || plan->layout.lanes == 1)
    return true;
  else if (!plan->has_barriers && cpu_prefers_scalars(plan, &plan->functions[0]))
    other.most_lanes = 1;
  else if (plan->layout.lanes * 32 > MAX_OF(plan->target.vector_bits, 256U) &&
           plan->functions[0].spilling > TOO_MUCH_SPILLING)
    other.most_lanes = plan->layout.lanes / 2;
  else
    return true;
  cpu_plan_free(plan);
  *plan = other;
  return try_plan(plan, source, symbol, error);
}

void cpu_plan_free(cpu_plan *plan) {
  ir_program_free(plan->program);
  arena_free(&plan->arena);
  plan->program = NULL;
}
