// Measures what the machine can do at best, and prints it as JSON: bytes of memory traffic and
// float operations, each per second.
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#ifdef __AVX512F__
enum { LANES = 16 };
#else
enum { LANES = 8 };
#endif
// Enough independent chains to hide the latency of an FMA, and few enough to stay in registers.
enum { CHAINS = 12, STEPS = 1 << 16, TASKS = 256, COUNT = 1 << 25, REPEATS = 10 };

typedef float Vector __attribute__((vector_size(LANES * sizeof(float))));

static float *x, *y;
static volatile float unknown = 0.5F; // hides constants from the compiler and keeps results alive

// In place, so that a store costs no read beyond those counted.
static double stream(void) {
  float a = unknown;
#pragma omp parallel for simd
  for (int i = 0; i < COUNT; i++) y[i] += a * x[i];
  return 3.0 * sizeof *x * COUNT;
}

static double multiply_add(void) {
  float a = unknown, total = 0;
#pragma omp parallel for reduction(+ : total)
  for (int task = 0; task < TASKS; task++) {
    Vector chains[CHAINS];
    for (int i = 0; i < CHAINS; i++) chains[i] = (Vector){0} + (float)(task + i);
    for (int step = 0; step < STEPS; step++)
      for (int i = 0; i < CHAINS; i++) chains[i] = chains[i] * a + a;
    for (int i = 1; i < CHAINS; i++) chains[0] += chains[i];
    for (int lane = 0; lane < LANES; lane++) total += chains[0][lane];
  }
  unknown = total > 0 ? a : total;
  return 2.0 * LANES * CHAINS * STEPS * TASKS;
}

static double best_rate(double (*work)(void)) {
  double best = 0;
  for (int i = 0; i < REPEATS; i++) {
    struct timespec start, end;
    clock_gettime(CLOCK_MONOTONIC, &start);
    double amount = work();
    clock_gettime(CLOCK_MONOTONIC, &end);
    double rate = amount / (end.tv_sec - start.tv_sec + (end.tv_nsec - start.tv_nsec) * 1e-9);
    if (rate > best) best = rate;
  }
  return best;
}

int main(void) {
  x = aligned_alloc(64, COUNT * sizeof *x);
  y = aligned_alloc(64, COUNT * sizeof *y);
  if (!x || !y) return 1;
  for (int i = 0; i < COUNT; i++) x[i] = y[i] = 1;
  printf("{\"bytes\": %.0f, \"operations\": %.0f}\n", best_rate(stream), best_rate(multiply_add));
  return 0;
}
