// Telling a device's monitor about blocks, and about the memory that kernels are lent.
#pragma once

#include "device/host/engine.h"

typedef struct host_launch host_launch;

void host_monitor_start(host_launch *launch, void *tag);
// In place of the code's own `run`.
host_outcome host_monitor_run(const host_code *code, host_block *block);

// As host_heap_allocate and host_heap_release, for a thread of a kernel.
uint64_t host_monitor_allocate(ir_cta *cta, uint32_t thread, uint64_t bytes, uint64_t alignment);
bool host_monitor_release(ir_cta *cta, uint32_t thread, uint64_t address);
