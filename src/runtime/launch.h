// What an H100 allows a launch, and how many blocks of one it would hold at a time.
#pragma once

#include "runtime/module.h"
#include "runtime/operation.h"

enum { RT_MAX_PARAMETER_BYTES = 32764 };

// Whether the sizes of the grid and the block are possible for any kernel.
bool rt_launch_fits_device(const rt_launch *launch);
// Checks a launch of a prepared function, and fills in what follows from the function.
CUresult rt_launch_check(rt_launch *launch);
// A graph does not keep its kernels' modules loaded.
bool rt_launch_has_code(const rt_launch *launch);
// Lays out the arguments, given as one pointer each, in `bytes` of RT_MAX_PARAMETER_BYTES.
CUresult rt_launch_pack(const rt_function *function, void *const *arguments, char *bytes);

// The largest block that the function's declaration and its registers allow.
unsigned rt_most_threads(const rt_function *function);
// How many blocks fit on one processor.
unsigned rt_occupancy(const rt_function *function, unsigned threads, size_t dynamic_shared);
// The most dynamic shared memory with which `blocks` blocks fit on one processor.
size_t rt_occupancy_spare_shared(const rt_function *function, unsigned blocks);
// The most blocks in a cluster.
unsigned rt_largest_cluster(const rt_function *function);
// How many clusters of a checked launch fit on the device.
unsigned rt_occupancy_clusters(const rt_launch *launch);
