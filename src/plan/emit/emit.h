// Plans as source code that needs only a compiler: C with OpenMP, or CUDA.
#pragma once

#include "plan/emit/print.h"

// Collects the plans of one file.
typedef struct plan_emitter {
  plan_printer printer; // first, so that a stage's printer can find the rest
  plan_context *context;
  const plan *plan;
  plan_text records, prototypes, definitions;
  VEC(const void *) printed; // records and functions
  VEC(const char *) names;   // of stages
} plan_emitter;

plan_emitter plan_new_emitter(plan_context *c);
// Adds a function with the plan's name and inputs. It returns 1 if it has done the job, and 0 if
// it has changed nothing, because a check failed or the job would not gain.
void plan_emit(plan_emitter *e, const plan *job);
// What callers need: records and prototypes. It is valid as C and as C++.
const char *plan_emitted_interface(plan_emitter *e);
// The rest, which comes after that.
const char *plan_emitted_code(plan_emitter *e);
// One file for nvcc, in which the callers are C. They alone are seen by a C compiler, and all but
// they if MARGAY_KERNELS_ONLY is defined.
const char *plan_cuda_file(arena *a, const char *interface, const char *code, const char *callers);
