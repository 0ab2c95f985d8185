#include "escape.h"
#include "problem.h"

void problem_run(const Problem *p) {
  int width = p->width, height = p->height, limit = p->limit;
#pragma omp parallel for schedule(dynamic)
  for (int y = 0; y < height; y++)
    for (int x = 0; x < width; x++)
      p->counts[y * width + x] = escape_time(x, y, width, height, limit);
}
