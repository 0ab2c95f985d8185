// A program that prints what CUDA's memory APIs answer. It runs unchanged on a GPU, where the
// expected output was recorded: `memory_probe PART > expected/PART.txt`.
#pragma once

#include "../support.h"

// Prints a status or any other number, with the text that gave it.
#define SHOW(...) printf("%s -> %lld\n", #__VA_ARGS__, (long long)(__VA_ARGS__))

// Prints the attributes of an address 16 bytes after `base`.
void describe(const char *label, CUdeviceptr base);

// Starts this program again for another part, which inherits `file` if it is not -1. The two talk
// through `tell` and `hear`.
void start_partner(const char *part, int file);
// In the partner: returns its descriptor of that file.
int meet_partner(void);
void join_partner(void);
void tell(const void *data, size_t size);
void hear(void *data, size_t size);
// Lets the partner run until it does the same.
void take_turns(void);

// clang-format off
#define PARTS(PART) \
  PART(pool_settings) PART(pool_usage) PART(pool_reuse) \
  PART(pool_frees) PART(pool_places) PART(pool_capture) \
  PART(pool_reset) PART(virtual_handles) PART(virtual_mappings) \
  PART(virtual_access) PART(virtual_places) PART(virtual_fault) \
  PART(share_memory) PART(share_memory_partner) PART(share_event) \
  PART(share_event_partner) PART(share_pool) PART(share_pool_partner) \
  PART(share_virtual) PART(share_virtual_partner) PART(managed_advice) \
  PART(managed_prefetch) PART(managed_capture) PART(batches) \
  PART(batches_3d) PART(pointers) PART(one_device)
// clang-format on

#define DECLARE(part) void part(void);
PARTS(DECLARE)
#undef DECLARE
