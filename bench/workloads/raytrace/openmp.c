#include "problem.h"
#include "trace.h"

void problem_run(const Problem *p) {
#pragma omp parallel for schedule(dynamic)
  for (int y = 0; y < p->height; y++)
    for (int x = 0; x < p->width; x++)
      p->pixels[y * p->width + x] = trace(p->spheres, p->count, x, y, p->width, p->height);
}
