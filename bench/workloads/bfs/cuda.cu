// One thread for each vertex and one launch for each level, until a launch reaches nothing new.
#include "problem.h"

__global__ void reset(int vertices, int *levels, int *deepest) {
  int v = blockIdx.x * blockDim.x + threadIdx.x;
  if (v < vertices) levels[v] = v == 0 ? 0 : -1;
  if (v == 0) *deepest = 0;
}

__global__ void expand(int vertices, const unsigned *starts, const unsigned *targets, int level,
                       int *levels, int *deepest) {
  int v = blockIdx.x * blockDim.x + threadIdx.x;
  if (v >= vertices || levels[v] != level) return;
  bool grew = false;
  for (unsigned i = starts[v]; i < starts[v + 1]; i++)
    if (levels[targets[i]] < 0) {
      levels[targets[i]] = level + 1;
      grew = true;
    }
  if (grew) *deepest = level + 1;
}

void problem_run(const Problem *p) {
  int blocks = divide_up(p->vertices, 256);
  reset<<<blocks, 256>>>(p->vertices, p->levels, p->deepest);
  for (int level = 0, deepest = 0; level == deepest; level++) {
    expand<<<blocks, 256>>>(p->vertices, p->starts, p->targets, level, p->levels, p->deepest);
    cudaMemcpy(&deepest, p->deepest, sizeof deepest, cudaMemcpyDeviceToHost);
  }
}
