// Runs a fuzz target without libFuzzer: on each file given, and on seeded damage to it.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "fuzz.h"

enum { VARIANTS = 600, MAX_SEED_BYTES = 1 << 20 };

static size_t below(uint64_t *state, size_t limit) {
  *state = *state * 6364136223846793005ULL + 1442695040888963407ULL;
  return (*state >> 33) % limit;
}

// The copy is exactly as long as the input, so that a sanitizer sees a read past its end.
static void run_variant(const char *seed, size_t size, uint64_t *state) {
  size_t length = below(state, 8) ? size : 1 + below(state, size);
  uint8_t *copy = malloc(length);
  if (!copy) abort();
  memcpy(copy, seed, length);
  for (size_t edits = below(state, 3); edits > 0; edits--) {
    size_t count = 1 + below(state, length < 8 ? length : 8);
    memcpy(copy + below(state, length - count + 1), seed + below(state, size - count + 1), count);
  }
  LLVMFuzzerTestOneInput(copy, length);
  free(copy);
}

int main(int argc, char **argv) {
  uint64_t state = 1;
  for (int i = 1; i < argc; i++) {
    diag error;
    size_t size = 0;
    char *seed = file_read(argv[i], MAX_SEED_BYTES, &size, &error);
    if (!seed) {
      fprintf(stderr, "%s\n", error.text);
      return 1;
    }
    LLVMFuzzerTestOneInput((const uint8_t *)seed, size);
    for (int variant = 0; size && variant < VARIANTS; variant++) run_variant(seed, size, &state);
    free(seed);
  }
  return 0;
}
