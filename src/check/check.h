// The checker inside the program's process. It appends what it finds to a file, one JSON object to
// a line (finding.h), and `margay check` turns those into a report.
#pragma once

#include "base/bits.h"
#include "runtime/observer.h"

typedef enum check_kind {
  CHECK_OUT_OF_BOUNDS,
  CHECK_MISALIGNED,
  CHECK_USE_AFTER_FREE,
  CHECK_HOST_POINTER,
  CHECK_LEAK,
  CHECK_UNINITIALIZED,
  CHECK_RACE,
  CHECK_BARRIER,
  CHECK_KIND_COUNT
} check_kind;

enum {
  CHECK_MEMORY_KINDS = (1 << CHECK_UNINITIALIZED) - 1,
  CHECK_ALL_KINDS = (1 << CHECK_KIND_COUNT) - 1,
  CHECK_STRICT = 1 << CHECK_KIND_COUNT, // report what is usually harmless, too
};

typedef struct check_kind_info {
  const char *name, *meaning;
} check_kind_info;

extern const check_kind_info check_kinds[CHECK_KIND_COUNT];
bool check_read_kind(const char *name, size_t length, check_kind *kind, diag *error);

// How `margay check` starts the checker: a bit for each kind and CHECK_STRICT, in decimal, then a
// colon and the file's path. Both ends are of one build.
#define CHECK_VARIABLE "MARGAY_CHECK_CHANNEL"

// Puts the checker in the runtime's options. Called once, before rt_start.
bool check_start(const char *channel, rt_options *options, diag *error);
