// The kernels and variables that nvcc's start-up code registers, which the runtime API knows by the
// addresses of their stand-ins on the host.
#pragma once

#include "cuda/api.h"
#include "runtime/module.h"

// The prepared function, in `context`, for a kernel's stand-in, a CUkernel or a CUfunction.
CUresult cuda_function_in(rt_context *context, const void *handle, rt_function **found);
// The same in the current context.
CUresult cuda_function(const void *handle, rt_function **found);
// The stand-in of a function's kernel; if it has none, the function itself.
const void *cuda_stand_in(const rt_function *function);

// A variable in the current context.
CUresult cuda_variable(const void *stand_in, rt_variable *found);
// The host's pointers to managed variables die with a context; this makes new ones.
void cuda_restore_managed_variables(rt_context *context);
