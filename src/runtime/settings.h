// The MARGAY_* variables, through which `margay run` and the user set up the runtime.
// These functions need no lock.
#pragma once

#include <limits.h>

#include "runtime/runtime.h"

enum { RT_MAX_THREADS = 4096 };

typedef struct rt_settings {
  const char *device;
  unsigned threads; // 0: all that the process may use
  unsigned device_count;
  const char *trace_path, *probes, *counts_path; // each may be NULL
  bool log, perf_map, always_compile, shuffles;
  uint64_t seed;
  char cache_folder[PATH_MAX]; // empty for none
} rt_settings;

// Checks one variable's value. The message does not name the variable.
bool rt_setting_check(const char *variable, const char *value, diag *error);
// Reads the environment, into which the strings point. A variable that is empty counts as unset.
bool rt_settings_read(rt_settings *settings, diag *error);
