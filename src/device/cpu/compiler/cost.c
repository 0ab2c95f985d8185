// Estimates of size and speed. Vectors do not where the time goes to loops of uneven length that
// gather: each lane's load is then done alone anyway, idle lanes cost as much as busy ones, and a
// thread on its own would walk through memory in order.
#include "device/cpu/compiler/plan.h"

// Rough costs in cycles for each thread, from Zen 3 and Sapphire Rapids.
#define SCALAR_STEP 0.35
#define SCALAR_BRANCH 1.0
#define GATHERED_LANE 1.3
#define BUSY_SHARE 0.5 // of the lanes, in a loop that they leave at different times
#define ITERATIONS 8.0

typedef struct costs {
  double scalar, vector;
} costs;

static bool is_uneven(const ir_shapes *shapes, const ir_loop *loop) {
  for (uint32_t i = loop->first; i <= loop->last; i++) {
    const ir_block *block = shapes->function->blocks.items[i];
    VEC_EACH (succ, &block->succs) {
      if (!ir_loop_contains(loop, *succ) && shapes->by_lane.divergent[i]) return true;
    }
  }
  return false;
}

static costs cost_of(const cpu_plan *plan, const ir_shapes *shapes, const ir_instr *instr) {
  const ir_form *form = &instr->form;
  if (form->op == IR_OP_PHI || form->op == IR_OP_PREFETCH) return (costs){0, 0};
  double step = SCALAR_STEP * 32 / plan->target.vector_bits;
  if (form->src_count && instr->src[0].is_address) {
    bool is_scattered = ir_shape_of(shapes, instr->src[0]).spread == IR_VARYING;
    return (costs){SCALAR_STEP, is_scattered ? GATHERED_LANE : 2 * step};
  }
  // A scalar access does the arithmetic of its address for nothing.
  if (ir_type_bits(form->types[0]) == 64 && ir_type_is_integer(form->types[0]))
    return (costs){0, 0};
  return (costs){SCALAR_STEP, 1.5 * step};
}

uint64_t cpu_code_size(const cpu_plan *plan) {
  uint64_t size = 0, lanes = plan->layout.lanes;
  for (uint32_t i = 0; i < plan->program->functions.count; i++) {
    const ir_shapes *shapes = plan->functions[i].shapes;
    IR_EACH_IN_FUNCTION (instr, shapes->function) {
      size += divide_up(32 * lanes, plan->target.vector_bits);
      if (!ir_is_simple_access(instr)) continue;
      ir_shape shape = ir_shape_of(shapes, instr->src[0]);
      if (!ir_is_uniform(shape) &&
          !ir_has_stride(shapes, shape, ir_type_bits(instr->form.types[0]) / 8))
        size += lanes;
    }
  }
  return size;
}

bool cpu_prefers_scalars(const cpu_plan *plan, const cpu_function_plan *kernel) {
  const ir_shapes *shapes = kernel->shapes;
  costs total = {0, 0};
  bool has_uneven_loop = false;
  VEC_EACH (block, &kernel->function->blocks) {
    costs weight = {1, 1};
    for (const ir_loop *loop = shapes->cfg.loop_of[(*block)->index]; loop; loop = loop->parent) {
      // Threads that take turns in a loop would each need their values saved at every turn.
      if (cpu_is_head(&kernel->regions, kernel->function->blocks.items[loop->first])) return false;
      bool uneven = is_uneven(shapes, loop);
      has_uneven_loop |= uneven;
      weight.scalar *= ITERATIONS;
      weight.vector *= uneven ? ITERATIONS / BUSY_SHARE : ITERATIONS;
    }
    if (shapes->by_lane.divergent[(*block)->index]) total.scalar += weight.scalar * SCALAR_BRANCH;
    IR_EACH_INSTR (instr, *block) {
      costs own = cost_of(plan, shapes, instr);
      total.scalar += weight.scalar * own.scalar;
      total.vector += weight.vector * own.vector;
    }
  }
  return has_uneven_loop && total.scalar < total.vector;
}
