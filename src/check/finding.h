// Saying what was found. Any thread may.
//
// A line of the file is one of
//   {"id": ID, "kind": KIND, "parts": [PART...]}     the first part is the error, the rest its
//   notes
//   {"id": ID, "count": N}                           how often it has happened so far
//   {"notice": TEXT}
// where a PART has "text" and perhaps a place: "kernel", "block", "thread", "ptx" and "frames"
// (source positions, innermost first) in device code, or "stack" (modules and offsets) on the host.
#pragma once

#include <stdio.h>

#include "check/check.h"
#include "check/place.h"

extern unsigned check_options;

static inline bool check_wants(check_kind kind) {
  return check_options >> kind & 1;
}

typedef struct check_finding {
  FILE *out;
  char *text;
  size_t length;
  unsigned parts;
} check_finding;

bool check_open_channel(const char *path, diag *error);

// Counts one more of the finding that `a` and `b` stand for. If it is the first, and its kind is
// wanted, starts it: the caller then adds its parts and sends it.
bool check_finding_start(check_finding *f, check_kind kind, uint64_t a, uint64_t b);
bool check_finding_is_known(check_kind kind, uint64_t a, uint64_t b);
// `place` may be NULL. Symbols' names go between backquotes.
void check_say(check_finding *f, const check_place *place, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
void check_finding_send(check_finding *f);

// Something that the user should know about the checking itself.
void check_notice(const char *text);
void check_send_counts(void);
