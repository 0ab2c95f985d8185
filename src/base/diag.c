#include "base/diag.h"

#include <stdarg.h>
#include <stdio.h>

bool diag_fail(diag *d, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  (void)vsnprintf(d->text, sizeof d->text, format, arguments);
  va_end(arguments);
  return false;
}

bool diag_prefix(diag *d, const char *format, ...) {
  diag prefix, cause = *d;
  va_list arguments;
  va_start(arguments, format);
  (void)vsnprintf(prefix.text, sizeof prefix.text, format, arguments);
  va_end(arguments);
  return diag_fail(d, "%s: %s", prefix.text, cause.text);
}
