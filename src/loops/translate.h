// A C file with its loop nests replaced by calls of parallel jobs.
#pragma once

#include "loops/source.h"
#include "plan/plan.h"

typedef struct loops_options {
  loops_words flags;     // for clang
  bool has_openmp;       // the user asked for it, so the file's own directives count
  bool has_loose_types;  // a store of any type may change an object of any other
  const char *objection; // why no nest may be changed, or NULL
} loops_options;

typedef struct loops_result {
  uint32_t jobs;
  bool has_main;
  const char *interface, *code; // as plan/emit/emit.h gives them
  const char *program;          // the user's file, with the same line numbers
  const char *explanation, *errors;
} loops_result;

typedef enum loops_status { LOOPS_DONE, LOOPS_NOT_PARSED, LOOPS_BAD_PRAGMA } loops_status;

loops_status loops_translate(plan_context *c, const char *path, const loops_options *options,
                             loops_result *result);
