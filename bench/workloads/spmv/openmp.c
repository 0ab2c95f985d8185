#include "problem.h"

void problem_run(const Problem *p) {
  const uint32_t *restrict starts = p->starts, *restrict columns = p->columns;
  const float *restrict values = p->values, *restrict x = p->x;
#pragma omp parallel for
  for (int row = 0; row < p->rows; row++) {
    float sum = 0;
    for (uint32_t i = starts[row]; i < starts[row + 1]; i++) sum += values[i] * x[columns[i]];
    p->y[row] = sum;
  }
}
