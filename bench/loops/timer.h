// Runs one kernel of a program and prints its name, its least time in seconds and a sum of what it
// wrote. The program's arguments are the size, and for how many seconds to repeat each kernel.
#pragma once

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static inline double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

static inline unsigned next_random(void) {
  static unsigned long state = 1;
  state = state * 6364136223846793005UL + 1442695040888963407UL;
  return state >> 33;
}

static inline int size_from(int argc, char **argv) {
  return argc > 1 ? (int)strtol(argv[1], NULL, 10) : 1000;
}

// The sum is of the first run. Each kernel is called through a pointer, so that no compiler learns
// from the caller what the kernel's own source does not say.
#define MEASURE(kernel, output, count, ...)                                                        \
  do {                                                                                             \
    __typeof__(kernel) *volatile function = kernel;                                                \
    double least = 1e9, sum = 0, end = now() + (argc > 2 ? strtod(argv[2], NULL) : 0);             \
    for (int run = 0; !run || now() < end; run++) {                                                \
      double start = now();                                                                        \
      function(__VA_ARGS__);                                                                       \
      double seconds = now() - start;                                                              \
      if (seconds < least) least = seconds;                                                        \
      for (long at = 0; !run && at < (count); at++) sum += (double)(at % 61 + 1) * (output)[at];   \
    }                                                                                              \
    printf("%s %.9f %.17g\n", #kernel, least, sum);                                                \
  } while (0)
