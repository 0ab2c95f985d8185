// Threads may race to mark a vertex, but all write the same level.
#include "problem.h"

#include <stdbool.h>
#include <string.h>

static bool expand(const Problem *p, int level) {
  const uint32_t *restrict starts = p->starts, *restrict targets = p->targets;
  int *levels = p->levels;
  bool grew = false;
#pragma omp parallel for reduction(|| : grew)
  for (int v = 0; v < p->vertices; v++) {
    if (levels[v] != level) continue;
    for (uint32_t i = starts[v], end = starts[v + 1]; i < end; i++)
      if (levels[targets[i]] < 0) {
        levels[targets[i]] = level + 1;
        grew = true;
      }
  }
  return grew;
}

void problem_run(const Problem *p) {
  memset(p->levels, -1, p->vertices * sizeof *p->levels);
  p->levels[0] = 0;
  for (int level = 0; expand(p, level);) level++;
}
