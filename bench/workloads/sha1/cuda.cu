#include "problem.h"
#include "sha1.h"

__global__ void hash(int n, const unsigned *seeds, unsigned *digests) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) digests[i] = sha1_first_word(seeds[i], i);
}

void problem_run(const Problem *p) {
  hash<<<divide_up(p->n, 256), 256>>>(p->n, p->seeds, p->digests);
}
