// A stage of a stream. Each of its items reads a window of every input, a fixed step on from the
// last item's, and writes a chunk of every output.
#pragma once

#include "plan/plan.h"

// What can be turned off, to measure its worth.
typedef enum plan_switch {
  PLAN_FUSION = 1,
  PLAN_FISSION = 2,
  PLAN_INDEXING = 4,
  PLAN_SHARED = 8,
  PLAN_COALESCING = 16,
  PLAN_HELPERS = 32,
  PLAN_PADDING = 64,
  PLAN_PREFETCH = 128,
  PLAN_UNROLLING = 256,
} plan_switch;

typedef struct plan_port {
  plan_var *var; // a buffer of four-byte elements, which the item subscripts from 0
  uint32_t step, span;
  bool is_staged; // through shared memory
  uint32_t pad;   // unused words there after each step
} plan_port;

typedef struct plan_windowed {
  const char *name, *comment;
  VEC(plan_port) ports;
  plan_block item;
  plan_var *part; // which of an item's threads this is; NULL if it has one
  uint32_t parts;
  uint32_t registers; // that an item may need

  // What plan_lay_out chooses for a block:
  uint32_t workers, threads; // the rest of the threads only copy
  uint32_t tile_words;
  uint32_t tiles; // that it takes in turn, fetching each while it computes the one before
  bool is_coalesced;
} plan_windowed;

// `gpu` is NULL for a CPU, and `without` is a set of plan_switch.
void plan_lay_out(plan_windowed *stage, const model_gpu *gpu, unsigned without);
uint32_t plan_port_words(const plan_port *port, uint32_t items);
const char *plan_window_species(arena *a, const plan_windowed *stage);
