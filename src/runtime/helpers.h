// The runtime's two threads of its own, each started on first use.
#pragma once

#include "runtime/task.h"

// Runs an RT_HOST_CALL task on the callback thread, and finishes it.
void rt_call_host(rt_task *task);
// Calls a function there, in no stream.
void rt_call_soon(CUhostFn function, void *argument);
// Whether the caller is inside a host call, where CUDA's functions are not permitted.
bool rt_is_in_host_call(void);
// Retries a task after a short while.
void rt_poll_later(rt_task *task);
