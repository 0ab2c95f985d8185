// The ceilings of the processor that Margay runs on.
#pragma once

#include "model/figures.h"

typedef struct model_machine {
  double threads;      // that will work
  double thread_flops; // float operations in a second, of one thread
  double thread_bytes; // of memory traffic in a second, of one thread
  double bytes;        // and of all together
  bool is_calibrated;
} model_machine;

// What model_machine_save left in `folder`, which may be NULL, or else typical figures.
model_machine model_machine_load(const char *folder, unsigned threads);
bool model_machine_save(const model_machine *machine, const char *folder, diag *error);
