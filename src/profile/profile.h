// The profiler inside the program's process. It keeps a file for each kernel (record.h) in a
// folder, from which `margay profile` makes a report once the program has ended.
#pragma once

#include "runtime/runtime.h"

// How `margay profile` starts the profiler: the path of the folder, in which it has put the GPU's
// description under the second name. Both ends are of one build.
#define PROFILE_VARIABLE "MARGAY_PROFILE_CHANNEL"
#define PROFILE_GPU_FILE "gpu"

// Puts the profiler in the runtime's options. Called once, before rt_start.
bool profile_start(const char *folder, rt_options *options, diag *error);
