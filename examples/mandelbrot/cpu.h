// The sequential and OpenMP back ends.
#pragma once

#include "job.h"

// Computes the rows from `top` to before `bottom`. A cancelled job leaves them unfinished.
void cpu_render(const job *j, bool is_parallel, int top, int bottom, escape *escapes);
