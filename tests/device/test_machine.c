// The limits that cgroups set, read from made-up hierarchies.
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "device/host/machine.h"
#include "fixture.h"

// `files` is pairs of a path and its text, and then NULL.
static host_quota quota_of(const char *name, const char *membership, const char *const *files) {
  char root[4096], path[8192];
  diag error;
  snprintf(root, sizeof root, "%s/tests/cgroups/%s", BUILD_FOLDER, name);
  for (; *files; files += 2) {
    snprintf(path, sizeof path, "%s/%s", root, files[0]);
    char *slash = strrchr(path, '/');
    *slash = '\0';
    assert_true(file_make_folder(path, &error));
    *slash = '/';
    assert_true(file_write(path, files[1], strlen(files[1]), &error));
  }
  snprintf(path, sizeof path, "%s/membership", root);
  assert_true(file_write(path, membership, strlen(membership), &error));
  return host_cgroup_quota(path, root);
}

static void version_2_takes_the_tightest_ancestor(void **state) {
  (void)state;
  host_quota quota =
      quota_of("version2", "0::/a/b\n",
               (const char *[]){"a/cpu.max", "250000 100000\n", "a/b/cpu.max", "max 100000\n",
                                "a/memory.max", "max\n", "a/b/memory.max", "4096000\n", NULL});
  assert_int_equal(quota.processors, 3);
  assert_int_equal(quota.memory, 4096000);
}

static void version_1_works_where_only_the_top_is_mounted(void **state) {
  (void)state;
  host_quota quota = quota_of("version1", "5:memory:/docker/x\n3:cpu,cpuacct:/docker/x\n",
                              (const char *[]){"cpu,cpuacct/cpu.cfs_quota_us", "50000\n",
                                               "cpu,cpuacct/cpu.cfs_period_us", "100000\n",
                                               "memory/memory.limit_in_bytes", "8192\n", NULL});
  assert_int_equal(quota.processors, 1);
  assert_int_equal(quota.memory, 8192);
}

static void no_quota_is_no_limit(void **state) {
  (void)state;
  host_quota quota = quota_of(
      "unlimited", "nonsense\n1:cpu:/\n",
      (const char *[]){"cpu/cpu.cfs_quota_us", "-1\n", "cpu/cpu.cfs_period_us", "100000\n", NULL});
  assert_int_equal(quota.processors, UINT64_MAX);
  assert_int_equal(quota.memory, UINT64_MAX);
}

static unsigned share_of(const char *rank, const char *ranks, unsigned processors) {
  setenv("OMPI_COMM_WORLD_LOCAL_RANK", rank, true);
  setenv("OMPI_COMM_WORLD_LOCAL_SIZE", ranks, true);
  return host_rank_share(processors);
}

static void ranks_share_the_processors_out(void **state) {
  (void)state;
  assert_int_equal(share_of("0", "4", 10), 3);
  assert_int_equal(share_of("1", "4", 10), 3);
  assert_int_equal(share_of("2", "4", 10), 2);
  assert_int_equal(share_of("3", "4", 2), 1);
  assert_int_equal(share_of("0", "0", 10), 10);
  assert_int_equal(share_of("x", "4", 10), 10);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(version_2_takes_the_tightest_ancestor),
      cmocka_unit_test(version_1_works_where_only_the_top_is_mounted),
      cmocka_unit_test(no_quota_is_no_limit),
      cmocka_unit_test(ranks_share_the_processors_out),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
