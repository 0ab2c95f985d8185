#include "model/estimate.h"

#include <math.h>

enum { CLOCK_STEP_MHZ = 15 };

// Resources that are about equally busy get in each other's way, so their times are combined as a
// norm of this order and not as a maximum.
#define OVERLAP 5.0
#define SAME_SPEED 1.02
#define BUSY_SHARE 0.6 // from which a resource is called the limit

static double core_seconds(const model_demand *demand) {
  double most = demand->seconds[MODEL_BY_LATENCY];
  for (unsigned pipe = 0; pipe < MODEL_PIPES; pipe++) most = fmax(most, demand->seconds[pipe]);
  return most;
}

double model_seconds(const model_demand *demand, model_clocks clocks) {
  const double *s = demand->seconds;
  double core = core_seconds(demand), waits = fmin(demand->memory_waits, core);
  // About half of a trip to device memory is spent on the chip.
  double parts[] = {(core - waits / 2) / clocks.core + waits / 2 / clocks.memory,
                    s[MODEL_BY_L2] / clocks.core, s[MODEL_BY_MEMORY] / clocks.memory,
                    s[MODEL_BY_ATOMICS] / clocks.core, s[MODEL_BY_BLOCKS] / clocks.core};
  double sum = 0;
  for (size_t i = 0; i < COUNT_OF(parts); i++) sum += pow(parts[i], OVERLAP);
  return s[MODEL_BY_LAUNCH] / clocks.core + pow(sum, 1 / OVERLAP);
}

model_limit model_limit_of(const model_demand *demand) {
  const double *s = demand->seconds;
  double working = model_seconds(demand, MODEL_FULL_CLOCKS) - s[MODEL_BY_LAUNCH];
  if (working < s[MODEL_BY_LAUNCH]) return MODEL_BY_LAUNCH;
  model_limit busiest = 0;
  for (model_limit limit = 0; limit < MODEL_BY_LATENCY; limit++)
    if (s[limit] > s[busiest]) busiest = limit;
  return s[busiest] >= BUSY_SHARE * working ? busiest : MODEL_BY_LATENCY;
}

static double voltage(const model_gpu *gpu, double core) {
  double least = gpu->least_core_mhz / gpu->core_mhz;
  if (least >= 1) return 1;
  return 1 - (1 - gpu->least_voltage) * fmin((1 - core) / (1 - least), 1);
}

static double uses(const model_gpu *gpu, const model_demand *demand, model_pipe pipe) {
  return demand->cycles[pipe] / model_pipe_cycles(gpu, pipe);
}

// What the chip spends on a deed goes with the square of its voltage. Half of its idle power is
// taken to be the clock's, and half to be leakage.
double model_watts(const model_gpu *gpu, const model_demand *demand, double seconds,
                   model_clocks clocks) {
  double chip_nj = gpu->issue_nj * uses(gpu, demand, MODEL_PIPE_ISSUE) +
                   gpu->float_nj * (uses(gpu, demand, MODEL_PIPE_FLOAT) +
                                    uses(gpu, demand, MODEL_PIPE_MULTIPLY)) +
                   gpu->double_nj * uses(gpu, demand, MODEL_PIPE_DOUBLE) +
                   gpu->matrix_nj * uses(gpu, demand, MODEL_PIPE_MATRIX) +
                   gpu->l1_nj * uses(gpu, demand, MODEL_PIPE_L1) + gpu->l2_nj * demand->l2_sectors;
  double volts = voltage(gpu, clocks.core);
  double own_seconds = model_seconds(demand, MODEL_FULL_CLOCKS);
  double busy =
      gpu->busy_watts * fmin(demand->processor_seconds / gpu->processors / own_seconds, 1);
  double idle = fmax(gpu->idle_watts - gpu->memory_idle_watts, 0) / 2;
  double watts = idle * volts +
                 volts * volts * ((idle + busy) * clocks.core + chip_nj * 1e-9 / seconds) +
                 gpu->memory_idle_watts * clocks.memory +
                 gpu->memory_nj * demand->memory_sectors * 1e-9 / seconds;
  return fmin(watts, gpu->most_watts);
}

model_advice model_advise(const model_gpu *gpu, const model_demand *demand, double seconds) {
  model_advice best = {gpu->core_mhz, gpu->memory_mhz, 0, 0};
  double full = model_seconds(demand, MODEL_FULL_CLOCKS);
  if (!(full > 0 && seconds > 0)) return best;
  double watts = model_watts(gpu, demand, seconds, MODEL_FULL_CLOCKS);
  const double memory_clocks[] = {gpu->memory_mhz, gpu->low_memory_mhz};
  for (size_t m = 0; m < COUNT_OF(memory_clocks) && memory_clocks[m] > 0; m++) {
    for (unsigned step = 0; gpu->core_mhz - step * CLOCK_STEP_MHZ >= gpu->least_core_mhz; step++) {
      double mhz = gpu->core_mhz - step * CLOCK_STEP_MHZ;
      model_clocks clocks = {mhz / gpu->core_mhz, memory_clocks[m] / gpu->memory_mhz};
      double stretch = model_seconds(demand, clocks) / full;
      if (stretch > SAME_SPEED) break;
      double saving = 1 - stretch * model_watts(gpu, demand, seconds * stretch, clocks) / watts;
      if (saving > best.saving) best = (model_advice){mhz, memory_clocks[m], saving, stretch - 1};
    }
  }
  return best;
}
