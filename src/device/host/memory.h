// Device memory: host memory from one reserved range, of which only what is allocated can be
// touched. As on a GPU, an access a little outside an allocation is harmless and a wild one faults.
// Any thread may call any function.
#pragma once

#include "base/diag.h"
#include "device/host/extents.h"

typedef struct host_memory host_memory;

// With `isolates`, every allocation is megabytes from the next, and no address is used again until
// all have been.
host_memory *host_memory_open(bool isolates, diag *error);
// Frees every allocation too.
void host_memory_close(host_memory *m);

// Zeroed and aligned to 512 bytes. 0 when out of memory.
uint64_t host_memory_allocate(host_memory *m, uint64_t bytes);
// `bytes` is what was asked for.
void host_memory_release(host_memory *m, uint64_t address, uint64_t bytes);

// Counts memory that is kept elsewhere as used, if there is that much; and the reverse.
bool host_memory_charge(host_memory *m, uint64_t bytes);
void host_memory_refund(host_memory *m, uint64_t bytes);

// Moves an allocation's pages into a file that other processes can map, and returns its descriptor,
// which stays ours, or -1. Nothing may write to those pages meanwhile.
int host_memory_share(host_memory *m, uint64_t address, uint64_t bytes, uint64_t *offset);

void host_memory_info(host_memory *m, uint64_t *free_bytes, uint64_t *total_bytes);

// The size of the largest allocation so far, or of other memory that kernels were given.
uint64_t host_memory_largest_span(const host_memory *m);
void host_memory_note_span(host_memory *m, uint64_t bytes);
