// The choice of back end.
#pragma once

#include "gpu.h"

typedef enum backend { BACKEND_SEQUENTIAL, BACKEND_OPENMP, BACKEND_CUDA, BACKEND_COUNT } backend;

// Both end with NULL.
extern const char *const backend_names[], *const method_names[];

// It starts as zeros, and CUDA is started only when it is first chosen.
typedef struct renderer {
  gpu *gpu;
  escape *own, *escapes;
  backend backend;
  double kernel_seconds; // of the last rows on CUDA
} renderer;

// Chooses the back end, and makes `escapes` large enough for the job.
void render_prepare(renderer *r, backend chosen, const job *j);

// Computes the rows from `top` to before `bottom`, and returns the seconds that took.
double render_rows(renderer *r, const job *j, int top, int bottom);

void render_finish(renderer *r);
