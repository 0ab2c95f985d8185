// Building a .cu file for `margay run`.
#pragma once

#include <limits.h>

// Gives the path of a program built from `source`: one from the cache, if neither the file nor
// anything that it includes has changed. `cache_folder` is empty for none. Returns an exit status,
// having said why if it is not 0.
int cli_build_source(const char *source, const char *cache_folder, char program[PATH_MAX]);
