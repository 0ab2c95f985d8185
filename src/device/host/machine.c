#include "device/host/machine.h"

#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/bits.h"

enum { MAX_PROCESSORS = 8192 };

// The number at `position` in a file's first line. UINT64_MAX for "max", -1 or no such file.
static uint64_t read_number(const char *folder, const char *name, unsigned position) {
  char path[PATH_MAX + 64], line[128];
  snprintf(path, sizeof path, "%s/%s", folder, name);
  FILE *file = fopen(path, "re");
  if (!file) return UINT64_MAX;
  char *next = fgets(line, sizeof line, file);
  fclose(file);
  if (!next) return UINT64_MAX;
  uint64_t value = 0;
  for (unsigned i = 0; i <= position; i++) {
    const char *start = next;
    value = strtoull(start, &next, 10);
    if (next == start) return UINT64_MAX;
  }
  return value;
}

static void limit_processors(host_quota *quota, uint64_t time, uint64_t period) {
  if (time == UINT64_MAX || period == UINT64_MAX || !period) return;
  quota->processors = MIN_OF(quota->processors, MAX_OF(divide_up(time, period), 1));
}

static void read_group(host_quota *quota, const char *folder) {
  limit_processors(quota, read_number(folder, "cpu.max", 0), read_number(folder, "cpu.max", 1));
  limit_processors(quota, read_number(folder, "cpu.cfs_quota_us", 0),
                   read_number(folder, "cpu.cfs_period_us", 0));
  uint64_t version1 = read_number(folder, "memory.limit_in_bytes", 0);
  uint64_t version2 = read_number(folder, "memory.max", 0);
  quota->memory = MIN_OF(quota->memory, MIN_OF(version1, version2));
}

// A container may see only the lower end of its path, mounted as the top, so folders can be
// missing.
static void read_ancestors(host_quota *quota, const char *root, const char *controllers,
                           const char *group) {
  char folder[PATH_MAX];
  snprintf(folder, sizeof folder, "%s/%s%s", root, controllers, strcmp(group, "/") ? group : "");
  size_t top = strlen(root) + 1 + strlen(controllers);
  for (char *end = folder + strlen(folder); end && end >= folder + top;
       end = strrchr(folder, '/')) {
    *end = '\0';
    read_group(quota, folder);
  }
}

host_quota host_cgroup_quota(const char *membership, const char *root) {
  host_quota quota = {UINT64_MAX, UINT64_MAX};
  FILE *file = fopen(membership, "re");
  if (!file) return quota;
  // Each line is ID:CONTROLLERS:PATH, and version 2 names no controllers.
  for (char line[PATH_MAX / 2]; fgets(line, sizeof line, file);) {
    char *rest = line;
    strsep(&rest, ":");
    const char *controllers = strsep(&rest, ":");
    const char *group = strsep(&rest, "\n");
    if (group && (!*controllers || strstr(controllers, "cpu") || strstr(controllers, "memory")))
      read_ancestors(&quota, root, controllers, group);
  }
  fclose(file);
  return quota;
}

static host_quota own_quota(void) {
  return host_cgroup_quota("/proc/self/cgroup", "/sys/fs/cgroup");
}

static bool read_variable(const char *name, unsigned long *value) {
  const char *text = getenv(name);
  char *end = NULL;
  if (text) *value = strtoul(text, &end, 10);
  return text && end != text && !*end;
}

unsigned host_rank_share(unsigned processors) {
  static const char *const launchers[][2] = {
      {"OMPI_COMM_WORLD_LOCAL_RANK", "OMPI_COMM_WORLD_LOCAL_SIZE"},
      {"MPI_LOCALRANKID", "MPI_LOCALNRANKS"}, // MPICH and its descendants
  };
  for (size_t i = 0; i < COUNT_OF(launchers); i++) {
    unsigned long rank, ranks;
    if (read_variable(launchers[i][0], &rank) && read_variable(launchers[i][1], &ranks) &&
        rank < ranks)
      return MAX_OF(processors / ranks + (rank < processors % ranks), 1);
  }
  return processors;
}

static unsigned affinity_count(pid_t process) {
  cpu_set_t sets[MAX_PROCESSORS / CPU_SETSIZE];
  return sched_getaffinity(process, sizeof sets, sets) == 0 ? CPU_COUNT_S(sizeof sets, sets) : 1;
}

// A launcher may have bound each rank to a part of its own processors, so it is those that are
// shared out.
unsigned host_processor_count(void) {
  unsigned own = affinity_count(0), launcher = affinity_count(getppid());
  uint64_t quota = own_quota().processors, all = MAX_OF(own, launcher);
  unsigned share = host_rank_share((unsigned)MIN_OF(all, quota));
  return MIN_OF(own, share);
}

uint64_t host_memory_size(void) {
  uint64_t physical = (uint64_t)sysconf(_SC_PHYS_PAGES) * HOST_PAGE, quota = own_quota().memory;
  return MIN_OF(physical, quota);
}

uint64_t host_address_space_left(void) {
  struct rlimit limit;
  if (getrlimit(RLIMIT_AS, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY) return UINT64_MAX;
  uint64_t pages = read_number("/proc/self", "statm", 0);
  uint64_t used = pages == UINT64_MAX ? 0 : pages * HOST_PAGE;
  return limit.rlim_cur > used ? limit.rlim_cur - used : 0;
}
