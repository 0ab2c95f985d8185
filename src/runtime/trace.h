// A timeline of the devices' work, written as the process ends, in the JSON that Perfetto and
// Chrome open.
#pragma once

#include "runtime/operation.h"

bool rt_trace_start(const char *path, diag *error);
// Needs no lock.
void rt_trace(const device_span *span);
// A launch or a transfer, whose span has only its place and times.
void rt_trace_operation(const rt_operation *operation, device_span span);
