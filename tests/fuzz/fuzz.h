// The entry point that libFuzzer calls, and that replay.c calls where there is no libFuzzer.
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

// For a reader that wants a NUL after its text. The caller frees the copy.
static inline char *fuzz_text(const uint8_t *data, size_t size) {
  char *text = calloc(size + 1, 1);
  if (!text) abort();
  return size ? memcpy(text, data, size) : text;
}
