// Command lines, read by a table that also gives the help.
#pragma once

#include <stdbool.h>

// One of the three targets is set. A table ends with a row that has no flag.
typedef struct option {
  const char *flag, *value, *help;
  const char **text;
  int *integer; // with `words`, the place of the one given
  float *real;
  double least, most;
  const char *const *words; // ends with NULL
} option;

// Stores each option's value, and returns the one argument that is no option if `takes_file`.
// It ends the program after --help or a mistake.
const char *options_read(char **argv, const option *table, bool takes_file, const char *usage,
                         const char *notes);

// Reads WIDTHxHEIGHT.
void options_size(const char *text, int *width, int *height);
