// A StreamIt program from its text to its end.
#pragma once

#include "stream/parts.h"

typedef struct stream_program {
  stream_compiler compiler;
  stream_graph graph;
  stream_parts parts;
  plan_step *steps;        // one for each part
  const char *cuda, *host; // each is NULL if nothing runs there
  bool kernels_may_fail, has_huge_kernel;
} stream_program;

// Everything is made in the arena. `text` ends with a NUL.
bool stream_read(stream_program *p, arena *a, const char *file, const char *text, size_t size,
                 diag *error);
void stream_compile(stream_program *p, const stream_target *target);

typedef struct stream_request {
  const char *input, *output; // in place of the program's one reader's and writer's files; or NULL
  int rate;                   // of a WAV file that is written; 0 to work it out
  bool shows_progress;
} stream_request;

// `pipeline` has its arena, executor, code, limits and flag.
bool stream_run_program(stream_program *p, const stream_request *request, plan_pipeline *pipeline,
                        diag *error);
