// Waiting for and writing words of memory in stream order.
#pragma once

#include "cuda/api.h"

// Checks the steps and makes an operation that refers to them.
CUresult cuda_value_batch(const CUstreamBatchMemOpParams *steps, unsigned count, unsigned flags,
                          rt_operation *operation);
