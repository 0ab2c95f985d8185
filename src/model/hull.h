// The boat hull model (Nugteren and Corporaal, 2012): a roofline whose ceilings are chosen by what
// kind of work a stage does. It needs counts from the source, and no code.
#pragma once

#include "model/gpu.h"
#include "model/machine.h"

// One run of one stage.
typedef struct model_work {
  double threads;                   // that can work at once
  double floats, doubles, integers; // operations; a division or a sine counts as several
  double vector_bytes;              // the operands of the operations that a CPU does in vectors
  double scalars;                   // and a count of the others
  double chain;                     // cycles in which each step waits for the one before, in all
  double trips;                     // to memory that one thread waits for, one after another
  double request_bytes;             // that loads and stores ask for, with neighbours in a row
  double scattered;                 // accesses that each need a line of their own
  double bytes;                     // that are touched
  double repeated_bytes;            // touched again after leaving a core's own cache
  double resident_bytes;            // that the enclosing loop keeps going over
  double votes, bins, bin_bytes;
} model_work;

double model_hull_cpu(const model_machine *machine, const model_work *work);
double model_hull_gpu(const model_gpu *gpu, const model_work *work, bool has_steady_votes);
// Allocating on a GPU, and copying so many bytes between it and pageable memory.
double model_transfer_seconds(const model_gpu *gpu, double buffers, double bytes);
