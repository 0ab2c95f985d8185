#include "problem.h"
#include "sha1.h"

enum { CHUNK = 1000 };

static void hash(int start, int end, const uint32_t *restrict seeds, uint32_t *restrict digests) {
  for (int i = start; i < end; i++) digests[i] = sha1_first_word(seeds[i], i);
}

void problem_run(const Problem *p) {
#pragma omp parallel for
  for (int start = 0; start < p->n; start += CHUNK)
    hash(start, start + CHUNK < p->n ? start + CHUNK : p->n, p->seeds, p->digests);
}
