// CUDA_VISIBLE_DEVICES, which chooses and orders the devices that a process sees.
#pragma once

#include "runtime/runtime.h"

// Lists the identities that `choice` names out of `count` devices, and returns how many those are;
// 0 comes with a reason. `choice` is NULL for all. Needs no lock.
unsigned rt_visible_devices(const char *choice, unsigned count, int identities[RT_MAX_DEVICES],
                            diag *error);
