// The CUDA back end, which shares the work among all devices.
#pragma once

#include <stddef.h>

#include "job.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct gpu gpu;

gpu *gpu_open(void);
void gpu_close(gpu *g);

// Pinned memory, which devices fill several times as fast as any other. It lasts until the next
// call.
escape *gpu_pinned_escapes(gpu *g, size_t count);

// Computes the rows from `top` to before `bottom`. Returns the seconds that the kernels of the
// busiest device took, without transfers.
double gpu_render(gpu *g, const job *j, int top, int bottom, escape *escapes);

#ifdef __cplusplus
}
#endif
