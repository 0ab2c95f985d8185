// A kernel launch as either API describes it, for a stream or for a graph.
#pragma once

#include "cuda/api.h"
#include "runtime/launch.h"

// Applies one launch attribute. Those that only tune a GPU are accepted and change nothing.
CUresult cuda_launch_attribute(rt_launch *launch, CUlaunchAttributeID id,
                               const CUlaunchAttributeValue *value);
// The shape and attributes of a configuration, without a function.
CUresult cuda_launch_shape(const CUlaunchConfig *config, rt_launch *launch);
CUlaunchConfig cuda_launch_config(const cudaLaunchConfig_t *config);

// Checks a launch and makes an operation of it. The arguments are given one by one, or packed in
// `extra`. The operation's data is good until the lock is next let go of, or this is called again.
CUresult cuda_launch_operation(const rt_launch *launch, void **arguments, void **extra,
                               rt_operation *operation);
