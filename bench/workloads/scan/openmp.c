// Sums each chunk, scans the sums, then scans each chunk from its own start.
#include "problem.h"

enum { CHUNKS = 64 };

void problem_run(const Problem *p) {
  const uint32_t *restrict in = p->in;
  uint32_t *restrict out = p->out, starts[CHUNKS + 1] = {0};
  int size = p->n / CHUNKS;
#pragma omp parallel for
  for (int chunk = 0; chunk < CHUNKS; chunk++) {
    uint32_t sum = 0;
    for (int i = chunk * size; i < (chunk + 1) * size; i++) sum += in[i];
    starts[chunk + 1] = sum;
  }
  for (int chunk = 0; chunk < CHUNKS; chunk++) starts[chunk + 1] += starts[chunk];
#pragma omp parallel for
  for (int chunk = 0; chunk < CHUNKS; chunk++) {
    uint32_t sum = starts[chunk];
    for (int i = chunk * size; i < (chunk + 1) * size; i++) {
      out[i] = sum;
      sum += in[i];
    }
  }
}
