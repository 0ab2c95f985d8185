// What the warps of a sampled block did, in the order in which each did it.
#pragma once

#include "profile/kernel.h"

// A line of global memory that an access touched; or a node, after its accesses.
typedef struct profile_event {
  uint64_t line;    // for a node, the cycles that shared and constant memory took in it
  uint32_t id : 31; // of the site or the node
  uint32_t is_node : 1;
  union {
    uint32_t lanes;
    struct {
      uint8_t sectors;
      uint8_t repeats;   // of an atomic: the most lanes with one address
      uint16_t quarters; // of a cycle, that the L1 takes for the whole access; on its first line
    };
  };
} profile_event;

typedef struct profile_warp_trace {
  profile_event *events; // from malloc
  uint32_t count, capacity;
  // A long warp's trace is cut short. These are the weights of the part in it, and of the whole.
  uint64_t traced_weight, weight;
} profile_warp_trace;

typedef struct profile_block_trace {
  profile_warp_trace *warps; // NULL if the block has not run
} profile_block_trace;

// reconverge.c: adds what each scheme would issue for the block to `issued`, and returns what the
// engine issued for the same part of it.
double profile_reconverge(const profile_kernel *kernel, const profile_block_trace *block,
                          uint32_t warps, double issued[PROFILE_SCHEMES]);
