// The general form of a compiled kernel: each warp runs on a fibre, and may wait.
//
// Compiled code moves a warp's lanes together, in thread-frontier order. When the active lanes must
// wait for others of the same warp, the fibre is copied: one copy (a strand) goes on with the
// active lanes and one with the rest. Uniform values stay true in each. The strands of a warp take
// turns at one stack address, so pointers into the stack hold.
//
// After any call here, code must drop the lanes that are no longer in `view->live`.
#pragma once

#include "device/cpu/abi.h"
#include "device/host/engine.h"

size_t cpu_strands_scratch_bytes(uint32_t warps, size_t stack_bytes);
host_outcome cpu_strands_run(host_block *block, cpu_entry *entry, size_t stack_bytes);

// bar.sync 0 for all threads.
void cpu_sync_threads(cpu_warp *view, uint32_t active);
// Any IR_BLOCK_SYNC instruction.
void cpu_barrier(cpu_warp *view, const ir_form *form, uint32_t active, cpu_lanes *operands);
// An IR_WARP_SYNC instruction whose member mask may name lanes that are not active.
void cpu_meet(cpu_warp *view, const ir_form *form, uint32_t active, cpu_lanes *operands);
// The back edge of a loop that may be waiting. `state` is 0 on a loop's first call, and afterwards
// what the last call returned. `works` tells a loop that also stores from one that only spins.
uint32_t cpu_poll(cpu_warp *view, uint32_t active, uint32_t state, uint32_t works);
