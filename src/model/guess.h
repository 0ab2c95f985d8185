// A guess at how long a launch would take, made before it runs: a regression on the principal
// components of its metrics. docs/profile.md says how it was fitted and how far off it is.
#pragma once

#include "model/gpu.h"
#include "model/machine.h"
#include "model/survey.h"

typedef struct model_times {
  double cpu_seconds, gpu_seconds; // of the kernel alone: no copies, and no compiling
} model_times;

enum { MODEL_FEATURES = 8 };

// What the regression is given: the logarithms of rough times, each as if one part of the work were
// all that there is. The first combines the others.
typedef struct model_features {
  double cpu[MODEL_FEATURES], gpu[MODEL_FEATURES];
} model_features;

model_features model_features_of(const model_metrics *metrics, const model_machine *cpu,
                                 const model_gpu *gpu);
model_times model_guess(const model_metrics *metrics, const model_machine *cpu,
                        const model_gpu *gpu);
