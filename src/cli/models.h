// The processors that predictions are for.
#pragma once

#include "model/gpu.h"
#include "model/machine.h"

// A built-in description, or a file. The caller frees its text, which is NULL on failure.
char *cli_read_gpu(const char *name, model_gpu *gpu, diag *error);
model_machine cli_this_machine(void);
