// What the files that a run leaves behind have in common. These functions need no lock.
#pragma once

#include <limits.h>
#include <stdio.h>

#include "base/diag.h"

// Whether a file can be made there.
bool rt_result_path_check(const char *path, diag *error);

// Text that is put together in memory, and becomes a file at once.
typedef struct rt_result {
  char path[PATH_MAX]; // absolute, and with the process's number for each %p
  FILE *out;
  char *text;
  size_t length;
} rt_result;

// Settles the path, before the program can change its folder, and opens `out`.
bool rt_result_open(rt_result *result, const char *path, diag *error);
// Reports a failure through the runtime.
void rt_result_save(rt_result *result);

// A kernel's name as it is in the source, if the process has a C++ library. The caller frees it.
char *rt_readable_name(const char *symbol);
