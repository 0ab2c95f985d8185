// Eight bits a pass, which suits a CPU's cache: count each chunk's digits, scan, and scatter.
#include "problem.h"

enum { DIGITS = 256, CHUNKS = 64 };

static void sort_digit(int n, int shift, const uint32_t *restrict in, uint32_t *restrict out) {
  uint32_t places[CHUNKS][DIGITS] = {{0}}, sum = 0;
  int size = n / CHUNKS;
#pragma omp parallel for
  for (int chunk = 0; chunk < CHUNKS; chunk++)
    for (int i = chunk * size; i < (chunk + 1) * size; i++)
      places[chunk][(in[i] >> shift) % DIGITS]++;
  for (int digit = 0; digit < DIGITS; digit++)
    for (int chunk = 0; chunk < CHUNKS; chunk++) {
      uint32_t count = places[chunk][digit];
      places[chunk][digit] = sum;
      sum += count;
    }
#pragma omp parallel for
  for (int chunk = 0; chunk < CHUNKS; chunk++)
    for (int i = chunk * size; i < (chunk + 1) * size; i++)
      out[places[chunk][(in[i] >> shift) % DIGITS]++] = in[i];
}

void problem_run(const Problem *p) {
  sort_digit(p->n, 0, p->in, p->spare);
  sort_digit(p->n, 8, p->spare, p->out);
  sort_digit(p->n, 16, p->out, p->spare);
  sort_digit(p->n, 24, p->spare, p->out);
}
