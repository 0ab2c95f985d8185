// Finding out whether a kernel that has enough blocks to fill the GPU really does. One launch runs
// with the `processors` probe, and its counts set the kernel's share.
#pragma once

#include "device/auto/cost.h"

// For a closed launch that is going home and names no variable. If it is time to look, gives the
// job the kernel with the probe, and plans the reading of its counts.
bool auto_utilisation_measure(auto_job *job, const device_kernel *kernel);
// No job is using it. It may be NULL.
void auto_utilisation_free(auto_utilisation *probe);
