// Why something failed, in words for the user. Library code fills one in and returns a failure;
// only the outermost layer prints it.
#pragma once

#include <stdbool.h>

typedef struct diag {
  char text[1024]; // one line, with no "margay:" in front; "FILE:LINE: ..." where there is a place
} diag;

// Sets the text. Returns false, so that a caller can `return diag_fail(...)`.
bool diag_fail(diag *d, const char *format, ...) __attribute__((format(printf, 2, 3)));
// Puts "PREFIX: " before the text. Returns false.
bool diag_prefix(diag *d, const char *format, ...) __attribute__((format(printf, 2, 3)));
