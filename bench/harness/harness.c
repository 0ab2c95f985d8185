#include "harness.h"

#include <getopt.h>
#include <math.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

// Data moves in pieces, so that a program's peak memory is that of its buffers.
enum { PIECE = 1 << 16, MIN_REPEATS = 3, MAX_REPEATS = 1000 };

typedef union {
  uint32_t bits;
  float number;
} Word;

static int scale = 1;
static uint64_t random_state = 1;
static float float_low, float_high;
static struct {
  void *buffer;
  size_t count;
  double tolerance, outliers;
} result;
static struct {
  double bytes, operations;
} work;

void bench_fail(const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  vfprintf(stderr, format, arguments);
  va_end(arguments);
  fputc('\n', stderr);
  exit(1);
}

uint32_t bench_random(void) {
  random_state = random_state * 6364136223846793005U + 1442695040888963407U;
  return random_state >> 32;
}

float bench_uniform(float low, float high) {
  return low + (high - low) * (float)(bench_random() >> 8) * 0x1p-24F;
}

static size_t piece_at(size_t start, size_t count) {
  return count - start < PIECE ? count - start : PIECE;
}

uint32_t *bench_words(size_t count, uint32_t (*make)(size_t index)) {
  static uint32_t piece[PIECE];
  uint32_t *buffer = backend_allocate(count * sizeof *piece);
  for (size_t start = 0; start < count; start += PIECE) {
    size_t size = piece_at(start, count);
    for (size_t i = 0; i < size; i++) piece[i] = make(start + i);
    backend_write(buffer, start * sizeof *piece, piece, size * sizeof *piece);
  }
  return buffer;
}

static uint32_t make_float(size_t index __attribute__((unused))) {
  return (Word){.number = bench_uniform(float_low, float_high)}.bits;
}

static uint32_t make_random(size_t index __attribute__((unused))) {
  return bench_random();
}

static uint32_t make_zero(size_t index __attribute__((unused))) {
  return 0;
}

float *bench_floats(size_t count, float low, float high) {
  float_low = low;
  float_high = high;
  return (float *)bench_words(count, make_float);
}

uint32_t *bench_random_words(size_t count) {
  return bench_words(count, make_random);
}

void *bench_zeros(size_t count) {
  return bench_words(count, make_zero);
}

int bench_scale(void) {
  return scale;
}

void bench_result(void *buffer, size_t count, double tolerance, double outliers) {
  result = (__typeof__(result)){buffer, count, tolerance, outliers};
}

void bench_work(double bytes, double operations) {
  work = (__typeof__(work)){bytes, operations};
}

static void save_result(const char *path) {
  static Word piece[PIECE];
  FILE *file = fopen(path, "wb");
  if (!file) bench_fail("cannot write %s", path);
  for (size_t start = 0; start < result.count; start += PIECE) {
    size_t size = piece_at(start, result.count);
    backend_read(result.buffer, start * sizeof *piece, piece, size * sizeof *piece);
    if (fwrite(piece, sizeof *piece, size, file) != size) bench_fail("cannot write %s", path);
  }
  if (fclose(file)) bench_fail("cannot write %s", path);
}

static bool agree(Word got, Word want) {
  if (result.tolerance == 0) return got.bits == want.bits;
  return fabsf(got.number - want.number) <= result.tolerance * (1 + fabsf(want.number));
}

static void compare_result(const char *path) {
  static Word got[PIECE], want[PIECE];
  FILE *file = fopen(path, "rb");
  if (!file) bench_fail("cannot read %s", path);
  size_t differences = 0, first = 0;
  for (size_t start = 0; start < result.count; start += PIECE) {
    size_t size = piece_at(start, result.count);
    backend_read(result.buffer, start * sizeof *got, got, size * sizeof *got);
    if (fread(want, sizeof *want, size, file) != size) bench_fail("%s is too short", path);
    for (size_t i = 0; i < size; i++)
      if (!agree(got[i], want[i]) && differences++ == 0) first = start + i;
  }
  fclose(file);
  if ((double)differences > result.outliers * (double)result.count)
    bench_fail("wrong result: %zu of %zu elements differ, the first at %zu", differences,
               result.count, first);
}

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

static double time_run(const Problem *problem) {
  double start = now();
  problem_run(problem);
  backend_wait();
  return now() - start;
}

static void report_times(const Problem *problem, double seconds) {
  printf("{\"bytes\": %.0f, \"operations\": %.0f, \"times\": [", work.bytes, work.operations);
  double end = now() + seconds;
  for (int i = 0; i < MIN_REPEATS || (i < MAX_REPEATS && now() < end); i++)
    printf("%s%.9f", i ? ", " : "", time_run(problem));
  printf("]}\n");
}

int main(int argc, char **argv) {
  static const struct option options[] = {{"scale", required_argument, NULL, 'n'},
                                          {"seconds", required_argument, NULL, 't'},
                                          {"save", required_argument, NULL, 's'},
                                          {"compare", required_argument, NULL, 'c'},
                                          {0}};
  const char *save = NULL, *compare = NULL;
  double seconds = 1;
  for (int option; (option = getopt_long(argc, argv, "", options, NULL)) != -1;) {
    switch (option) {
    case 'n': scale = (int)strtol(optarg, NULL, 10); break;
    case 't': seconds = strtod(optarg, NULL); break;
    case 's': save = optarg; break;
    case 'c': compare = optarg; break;
    default: return 2;
    }
  }

  const Problem *problem = problem_make();
  time_run(problem);
  if (save) save_result(save);
  if (compare) compare_result(compare);
  if (seconds > 0) report_times(problem, seconds);
  return 0;
}
