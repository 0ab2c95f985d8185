// The CUDA runtime as kernels call it.
#pragma once

#include "ir/execute.h"

// As host_builtin, for the device runtime's functions under any of their names.
ir_meaning *host_runtime_call(const char *name);
