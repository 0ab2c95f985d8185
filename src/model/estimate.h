// From what a launch asks of each part of a GPU to its time, its power, and better clocks for it.
#pragma once

#include "model/cost.h"

// What can limit a launch. X(id, name in JSON, name for people)
#define MODEL_EACH_LIMIT(X)                                                                        \
  X(ISSUE, issue, "instruction issue")                                                             \
  X(FLOAT, float, "float arithmetic")                                                              \
  X(INTEGER, integer, "integer arithmetic")                                                        \
  X(MULTIPLY, multiply, "integer multiplication")                                                  \
  X(DOUBLE, double, "double arithmetic")                                                           \
  X(SPECIAL, special, "special functions")                                                         \
  X(MATRIX, matrix, "matrix units")                                                                \
  X(L1, l1, "L1 and shared memory")                                                                \
  X(L2, l2, "L2 bandwidth")                                                                        \
  X(MEMORY, memory, "memory bandwidth")                                                            \
  X(ATOMICS, atomics, "atomics")                                                                   \
  X(BLOCKS, blocks, "starting blocks")                                                             \
  X(LATENCY, latency, "latency")                                                                   \
  X(LAUNCH, launch, "launch overhead")

// The pipes come first, in their order. The last two are what is left when nothing is busy.
typedef enum model_limit {
#define MODEL_LIMIT(id, ...) MODEL_BY_##id,
  MODEL_EACH_LIMIT(MODEL_LIMIT) MODEL_LIMITS
#undef MODEL_LIMIT
} model_limit;

// Of one launch, or the sum of several. All are doubles.
typedef struct model_demand {
  // In seconds: how long each resource would take by itself. For latency it is the time of the
  // slowest processor, with all its waiting.
  double seconds[MODEL_LIMITS];
  double cycles[MODEL_PIPES]; // for which a pipe is busy, over all processors
  double l2_sectors, memory_sectors;
  double processor_seconds; // for which a processor has a block, likewise
  double memory_waits;      // the part of the latency that is spent waiting for device memory
} model_demand;

// As shares of the GPU's own.
typedef struct model_clocks {
  double core, memory;
} model_clocks;

#define MODEL_FULL_CLOCKS ((model_clocks){1, 1})

double model_seconds(const model_demand *demand, model_clocks clocks);
model_limit model_limit_of(const model_demand *demand);
// While the work is repeated without a pause, and takes `seconds`.
double model_watts(const model_gpu *gpu, const model_demand *demand, double seconds,
                   model_clocks clocks);

typedef struct model_advice {
  double core_mhz, memory_mhz;
  double saving, slowdown; // shares of the energy and of the time
} model_advice;

// The clocks that use least energy and lose at most 2% of the speed.
model_advice model_advise(const model_gpu *gpu, const model_demand *demand, double seconds);
