#include "problem.h"

__global__ void diffuse(int n, const float *in, float *out) {
  int x = blockIdx.x * blockDim.x + threadIdx.x;
  int y = blockIdx.y * blockDim.y + threadIdx.y;
  int z = blockIdx.z * blockDim.z + threadIdx.z;
  if (x < 1 || y < 1 || z < 1 || x >= n - 1 || y >= n - 1 || z >= n - 1) return;
  int plane = n * n, i = z * plane + y * n + x;
  out[i] = 0.4F * in[i] +
           0.1F * (in[i - 1] + in[i + 1] + in[i - n] + in[i + n] + in[i - plane] + in[i + plane]);
}

void problem_run(const Problem *p) {
  diffuse<<<dim3(p->n / 32, p->n / 4, p->n / 2), dim3(32, 4, 2)>>>(p->n, p->in, p->out);
}
