// A string that grows.
#pragma once

#include <stddef.h>

// A zeroed one is empty. The owner frees `characters`, which is NULL or ends with a NUL.
typedef struct host_text {
  char *characters;
  size_t length, capacity;
} host_text;

void host_text_add(host_text *text, const char *characters, size_t length);
void host_text_print(host_text *text, const char *format, ...);
// Drops whole lines from the front until at most `length` characters remain.
void host_text_keep_last(host_text *text, size_t length);
