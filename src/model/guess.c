#include "model/guess.h"

#include <math.h>

// The time is the first feature's, times a factor whose logarithm is regressed on the principal
// components of the others' ratios to it.
typedef struct regression {
  double intercept;
  double means[MODEL_FEATURES - 1];
  double weights[MODEL_FEATURES - 1]; // of the components, turned back to the features' axes
} regression;

#include "model/regressions.inc"

// So that a part that takes no time is not infinitely far from one that takes little.
#define LEAST_SHARE 0.05

static void take_logarithms(double features[MODEL_FEATURES]) {
  for (unsigned i = 1; i < MODEL_FEATURES; i++)
    features[i] = log(features[i] + LEAST_SHARE * features[0]);
  features[0] = log(features[0]);
}

static void find_gpu_features(const model_metrics *m, const model_gpu *gpu, double *features) {
  model_occupancy o = model_occupy(gpu, &m->launch);
  double hertz = gpu->core_mhz * 1e6, warps = (double)o.blocks * o.warps;
  double own_warps = (double)o.rounds * o.warps, pipes = 0;
  for (unsigned p = 0; p < MODEL_PIPE_L1; p++)
    pipes =
        fmax(pipes, m->uses[p] * model_pipe_cycles(gpu, p) * ceil(own_warps / MODEL_SCHEDULERS));
  double l1 =
      own_warps * (m->uses[MODEL_PIPE_L1] + fmax(m->passes, m->lines * gpu->l1_line_cycles));
  // Data that is asked for once comes from device memory, and the rest mostly from the L1.
  double asked = fmax(warps * m->sectors * MODEL_SECTOR_BYTES, 1),
         fresh = fmin(m->bytes / asked, 1);
  double trip = gpu->l2_latency + sqrt(fresh) * (gpu->memory_latency - gpu->l2_latency);
  double waves = fmax((double)o.rounds / o.resident, 1);
  double memory = m->bytes / (gpu->memory_gb_s * 1e9);
  double others =
      fmax((double)o.blocks * gpu->block_cycles, warps * m->far_updates / gpu->atomic_sectors);
  others = fmax(others, warps * m->stored_lines / gpu->l2_write_lines);
  double start = (m->bytes > 0 ? gpu->first_access_cycles : 0) + m->code_size * gpu->fetch_cycles;
  double parts[] = {pipes / hertz,
                    l1 / hertz,
                    memory,
                    waves * m->waits * trip / hertz,
                    waves * m->latency / hertz,
                    others / hertz,
                    gpu->launch_us * 1e-6 + start / hertz};
  double sum = pow(parts[3] + parts[4], 2);
  for (unsigned i = 0; i < COUNT_OF(parts); i++) {
    features[i + 1] = parts[i];
    if (i < 3 || i == 5) sum += parts[i] * parts[i];
  }
  features[0] = parts[6] + sqrt(sum) + 1e-9;
}

// In the time that a thread takes for a warp's multiply-add, of which it could do
// `thread_flops`/64.
static void find_cpu_features(const model_metrics *m, const model_machine *cpu, double *features) {
  enum {
    SCATTERED = 16,
    SPECIAL = 10,
    UPDATE = 80,
    MATRIX = 256,
    TEXTURE = 320,
    SPLIT = 6,
    CACHED_BYTES = 16 << 20
  };
  const model_launch *launch = &m->launch;
  double blocks = (double)launch->grid[0] * launch->grid[1] * launch->grid[2];
  double warps = ceil(launch->block[0] * launch->block[1] * launch->block[2] / 32.0);
  double each = ceil(blocks / cpu->threads) * warps * 64 / cpu->thread_flops;
  const double *k = m->kinds, *v = m->varying;
  double traffic = m->bytes * (m->bytes < CACHED_BYTES ? 0.4 : 1);
  double parts[] = {
      each *
          (0.7 * k[MODEL_IS_FLOAT] + 2 * k[MODEL_IS_DOUBLE] + MATRIX * m->uses[MODEL_PIPE_MATRIX]),
      each * (k[MODEL_IS_INTEGER] / 5 + v[MODEL_IS_INTEGER] + k[MODEL_IS_BRANCH] / 2 +
              2 * (k[MODEL_IS_WARP] + k[MODEL_IS_BARRIER])),
      each * (k[MODEL_IS_GLOBAL] + k[MODEL_IS_SHARED] + k[MODEL_IS_LOCAL] + k[MODEL_IS_CONSTANT] +
              SPLIT * v[MODEL_IS_BRANCH]),
      each * (SCATTERED * m->scattered + UPDATE * v[MODEL_IS_ATOMIC] + m->stored_lines),
      each * (SPECIAL * v[MODEL_IS_SPECIAL] + TEXTURE * k[MODEL_IS_TEXTURE]),
      traffic / fmin(cpu->bytes, cpu->thread_bytes * fmin(cpu->threads, blocks)),
      1.5e-6 + 6e-9 * ceil(blocks / cpu->threads)};
  features[0] = 0;
  for (unsigned i = 0; i < COUNT_OF(parts); i++) features[0] += features[i + 1] = parts[i];
}

model_features model_features_of(const model_metrics *metrics, const model_machine *cpu,
                                 const model_gpu *gpu) {
  model_features features;
  find_cpu_features(metrics, cpu, features.cpu);
  find_gpu_features(metrics, gpu, features.gpu);
  take_logarithms(features.cpu);
  take_logarithms(features.gpu);
  return features;
}

static double predict(const regression *r, const double *features) {
  double sum = features[0] + r->intercept;
  for (unsigned i = 1; i < MODEL_FEATURES; i++)
    sum += r->weights[i - 1] * (features[i] - features[0] - r->means[i - 1]);
  return exp(sum);
}

model_times model_guess(const model_metrics *metrics, const model_machine *cpu,
                        const model_gpu *gpu) {
  model_features features = model_features_of(metrics, cpu, gpu);
  return (model_times){predict(&on_cpu, features.cpu), predict(&on_gpu, features.gpu)};
}
