// A run with counting probes (ptx/counters/counters.h): they go into every library, and the counts
// are reported as the process ends.
#pragma once

#include "runtime/module.h"

// `probes` has the names of Margay's own, and files, with commas between. Needs no lock.
bool rt_counts_check(const char *probes, diag *error);
// `path` is the file for every counter's value, or NULL.
bool rt_counts_start(const char *probes, const char *path, diag *error);

// Replaces the source of a library that has just been linked, if there are probes.
bool rt_counts_add_probes(rt_library *library, diag *error);
// A module has been made of such a library.
void rt_counts_watch(rt_module *module);
// Reads the counts from the devices, as must be done before a module is destroyed. Waits.
void rt_counts_collect(void);
