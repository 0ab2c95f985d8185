// How much of the machine this process may use.
#pragma once

#include <stdint.h>
#include <time.h>

enum { HOST_PAGE = 4096, HOST_CACHE_LINE = 64 };

// The processors in the affinity mask, or fewer under a cgroup's quota or beside other MPI ranks.
// At least 1.
unsigned host_processor_count(void);
// The part of `processors` that falls to this process among the MPI ranks on this machine, going by
// the variables that launchers set. At least 1.
unsigned host_rank_share(unsigned processors);
// The machine's memory, or less under a cgroup's limit.
uint64_t host_memory_size(void);
// The address space that RLIMIT_AS still leaves, or UINT64_MAX.
uint64_t host_address_space_left(void);

typedef struct host_quota {
  uint64_t processors, memory; // UINT64_MAX for no limit
} host_quota;

// The tightest limits on the way up from the cgroups (version 1 or 2) that `membership` names, in
// the format of /proc/self/cgroup, where the hierarchies are mounted under the folder `root`.
host_quota host_cgroup_quota(const char *membership, const char *root);

static inline uint64_t host_nanoseconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}
