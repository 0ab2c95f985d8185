// Each block climbs through the cube with the current plane's tile and halo in shared memory, and
// the cells below and above in registers.
#include "../stencil3d/problem.h"

constexpr int WIDE = 32, HIGH = 8;

__global__ void diffuse(int n, const float *in, float *out) {
  __shared__ float tile[HIGH + 2][WIDE + 2];
  int x = blockIdx.x * WIDE + threadIdx.x, y = blockIdx.y * HIGH + threadIdx.y;
  int tx = threadIdx.x + 1, ty = threadIdx.y + 1, plane = n * n, i = y * n + x;
  bool inside = x > 0 && y > 0 && x < n - 1 && y < n - 1;
  float below = in[i], here = in[i + plane];
  for (int z = 1; z < n - 1; z++) {
    i += plane;
    float above = in[i + plane];
    tile[ty][tx] = here;
    if (tx == 1 && x > 0) tile[ty][0] = in[i - 1];
    if (tx == WIDE && x < n - 1) tile[ty][WIDE + 1] = in[i + 1];
    if (ty == 1 && y > 0) tile[0][tx] = in[i - n];
    if (ty == HIGH && y < n - 1) tile[HIGH + 1][tx] = in[i + n];
    __syncthreads();
    if (inside)
      out[i] = 0.4F * here + 0.1F * (tile[ty][tx - 1] + tile[ty][tx + 1] + tile[ty - 1][tx] +
                                     tile[ty + 1][tx] + below + above);
    __syncthreads();
    below = here;
    here = above;
  }
}

void problem_run(const Problem *p) {
  diffuse<<<dim3(p->n / WIDE, p->n / HIGH), dim3(WIDE, HIGH)>>>(p->n, p->in, p->out);
}
