#include "runtime/settings.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/bits.h"
#include "runtime/counts.h"
#include "runtime/results.h"

static bool read_count(const char *value, unsigned most, unsigned *count, diag *error) {
  size_t digits = strspn(value, "0123456789");
  unsigned long number = digits && !value[digits] ? strtoul(value, NULL, 10) : 0;
  if (number < 1 || number > most)
    return diag_fail(error, "'%s' is not a whole number from 1 to %u", value, most);
  *count = (unsigned)number;
  return true;
}

static bool read_either(const char *value, const char *no, const char *yes, bool *on, diag *error) {
  *on = strcmp(value, yes) == 0;
  return *on || strcmp(value, no) == 0 ||
         diag_fail(error, "'%s' is neither %s nor %s", value, no, yes);
}

static unsigned count_items(const char *list) {
  unsigned count = 1;
  for (; *list; list++) count += *list == ',';
  return count;
}

static bool read_device(rt_settings *settings, const char *value, diag *error) {
  if (count_items(value) > RT_MAX_DEVICES)
    return diag_fail(error, "there can be at most %d devices", RT_MAX_DEVICES);
  unsigned gpu_users = 0;
  for (const char *next = value; next; next = strchr(next, ',') ? strchr(next, ',') + 1 : NULL) {
    char name[64];
    snprintf(name, sizeof name, "%.*s", (int)strcspn(next, ","), next);
    if (!device_name_check(name, error)) return false;
    gpu_users += strstr(name, "gpu") || strstr(name, "auto");
  }
  settings->device = value;
  return gpu_users <= 1 || diag_fail(error, "only one of the devices '%s' can use the GPU", value);
}

static bool read_trace(rt_settings *settings, const char *value, diag *error) {
  settings->trace_path = value;
  return rt_result_path_check(value, error);
}

static bool read_probes(rt_settings *settings, const char *value, diag *error) {
  settings->probes = value;
  return rt_counts_check(value, error);
}

static bool read_counts(rt_settings *settings, const char *value, diag *error) {
  settings->counts_path = value;
  return rt_result_path_check(value, error);
}

static bool read_threads(rt_settings *settings, const char *value, diag *error) {
  return read_count(value, RT_MAX_THREADS, &settings->threads, error);
}

static bool read_device_count(rt_settings *settings, const char *value, diag *error) {
  return read_count(value, RT_MAX_DEVICES, &settings->device_count, error);
}

static bool read_shuffle(rt_settings *settings, const char *value, diag *error) {
  size_t digits = strspn(value, "0123456789");
  errno = 0;
  settings->seed = strtoull(value, NULL, 10);
  settings->shuffles = true;
  return (digits && !value[digits] && !errno) ||
         diag_fail(error, "'%s' is not a whole number below 2^64", value);
}

static bool read_log(rt_settings *settings, const char *value, diag *error) {
  return read_either(value, "0", "1", &settings->log, error);
}

static bool read_perf_map(rt_settings *settings, const char *value, diag *error) {
  return read_either(value, "0", "1", &settings->perf_map, error);
}

static bool read_jit(rt_settings *settings, const char *value, diag *error) {
  return read_either(value, "auto", "always", &settings->always_compile, error);
}

static bool set_cache(rt_settings *settings, const char *folder, const char *rest) {
  int length = snprintf(settings->cache_folder, PATH_MAX, "%s%s", folder, rest);
  if (length >= PATH_MAX) settings->cache_folder[0] = '\0';
  return length < PATH_MAX;
}

static bool read_cache(rt_settings *settings, const char *value, diag *error) {
  return set_cache(settings, strcmp(value, "off") == 0 ? "" : value, "") ||
         diag_fail(error, "the path is longer than %d bytes", PATH_MAX - 1);
}

static const struct {
  const char *name;
  bool (*read)(rt_settings *settings, const char *value, diag *error);
} variables[] = {
    {"MARGAY_DEVICE", read_device},        {"MARGAY_THREADS", read_threads},
    {"MARGAY_DEVICES", read_device_count}, {"MARGAY_LOG", read_log},
    {"MARGAY_PERF_MAP", read_perf_map},    {"MARGAY_JIT", read_jit},
    {"MARGAY_CACHE", read_cache},          {"MARGAY_SHUFFLE", read_shuffle},
    {"MARGAY_TRACE", read_trace},          {"MARGAY_PROBES", read_probes},
    {"MARGAY_COUNTS", read_counts},
};

bool rt_setting_check(const char *variable, const char *value, diag *error) {
  rt_settings scratch;
  for (size_t i = 0; i < COUNT_OF(variables); i++)
    if (strcmp(variables[i].name, variable) == 0) return variables[i].read(&scratch, value, error);
  return diag_fail(error, "there is no such setting");
}

bool rt_settings_read(rt_settings *settings, diag *error) {
  *settings = (rt_settings){.device = "cpu", .device_count = 1};
  const char *cache_home = getenv("XDG_CACHE_HOME"), *home = getenv("HOME");
  if (cache_home && cache_home[0] == '/')
    set_cache(settings, cache_home, "/margay");
  else if (home && home[0] == '/')
    set_cache(settings, home, "/.cache/margay");
  for (size_t i = 0; i < COUNT_OF(variables); i++) {
    const char *value = getenv(variables[i].name);
    if (value && *value && !variables[i].read(settings, value, error))
      return diag_prefix(error, "%s", variables[i].name);
  }
  unsigned named = count_items(settings->device);
  if (named > 1 && settings->device_count != 1 && settings->device_count != named)
    return diag_fail(error, "%u devices are asked for, but '%s' names %u", settings->device_count,
                     settings->device, named);
  if (named > 1) settings->device_count = named;
  if (settings->counts_path && !settings->probes)
    return diag_fail(error, "there will be no counts to write without --probes (MARGAY_PROBES)");
  // Several workers would make the order a matter of timing again.
  if (settings->shuffles && !settings->threads) settings->threads = 1;
  return true;
}
