#include "device/cpu/trial.h"

#include <stdlib.h>
#include <time.h>

#include "base/fatal.h"
#include "ir/analysis/values.h"

enum {
  // Nanoseconds for each instruction: to interpret it for a warp, and what compiling it is worth.
  STEP_COST = 25,
  BUDGET_FOR_EACH = 100000,
  LAUNCHES_IN_BUDGET = 64,
  // A smaller kernel compiles in about the time that loading the compiler takes, so it is
  // interpreted
  // only if it has no loop, and for this long.
  LARGE_KERNEL = 400,
  SMALL_BUDGET = 500000,
  // A block cannot change engines, so one long block would stay slow. That is risked only for a
  // huge
  // kernel, or where probes take most of the time on either engine.
  FEWEST_BLOCKS = 8,
  HUGE_KERNEL = 2000,
  // Larger launches are what people time, and compiling had better come before their first.
  MOST_WARPS = 1024,
  // Matrix instructions are calls in compiled code too, and passing their operands costs LLVM about
  // a
  // millisecond each. With more than this many, a kernel is never worth compiling.
  MOST_MATRIX_OPERANDS = 3000,
};

typedef struct cpu_trial_code {
  host_code code; // first
  const host_code *interpreted;
  cpu_trial *trial;
  struct cpu_trial_code *next;
} cpu_trial_code;

static void survey(cpu_trial *trial, const ir_program *program) {
  uint64_t matrix_operands = 0;
  trial->size = 1;
  trial->has_loops = program->functions.count > 1;
  VEC_EACH (function, &program->functions) {
    VEC_EACH (block, &(*function)->blocks) {
      VEC_EACH (succ, &(*block)->succs) trial->has_loops |= (*succ)->index <= (*block)->index;
      IR_EACH_INSTR (instr, *block) {
        trial->size++;
        if (instr->form.op == IR_OP_MMA || instr->form.op == IR_OP_WMMA_MMA)
          matrix_operands += instr->form.src_count;
      }
    }
  }
  trial->is_mostly_matrices =
      matrix_operands > MOST_MATRIX_OPERANDS && matrix_operands > trial->size / 2;
  trial->budget = trial->size < LARGE_KERNEL
                      ? SMALL_BUDGET
                      : trial->size * BUDGET_FOR_EACH * (program->probes ? 4 : 1);
}

bool cpu_trial_admits(cpu_trial *trial, const host_kernel *kernel, const ir_grid *grid) {
  if (kernel->options->always_compile || trial->is_over) return false;
  if (!trial->size) survey(trial, kernel->program);
  if (trial->is_mostly_matrices) return true;
  if (kernel->program->probes & IR_PROBE_BLOCKS) return false; // counts must not depend on timing
  double blocks = (double)grid->size[0] * grid->size[1] * grid->size[2];
  double warps =
      blocks * (double)divide_up(grid->block[0] * grid->block[1] * grid->block[2], IR_WARP_SIZE);
  bool has_probes = kernel->program->probes;
  bool is_safe =
      !trial->has_loops || (trial->size >= LARGE_KERNEL &&
                            (blocks >= FEWEST_BLOCKS || trial->size >= HUGE_KERNEL || has_probes));
  trial->spent += trial->budget / LAUNCHES_IN_BUDGET;
  trial->is_over =
      !is_safe || (warps > MOST_WARPS && !has_probes) ||
      (double)trial->spent + warps * (double)trial->size * STEP_COST > (double)trial->budget;
  return !trial->is_over;
}

static uint64_t now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

static host_outcome run_timed(const host_code *code, host_block *block) {
  const cpu_trial_code *own = (const cpu_trial_code *)code;
  uint64_t start = now();
  host_outcome outcome = own->interpreted->run(own->interpreted, block);
  if ((own->trial->spent += now() - start) > own->trial->budget) own->trial->is_over = true;
  return outcome;
}

const host_code *cpu_trial_prepare(cpu_trial *trial, const host_kernel *kernel,
                                   const host_request *request, diag *error) {
  const host_code *interpreted = ref_engine.prepare(kernel, &trial->interpreter, request, error);
  if (!interpreted || trial->is_mostly_matrices) return interpreted;
  for (const cpu_trial_code *known = trial->codes; known; known = known->next)
    if (known->interpreted == interpreted) return &known->code;
  cpu_trial_code *own = malloc(sizeof *own);
  if (!own) fatal_no_memory();
  // Compiled code may pad its frames, and a launch's cannot grow later.
  *own = (cpu_trial_code){
      {run_timed, interpreted->scratch_bytes, 2 * interpreted->stack_bytes, &trial->is_over},
      interpreted,
      trial,
      trial->codes};
  return &(trial->codes = own)->code;
}

void cpu_trial_end(cpu_trial *trial) {
  for (cpu_trial_code *own = trial->codes, *next = NULL; own; own = next) {
    next = own->next;
    free(own);
  }
  if (trial->interpreter) ref_engine.forget(trial->interpreter);
}
