#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/fatal.h"
#include "cli/cli.h"

int cli_fail(int status, const char *format, ...) {
  char line[PATH_MAX + sizeof(diag)];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(line, sizeof line, format, arguments);
  va_end(arguments);
  fprintf(stderr, "margay: %s\n", line);
  return status;
}

void cli_set_variable(const char *name, const char *value) {
  if (setenv(name, value, true) != 0) fatal_no_memory();
}
