#include "price.h"
#include "problem.h"

__global__ void price(int n, const float *spot, const float *strike, const float *years,
                      float *prices) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) price_option(spot[i], strike[i], years[i], &prices[i], &prices[n + i]);
}

void problem_run(const Problem *p) {
  price<<<divide_up(p->n, 128), 128>>>(p->n, p->spot, p->strike, p->years, p->prices);
}
