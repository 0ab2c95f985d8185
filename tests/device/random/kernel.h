// Random kernels that terminate and have no races, so that every correct device leaves the same
// bits in memory. Each is called `random`, and takes
//   (const void *input, void *output, uint32_t argument, uint32_t minus_argument).
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
  RANDOM_INPUT_BYTES = 512 * 1024,
  RANDOM_OUTPUT_BYTES = 2048 * 1024,
  RANDOM_MAX_STATEMENTS = 1024,
};

typedef struct random_kernel {
  char *ptx; // the caller frees it
  uint32_t grid[3], block[3];
  uint32_t argument;
  unsigned statement_count;
} random_kernel;

// `omitted` is NULL, or says for each statement whether to leave it out with all that it contains.
// The others stay as they are, and the kernel keeps its guarantees.
random_kernel random_kernel_make(uint64_t seed, const bool omitted[RANDOM_MAX_STATEMENTS]);

// Fills a buffer with words that are often special as integers or as floats.
void random_fill(uint32_t *words, size_t count, uint64_t seed);

// What the output buffer must hold at the start.
void random_fill_output(uint32_t *words);

// Names what the kernel keeps at an offset of its output.
void random_describe_offset(size_t offset, char *text, size_t size);
