// The command line of `margay cc`: its own options, and a C compiler's.
#pragma once

#include "base/diag.h"
#include "loops/translate.h"

typedef struct cc_request {
  const char *target, *emit, *gpu, *explain, *exact, *steady_votes; // NULL if not given
  const char *output;
  enum { CC_LINK, CC_OBJECT, CC_ASSEMBLY, CC_UNCHANGED } goal; // the last: -E and its like
  loops_words all;            // the compiler's words, in their order
  loops_words sources;        // those of them that are C files
  loops_words flags;          // that bear on compiling one
  loops_words rule_flags;     // that ask for a makefile's rule
  const char *newer_standard; // for a language that is too old for what we generate; or NULL
  bool has_other_sources, has_level, may_contract;
  loops_options options;
} cc_request;

bool cc_read_request(arena *a, int argc, char **argv, cc_request *request, diag *error);
