// A file that appears whole or not at all. A device or a pipe is written directly.
#pragma once

#include <stdbool.h>
#include <stdio.h>

typedef struct output {
  FILE *file;
  char *path, *draft;
} output;

// Both set errno when they fail, and then leave nothing behind.
bool output_open(output *out, const char *path);
bool output_close(output *out);

// Ends the program if the file could not be written: for use before long work.
void output_require(const char *path);
