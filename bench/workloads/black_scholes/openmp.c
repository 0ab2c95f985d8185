#include "price.h"
#include "problem.h"

void problem_run(const Problem *p) {
#pragma omp parallel for simd
  for (int i = 0; i < p->n; i++)
    price_option(p->spot[i], p->strike[i], p->years[i], &p->prices[i], &p->prices[p->n + i]);
}
