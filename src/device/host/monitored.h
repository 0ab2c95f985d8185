// Telling a device's monitor about blocks, and about the memory that kernels are lent.
#pragma once

#include "device/host/engine.h"

typedef struct host_launch host_launch;

// Announces the launch, and returns what to run in place of its code.
const host_code *host_monitor_start(host_launch *launch, void *tag);

// As host_heap_allocate and host_heap_release, for a thread of a kernel.
uint64_t host_monitor_allocate(ir_cta *cta, uint32_t thread, uint64_t bytes, uint64_t alignment);
bool host_monitor_release(ir_cta *cta, uint32_t thread, uint64_t address);
