// Running the C compiler, and nvcc, on what loops/ has made.
#pragma once

#include <limits.h>

#include "cli/cc/request.h"

typedef struct cc_build {
  arena *arena;
  const cc_request *request;
  bool is_cuda;
  char nvcc[PATH_MAX], folder[PATH_MAX]; // the second is temporary, and made on first use
  uint32_t files;                        // in it
  bool lacks_file;                       // one could not be made, which has been said
} cc_build;

// The whole of a translated file, as --emit keeps it.
const char *cc_source_text(const cc_build *b, const char *path, const loops_result *result);
// The rest return an exit status.

// Has the compiler look at the user's own file, for its warnings and its makefile rule.
int cc_check(cc_build *b, const char *path, bool is_quiet);
// `result` is NULL to leave the file as it is. `object` is where the output went.
int cc_compile(cc_build *b, const char *path, const loops_result *result, const char **object);
// With one object for each of the request's sources.
int cc_link(cc_build *b, loops_words objects);
int cc_pass_on(cc_build *b, bool has_sources);
void cc_clean_up(cc_build *b);
bool cc_has_gpu(void);
